"""Who is who: the patients that clinical tables list, and the samples that belong to each."""

import re
from dataclasses import dataclass, field

from siteapp.intake.vocabulary import squashed

_TCGA = re.compile(r"(TCGA)[-._](\w\w)[-._](\w{4})(?:[-._](\d\d)(?!\d).*)?", re.IGNORECASE)
_NORMAL = re.compile(r"(?<!ab)normal|nontumou?r|adjacent|germline|^n$")
_LATER = re.compile(r"^(on|post|after)|relapse|progression|recurren|metasta")


def id_key(name: str) -> str:
    """What two spellings of one id have in common. Leading zeros count."""
    return _whole(name).casefold()


def _whole(name: str) -> str:
    """pandas writes the id 17 as 17.0 if its column has a gap."""
    return name[:-2] if name[-2:] in (".0", ",0") and name[:-2].isdecimal() else name


@dataclass
class People:
    # Each patient's id as first written, by key, in the order of the files.
    ids: dict[str, str] = field(default_factory=dict)
    # By the key of a sample id. None if tables give the sample to more than one patient.
    owners: dict[str, str | None] = field(default_factory=dict)
    descriptions: dict[str, list[str]] = field(default_factory=dict)
    _mangled: dict[str, str | None] | None = None

    def add_patient(self, name: str) -> str:
        if barcode := _TCGA.fullmatch(name):
            name = "-".join(barcode.groups()[:3]).upper()
        key = id_key(name)
        self.ids.setdefault(key, _whole(name))
        return key

    def add_sample(self, name: str, patient: str, descriptions: list[str]) -> None:
        key = id_key(name)
        self.owners[key] = patient if self.owners.get(key, patient) == patient else None
        self.descriptions.setdefault(key, []).extend(map(squashed, descriptions))

    def owner_of(self, sample: str) -> str | None:
        """The patient to whom a table read so far gives the sample, by its exact id."""
        key = id_key(sample)
        return self.owners.get(key, key if key in self.ids else None)

    def patient_of(self, sample: str) -> str | None:
        key = self._listed_as(sample)
        if key in self.owners:
            return self.owners[key]
        if barcode := _TCGA.fullmatch(sample):
            key = id_key("-".join(barcode.groups()[:3]))
        return key if key in self.ids else None

    def is_disputed(self, sample: str) -> bool:
        return self.owners.get(self._listed_as(sample), "") is None

    def is_normal(self, sample: str) -> bool:
        described = self.descriptions.get(self._listed_as(sample), [])
        return _tcga_type(sample) >= 10 or any(map(_NORMAL.search, described))

    def precedence(self, sample: str) -> tuple[int, int, str]:
        """Least for the sample to use: before treatment and primary first, then by id."""
        described = self.descriptions.get(self._listed_as(sample), [])
        later = sum(bool(_LATER.search(text)) for text in set(described))
        return later, _tcga_type(sample), id_key(sample)

    def _listed_as(self, sample: str) -> str:
        """The sample's key, allowing for R's habit of writing the id 12-A as X12.A."""
        key = id_key(sample)
        if key in self.owners or key in self.ids:
            return key
        if self._mangled is None:
            self._mangled = {}
            for listed in self.owners.keys() | self.ids.keys():
                mangled = re.sub(r"^(?=\d)", "x", re.sub(r"[^\w.]", ".", listed))
                self._mangled[mangled] = None if mangled in self._mangled else listed
        return self._mangled.get(key) or key


def is_tcga(name: str) -> bool:
    return _TCGA.fullmatch(name) is not None


def _tcga_type(sample: str) -> int:
    barcode = _TCGA.fullmatch(sample)
    return int(barcode[4] or 0) if barcode else 0
