"""The parts that a clinical column can play, and the names that people give each."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from siteapp.intake.vocabulary import PATIENT_COLUMNS, SAMPLE_COLUMNS, squashed


class Role(NamedTuple):
    key: str
    # Completes "Which column holds ...?"
    holds: str
    # Patterns for squashed names, best first. A `likely` one is proposed but must be confirmed.
    certain: tuple[str, ...]
    likely: tuple[str, ...] = ()

    def propose(self, names: Sequence[str]) -> tuple[int | None, bool]:
        """The column that best fits, and whether it is beyond doubt."""
        for pattern in self.certain + self.likely:
            if pattern.isalnum() and pattern not in names:
                continue
            fits = pattern.__eq__ if pattern.isalnum() else re.compile(pattern).fullmatch
            if found := [at for at, name in enumerate(names) if fits(name)]:
                return found[0], len(found) == 1 and pattern in self.certain
        return None, True


UNIT_WORDS = {
    "days": r"days?|d",
    "weeks": r"weeks?|wks?",
    "months": r"months?|mos?|mths?|m",
    "years": r"years?|yrs?|y",
}
_OS = r"(os|overallsurvival|survival|surv)"
_PFS = r"(pfs|progressionfree(survival)?)"
_OTHER_PFS = r"(pfi|dfs|rfs|efs|ttp|diseasefree(survival)?)"
_FOLLOW_UP = r"(last)?(followup|fu|contact)"


def _durations(what: str) -> tuple[str, ...]:
    """Finest unit first, then no unit."""
    return (
        *(rf"{what}(time)?(in)?({unit})|({unit})(to|of)?{what}" for unit in UNIT_WORDS.values()),
        rf"{what}time|time(to)?{what}",
    )


def _dates(what: str) -> str:
    return rf"{what}(date|dt)|date(of)?{what}"


PATIENT = Role("patient_id", "the patient id", PATIENT_COLUMNS)
SAMPLE = Role("sample_id", "the sample id", SAMPLE_COLUMNS)
SAMPLE_TYPE = Role(
    "sample_type",
    "the sample's type (tumour or normal, before or on treatment)",
    ("sampletype", "tissuetype", "sampleclass", "tumou?rnormal"),
)
TIMEPOINT = Role("timepoint", "when the sample was taken", ("(sample|biopsy)?timepoint",))
FILE_NAME = Role("file_name", "the name of the sample's file", ("filename", "file"))
SEQUENCED = Role(
    "sequenced",
    "whether the patient's mutations are known",
    ("hasmaf", "hasmutations?data", "(is|was)?sequenced"),
)
RECIST = Role(
    "recist",
    "the best response by RECIST",
    (
        r"recist(11)?|(best)?recist(best)?response|(best)?(overall)?responserecist(11)?",
        r"bor|best(confirmed)?(overall)?response",
        r"(overall|clinical|treatment|tumou?r)?response",
    ),
    (r".*recist.*", r".*response"),
)
START_DATE = Role(
    "start_date",
    "the date from which time is counted",
    (_dates("(start|index|baseline)"),),
    (
        _dates("(treatmentstart|firstdose|randomi[sz]ation)"),
        _dates("(diagnosis|dx|surgery|enroll?ment|enrolled|inclusion)"),
    ),
)
LAST_DATE = Role(
    "last_contact_date",
    "the date of the last contact",
    (_dates(rf"({_FOLLOW_UP}|lastseen|lastvisit|last(known)?alive)"),),
)
END_DATE = Role("end_date", "the date of death or of the last contact", (), LAST_DATE.certain)
DEATH_DATE = Role("death_date", "the date of death", (_dates("death"), "dod"))
PROGRESSION_DATE = Role("progression_date", "the date of progression", (_dates("progression"),))
DEATH_TIME = Role("death_time", "the time to death, for those who died", _durations("death"))
FOLLOW_UP_TIME = Role("follow_up_time", "the time to the last contact", _durations(_FOLLOW_UP))
OS_TIME = Role(
    "os_time",
    "the time to death or to the last contact",
    (*_durations(_OS), "futime"),
    (*_durations("time")[:-1], "time", _OS, *_durations(_FOLLOW_UP)),
)
OS_EVENT = Role(
    "os_event",
    "whether the patient died",
    (
        rf"{_OS}event|event{_OS}",
        rf"{_OS}status|status{_OS}",
        r"(vital|life|death)status",
        r"(is)?(death|dead|died|deceased)(event)?",
        rf"(is)?alive|{_OS}(cnsr|censor|censored)",
    ),
    ("os", r"event|(fu)?stat(us)?|cnsr|censor(ed)?"),
)
PFS_TIME = Role(
    "pfs_time",
    "the time to progression or to the last contact",
    _durations(_PFS),
    (*_durations(_OTHER_PFS), *_durations("progression"), _PFS),
)
PFS_EVENT = Role(
    "pfs_event",
    "whether the disease progressed",
    (
        rf"{_PFS}event|event{_PFS}",
        rf"{_PFS}status",
        "progress(ion|ed)",
        rf"{_PFS}(cnsr|censor(ed)?)",
    ),
    (rf"{_OTHER_PFS}(event|status)", rf"{_PFS}|pfi"),
)
VISIT_TIME = Role(
    "visit_time",
    "the time or date of the visit",
    (
        *(rf"(visit|study|time)?(in)?({unit})((from|since).+)?" for unit in UNIT_WORDS.values()),
        rf"time|visittime|date|{_dates('(visit|measurement|lab)')}",
    ),
    (r"time\d|startdate|timepoint",),
)
MEASURE = Role(
    "measure",
    "the name of what was measured, if each row has one value",
    ("variable|feature|test|measure(ment)?|parameter|param|analyte|marker|(lab|test)name",),
)
MEASURE_VALUE = Role("measure_value", "the measured value", ("value|result|aval",))
# Any of these in a table makes it a clinical one.
OUTCOME_ROLES = (RECIST, OS_TIME, OS_EVENT, PFS_TIME, PFS_EVENT, DEATH_DATE, DEATH_TIME)

_SYNONYMS = {
    "sex": ("gender", "(sex|gender)(mf|fm)"),
    "age": ("age(in)?(years|yrs|y)",),
    "label": ("target",),
}
_NEAR = {
    "age": ("ageat(diagnosis|baseline|index|initialpathologicdiagnosis)", "ageat.+|alter"),
    "sex": ("(sex|gender).+|geschlecht|sexe|sexo",),
    "label": ("outcome|class|case|phenotype|casecontrol|affected|status",),
}


def named_role(topic: str, name: str) -> Role:
    """The role of a column that the study names."""
    plain = squashed(name)
    key = "label" if topic == "label" else f"{topic}:{name}"
    return Role(
        key,
        f"{name!r}",
        (re.escape(plain or name), *_SYNONYMS.get(plain, ())),
        _NEAR.get(plain, ()),
    )
