"""The column names and the words for "unknown" that hospitals' tables use."""

import re
from collections.abc import Sequence

# CD4 and CD4% are different columns, and so are ER and ER+.
_PUNCTUATION = re.compile(r"[^\w%+]+|_")
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}

# Names are squashed, and the likeliest comes first.
PATIENT_COLUMNS = (
    *("patientid", "patientidentifier", "bcrpatientbarcode", "patientbarcode", "patient"),
    *("patientno", "patientnr", "patientnumber", "patientcode", "patid", "ptid", "pid"),
    *("usubjid", "subjectid", "subjid", "subject", "participantid", "participant", "donorid"),
    *("patnr", "patno", "patientenid", "subjectno", "subjectnumber", "participantcode"),
    *("casesubmitterid", "casessubmitterid", "caseid", "pseudonym", "individualid"),
    *("recordid", "id", "studyid"),
)
SAMPLE_COLUMNS = (
    *("sampleid", "sampleidentifier", "tumorsamplebarcode", "bcrsamplebarcode", "samplebarcode"),
    *("samplename", "sample", "specimenid", "geoaccession"),
)
GENE_COLUMNS = (
    *("hugosymbol", "hgncsymbol", "genesymbol", "prgenesymbol", "symbol", "genename"),
    *("externalgenename", "gene", "genes", "geneid", "ensemblgeneid", "ensemblid", "ensembl"),
    *("entrezgeneid", "entrezid", "entrez", "ncbigeneid", "prgeneid"),
)
FEATURE_COLUMNS = (
    *GENE_COLUMNS,
    *("mirna", "mirnaid", "feature", "featureid", "probe", "probeid", "idref", "targetid"),
    *("transcriptid", "compositeelementref"),
)
TOTALS = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average"})
_MISSING = frozenset(
    {
        *("", "na", "nan", "null", "none", "nd", "nk", "nv", "unk", "unknown", "missing", "nat"),
        *("notavailable", "notapplicable", "notreported", "notknown", "notdone", "notassessed"),
        *("notevaluated", "notperformed", "notrecorded", "nodata", "discrepancy"),
    }
)


def squashed(name: str) -> str:
    """A name without its case, spaces and punctuation: "Patient ID" becomes "patientid"."""
    return _PUNCTUATION.sub("", name if name.isascii() else name.translate(FULL_WIDTH)).casefold()


def is_missing(text: str) -> bool:
    """Whether a cell says "unknown". A lone dash, dot or question mark does."""
    return squashed(text) in _MISSING


def find_column(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The position among squashed `names` of the first of `wanted` that is there."""
    present = set(wanted).intersection(names)
    return next((names.index(name) for name in wanted if name in present), None)
