"""The window's words. Extract them with `xgettext -ktr -ktrn:1,2`."""

import gettext
from datetime import datetime
from importlib.resources import files
from pathlib import Path

RESOURCES = Path(str(files("cohortium_resources")))

_catalogue = gettext.translation("cohortium", RESOURCES / "locale", fallback=True)
tr = _catalogue.gettext
trn = _catalogue.ngettext


def epsilon_text(epsilon: float) -> str:
    return f"{epsilon:.3f}".rstrip("0").rstrip(".")


def patients_text(count: int) -> str:
    return trn("{:,} patient", "{:,} patients", count).format(count)


def local_time(iso: str) -> str:
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M:%S}"


def grouped(digest: str) -> str:
    """A hash in groups, which people can read aloud and a line can break between."""
    return " ".join(digest[start : start + 8] for start in range(0, len(digest), 8))


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return tr("{} s").format(max(1, round(seconds)))
    if seconds < 5400:
        return tr("{} min").format(round(seconds / 60))
    return tr("{:.1f} h").format(seconds / 3600)


def state_text(state: str) -> str:
    return {
        "active": tr("Running"),
        "finished": tr("Finished"),
        "withdrawn": tr("Withdrawn"),
        "cancelled": tr("Cancelled"),
    }[state]
