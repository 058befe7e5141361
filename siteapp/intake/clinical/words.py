"""What the words in outcome and category columns mean."""

import re
from collections import Counter
from collections.abc import Sequence

from siteapp.intake.clinical.column import UNKNOWN, Column, Meaning, plain_number
from siteapp.intake.vocabulary import squashed

RECIST_OPTIONS = {
    "CR": "Complete response",
    "PR": "Partial response",
    "SD": "Stable disease",
    "PD": "Progressive disease",
}
_RECIST = {
    "CR": r"cr|complete(response|remission|responder)(cr)?",
    "PR": r"pr|partial(response|remission|responder)(pr)?",
    "SD": r"sd|stable(disease)?(sd)?",
    "PD": r"pd|(clinical|radiographic)?progress(ion|ive|ed)(disease)?(pd)?|diseaseprogression",
    UNKNOWN: r"ne|(not|non|un|in)(evaluable|assessable)(ne)?",
}
# Excel writes TRUE and FALSE in its own language.
_YES_NO = {
    "yes": r"y|yes|t|true|pos|positive|present|ja|oui|s[iíì]|wahr|vrai|verdade(i)?ro|vero|waar",
    "no": r"n|no|f|false|neg|negative|absent|nein|nee|non|falsch|faux|falso|onwaar",
}
_SIGNS = {"+": "yes", "-": "no"}
_LABELS = {
    "yes": r"case|affected|responder",
    "no": r"control|unaffected|healthy|nonresponder",
}
_DEAD = r"dead|deceased|died|death|expired|(dead|died)(of|from|with).+|dod"
_ALIVE = r"alive|living|alive(with|no|ned|at).*|awd|ned"
_EVENTS = {
    "os_event": {"yes": rf"{_DEAD}|event", "no": rf"{_ALIVE}|censored|losttofollowup|noevent"},
    "pfs_event": {
        "yes": rf"{_DEAD}|event|progress(ed|ion)|recurred(progressed)?|recurrence|relapsed?",
        "no": r"censored|(disease|progression|event)free|no(t?progress(ed|ion)|event|recurrence)",
    },
}
_ENDPOINT = r"(os|pfs|pfi|dfs|(overall|progressionfree)?survival|surv)?"
_SAYS_WHAT_YES_IS = re.compile(
    rf"{_ENDPOINT}(is)?(event|death|dead|died|deceased|progression|progressed|alive|censored)"
    rf"(event)?{_ENDPOINT}"
)
_SEXES = {
    "male": r"m|male|man|männlich|homme|hombre|masculino?",
    "female": r"f|female|woman|w|weiblich|femme|mujer|féminin|femenino",
}
_STAGE = re.compile(r"(?:stage)?(iv|i{1,3}|[0-4])([abc]\d?)?")
_ROMAN = {"1": "i", "2": "ii", "3": "iii", "4": "iv"}


def _lookup(meanings: dict[str, str], text: str) -> str | None:
    # cBioPortal puts a code before the word, as in 1:DECEASED.
    word = squashed(re.sub(r"^\d+\s*[:=]\s*(?=\D)", "", text))
    return next((name for name, words in meanings.items() if re.fullmatch(words, word)), None)


def _yes_or_no(column: Column) -> Meaning:
    """0 and 1 are no and yes, unless other numbers show them to be part of another coding."""
    binary = {plain_number(word) for word in column.words} <= {0.0, 1.0, None}

    def meaning(text: str) -> tuple[str | None, bool]:
        number = plain_number(text)
        if number is None:
            word = _SIGNS.get(text) or _lookup(_YES_NO, text)
            return word, word is not None
        return ("yes" if number else "no", True) if binary else (None, False)

    return meaning


def recist_meaning(text: str) -> tuple[str | None, bool]:
    response = _lookup(_RECIST, text)
    return response, response is not None


def event_meaning(column: Column) -> Meaning:
    """Words speak for themselves. Yes, no, 1 and 0 need a column name that says what 1 is."""
    name = column.table.names[column.index]
    reversed_ = bool(re.search("alive|censor|cnsr", name))
    named = bool(_SAYS_WHAT_YES_IS.fullmatch(name))
    yes_or_no = _yes_or_no(column)

    def meaning(text: str) -> tuple[str | None, bool]:
        if word := _lookup(_EVENTS[column.role.key], text):
            return word, True
        word, sure = yes_or_no(text)
        if word and reversed_:
            word = "no" if word == "yes" else "yes"
        return word, sure and named

    return meaning


def label_meaning(column: Column, positive: Sequence[str] = ()) -> Meaning:
    yes_or_no = _yes_or_no(column)

    def usual(text: str) -> tuple[str | None, bool]:
        word = _lookup(_LABELS, text)
        return (word, True) if word else yes_or_no(text)

    if not positive:
        return usual
    listed = {_spelling(word) for word in positive}
    any_listed = any(_spelling(word) in listed for word in column.words)
    if not any_listed and all(_lookup(_YES_NO, word) == "yes" or word == "1" for word in positive):
        return usual

    def meaning(text: str) -> tuple[str | None, bool]:
        spelling = _spelling(text)
        # "resp" or "responders" beside "responder" may be meant as it.
        close = any(_starts_alike(spelling, word) for word in listed)
        return ("yes", True) if spelling in listed else ("no", any_listed and not close)

    return meaning


def category_meaning(column: Column, levels: Sequence[str]) -> Meaning:
    """A value that fits no category is unknown, unless it is common enough to ask about."""
    yes_or_no = _yes_or_no(column)

    def fit(text: str) -> str | None:
        for form in (str.casefold, _spelling, _sex, _substage, _yes_no_word):
            if (word := form(text)) and (same := [one for one in levels if form(one) == word]):
                return same[0] if len(same) == 1 else None
        stage = _stage(text)
        return next((level for level in levels if stage and _substage(level) == stage), None)

    def _yes_no_word(text: str) -> str | None:
        return yes_or_no(text)[0] if len(levels) == 2 else None

    fits = {text: fit(text) for text in set(column.texts)}
    known = set(column.words)
    times = Counter(text for text in column.texts if text in known)
    mostly = sum(times[text] for text in times if fits[text]) >= 0.8 * times.total()
    vacant = set(levels) - set(fits.values())
    # Beside H for hombre, M is mujer.
    doubtful = {"m", "M"} if known & {"h", "H"} else set()

    def meaning(text: str) -> tuple[str | None, bool]:
        if level := fits[text]:
            return level, text not in doubtful or level.casefold() == "m"
        # A category that nobody seems to have may be this value, in another spelling.
        stray = mostly and not (vacant and times[text] >= 0.05 * times.total())
        return (UNKNOWN, True) if stray else (None, False)

    return meaning


def _spelling(text: str) -> str:
    number = plain_number(text)
    if number is not None:
        return f"{number:.0f}"
    # Signs tell categories apart, as in ER+ and ER-, or <60 and >60.
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", text.casefold())


def _starts_alike(one: str, other: str) -> bool:
    return not one.isdecimal() and (one.startswith(other) or other.startswith(one))


def _sex(text: str) -> str | None:
    return _lookup(_SEXES, text)


def _substage(text: str) -> str | None:
    found = _STAGE.fullmatch(squashed(text))
    # A bare digit could be any code.
    if not found or plain_number(text) is not None:
        return None
    return _ROMAN.get(found[1], found[1]) + (found[2] or "")


def _stage(text: str) -> str | None:
    return re.sub(r"[abc]\d?$", "", _substage(text) or "") or None
