"""What sort of features a table names, and which of them are the study's."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from coordinator.contract.features import Kind
from siteapp.intake.gene_names import looks_like_date, possible_genes, resolve_gene
from siteapp.intake.vocabulary import squashed

# The kind of data that goes with each sort of name.
SORTS: dict[str, Kind] = {
    "mirna": "mirna",
    "cpg": "methylation",
    "radiomics": "radiomics",
    "transcript": "expression",
    "probe": "expression",
    "gene": "expression",
}
_SHAPES = re.compile(
    r"(?P<mirna>hsa[-._](?:mir|let).+|(?-i:miR|mir|let)-\d.*|MIMAT\d+)"
    r"|(?P<cpg>cg\d{8}.*|ch\.\w+\.\d+[FR])"
    r"|(?P<radiomics>.*_(?:shape(?:2d)?|firstorder|glcm|glrlm|glszm|gldm|ngtdm)_.+)"
    r"|(?P<transcript>ENST\d{11}.*|[NX][MR]_\d+.*|uc\d{3}[a-z]{3}\.\d+)"
    r"|(?P<probe>\d+(?:_[a-z])?_[as]t|AFFX-.+|ILMN_\d+|A_\d+_P\d+|TC\d{8,}\.hg.*)"
    r"|(?P<gene>ENSG\d{11}.*)",
    re.IGNORECASE,
)
_SAMPLED = 200


def sort_of(names: Sequence[str]) -> str | None:
    """The key of SORTS that fits at least half of the names."""
    sample = [name for name in names[:: len(names) // _SAMPLED + 1] if name]
    sorts = Counter(map(_sort_of_name, sample))
    return next((sort for sort in SORTS if sorts[sort] * 2 >= max(len(sample), 1)), None)


def _sort_of_name(name: str) -> str | None:
    if shape := _SHAPES.fullmatch(name):
        return shape.lastgroup
    # Patients called P1 or T12 share their names with genes' aliases, so those don't count.
    symbol = None if name.isdecimal() else resolve_gene(name)
    return "gene" if symbol and (symbol.upper() == name.upper() or len(name) > 5) else None


@dataclass
class FeatureNames:
    """A matrix's features. `ids` are Ensembl or Entrez ids given beside the names, if any."""

    kind: Kind
    names: list[str]
    ids: list[str] | None = None

    @cached_property
    def symbols(self) -> list[str | None]:
        """Each feature's gene. An id outranks the name beside it."""
        if self.kind not in ("expression", "methylation"):
            return [None] * len(self.names)
        if self.ids is None:
            return [resolve_gene(name) for name in self.names]
        return [
            resolve_gene(gene_id) or (None if name.isdecimal() else resolve_gene(name))
            for name, gene_id in zip(self.names, self.ids, strict=True)
        ]

    def find(self, wanted: Sequence[str]) -> list[list[int]]:
        """For each wanted feature, the positions that have the best claim to be it."""
        positions = defaultdict(list)
        for at, (name, symbol) in enumerate(zip(self.names, self.symbols, strict=True)):
            positions[symbol or self._spelling(name)].append(at)
        found = []
        study = FeatureNames(self.kind, list(wanted))
        for name, symbol in zip(wanted, study.symbols, strict=True):
            claims = positions.get(symbol or self._spelling(name), [])
            if len(claims) > 1:
                ranks = [self._rank(at, name) for at in claims]
                best = min(ranks)
                claims = [at for at, rank in zip(claims, ranks, strict=True) if rank == best]
            found.append(claims)
        if self.ids is not None:
            self._find_unknown_names(study, found)
        return found

    def recognised(self) -> list[int]:
        """The positions of the names that are surely features, and not age, sex or the like."""
        return [
            at
            for at, (name, symbol) in enumerate(zip(self.names, self.symbols, strict=True))
            if (symbol and (symbol.upper() == name.upper() or not name.isalpha()))
            or _SHAPES.fullmatch(name)
        ]

    def dates(self) -> list[str]:
        """The names that a spreadsheet has made dates of, and that no id rescues."""
        unknown = (name for name, gene in zip(self.names, self.symbols, strict=True) if not gene)
        return [name for name in unknown if looks_like_date(name)]

    def ambiguous(self, missing: Sequence[str]) -> list[str]:
        """The names that could be one of the missing genes, but also another gene."""
        genes = {resolve_gene(name) for name in missing}
        return [
            f"{name} ({' or '.join(possible_genes(name))})"
            for name, symbol in zip(self.names, self.symbols, strict=True)
            if not symbol and genes.intersection(possible_genes(name))
        ]

    def _find_unknown_names(self, study: "FeatureNames", found: list[list[int]]) -> None:
        """A name that HGNC doesn't settle still matches itself, whatever id stands beside it."""
        unknown = {
            name.upper(): claims
            for name, symbol, claims in zip(study.names, study.symbols, found, strict=True)
            if not symbol and not claims
        }
        for at, name in enumerate(self.names):
            if name.upper() in unknown:
                unknown[name.upper()].append(at)

    def _rank(self, at: int, wanted: str) -> tuple[bool, bool, bool]:
        name = self.names[at].upper()
        by_id = self.ids is not None and resolve_gene(self.ids[at]) is not None
        return name != wanted.upper(), name != (self.symbols[at] or "").upper(), not by_id

    def _spelling(self, name: str) -> str:
        if self.kind == "radiomics":
            return squashed(name)
        # R turns dashes into dots.
        name = name.casefold().replace(".", "-") if self.kind == "mirna" else name.casefold()
        return name.removeprefix("hsa-")
