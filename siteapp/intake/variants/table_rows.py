"""MAF and ANNOVAR tables, brought to one shape: a row is one variant of one sample."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path

from siteapp.intake.choices import Choices
from siteapp.intake.findings import UnreadableError
from siteapp.intake.review import Review
from siteapp.intake.streams import open_bytes
from siteapp.intake.tables.files import read_sheets
from siteapp.intake.tables.layout import even_rows, find_tables
from siteapp.intake.tables.table import Table, join_cells
from siteapp.intake.variants.formats import ANNOVAR_REGIONS
from siteapp.intake.variants.genotypes import parse_genotype, passes
from siteapp.intake.variants.problems import Remarks, refusal
from siteapp.intake.variants.vcf_header import ALT, FILTER, FIRST_SAMPLE, FORMAT
from siteapp.intake.vocabulary import PATIENT_COLUMNS, find_column, is_missing

_COLUMNS = {
    "Tumor_Sample_Barcode": (
        *("tumorsamplebarcode", "tumoursamplebarcode", "sampleid", "samplename", "sample"),
        *(name for name in PATIENT_COLUMNS if name != "id"),
    ),
    "Hugo_Symbol": ("hugosymbol", "genesymbol", "gene"),
    "Entrez_Gene_Id": ("entrezgeneid",),
    "Variant_Classification": ("variantclassification", "consequence", "mutationtype"),
    "NCBI_Build": ("ncbibuild",),
    "Chromosome": ("chromosome", "chr", "chrom"),
    "Start_Position": ("startposition", "start"),
    "Reference_Allele": ("referenceallele", "ref"),
    "Tumor_Seq_Allele1": ("tumorseqallele1",),
    "Tumor_Seq_Allele2": ("tumorseqallele2", "alt"),
    "Mutation_Status": ("mutationstatus",),
    "FILTER": ("filter",),
}
_FORMAT_CELL = re.compile(r"GT(?::\w+)*")
_GENOTYPE_CELL = re.compile(r"(?:\.|\d\d?)(?:[/|][\d.]+)*(?::.*)?")


@dataclass
class VariantRows:
    """Columns go by their MAF names, whichever format the file has."""

    path: Path
    table: Table
    samples: list[str]
    # For each row, its sample's place in `samples`.
    sample_of_row: list[int]
    # For each row, why it is left out; "" if it counts.
    rejections: list[str]

    @cached_property
    def is_annovar(self) -> bool:
        return bool(_annovar_suffix(self.table))

    def optional(self, name: str) -> list[str]:
        return _column(self.table, name) or [""] * len(self.table.rows)

    def required(self, name: str) -> list[str]:
        if (cells := _column(self.table, name)) is None:
            raise _lacks(self.path, name)
        return cells

    def has_positions(self) -> bool:
        needed = "Chromosome", "Start_Position", "Reference_Allele", "Tumor_Seq_Allele2"
        return all(find_column(self.table.names, _COLUMNS[name]) is not None for name in needed)

    def genes(self) -> list[str]:
        """Each row's gene. ANNOVAR may list several, with `;` or `,` between them."""
        if self.is_annovar:
            return self._annovar_column("Gene")
        return self.required("Hugo_Symbol")

    def classes(self) -> list[str]:
        if self.is_annovar:
            regions = self._annovar_column("Func")
            functions = self._annovar_column("ExonicFunc")
            return [
                # An exonic change is judged by its effect, even beside a splice site.
                function if region.lower().startswith("exonic") else region
                for region, function in zip(regions, functions, strict=True)
            ]
        return self.required("Variant_Classification")

    def _annovar_column(self, prefix: str) -> list[str]:
        name = prefix.lower() + _annovar_suffix(self.table)
        if name not in self.table.names:
            raise _lacks(self.path, f"{prefix}.refGene")
        return self.table.column(self.table.names.index(name))

    def bad_row(self, row: int, problem: str) -> UnreadableError:
        place = f"line {self.table.lines[row]}"
        message = f"{place.capitalize()} {problem}."
        return refusal(self.path, "bad-variant-row", message, "Correct the row.", place)


def lists_variants(table: Table) -> bool:
    """Whether a table has the columns of a MAF or of ANNOVAR, under any of their names."""
    needed = "Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification"
    found = (find_column(table.names, _COLUMNS[name]) is not None for name in needed)
    return all(found) or bool(_annovar_suffix(table))


def read_rows(path: Path, remarks: Remarks, tick: Callable[[], None]) -> VariantRows:
    sheets = read_sheets(path, path.name, tick)
    tables = [table for sheet in sheets for table in find_tables(_with_all_names(sheet))]
    if len(tables) > 1:
        tables = [table for table in tables if lists_variants(table)]
    if len(tables) != 1:
        message = f"The file holds {len(tables)} tables of variants, and must hold one."
        raise refusal(path, "bad-variant-table", message, "Export the variants as one table.")
    table = even_rows(tables[0], Review(Choices()))
    if table is None:
        message = "Rows and header differ in their number of cells, so columns can't be trusted."
        raise refusal(path, "uneven-rows", message, "Export it with a name over every column.")

    names = _column(table, "Tumor_Sample_Barcode")
    if names is None and not _annovar_suffix(table):
        raise _lacks(path, "Tumor_Sample_Barcode")
    given = [""] if names is None else dict.fromkeys([*names, *_sequenced_samples(path, table)])
    numbers = {name: number for number, name in enumerate(given)}
    owners = [numbers[name] for name in names or [""] * len(table.rows)]
    rows = VariantRows(path, table, [remarks.sample_name(name, path) for name in given], owners, [])
    if names and "" in names:
        raise rows.bad_row(names.index(""), "names no sample")
    rows.rejections = [
        own or ("" if passes(verdict.encode()) or is_missing(verdict) else verdict)
        for own, verdict in zip(_vcf_rejections(rows), rows.optional("FILTER"), strict=True)
    ]
    return rows


def _column(table: Table, name: str) -> list[str] | None:
    index = find_column(table.names, _COLUMNS[name])
    return None if index is None else table.column(index)


def _lacks(path: Path, column: str) -> UnreadableError:
    message = f"The table has no column {column}, which this study needs."
    return refusal(path, "missing-variant-column", message, "Export it with all its columns.")


def _annovar_suffix(table: Table) -> str:
    """What follows `Func.` in an ANNOVAR table's column names; "" for other tables."""
    return next((name[4:] for name in table.names if ANNOVAR_REGIONS.fullmatch(name)), "")


def _with_all_names(sheet: Table) -> Table:
    """Older ANNOVAR writes one name, Otherinfo, above any number of columns."""
    header = [name for name in sheet.cells(0) if name] if len(sheet.rows) > 1 else []
    if header[-1:] != ["Otherinfo"]:
        return sheet
    header += ["Otherinfo"] * (len(sheet.cells(1)) - len(header))
    return replace(sheet, rows=[join_cells(header, sheet.separator), *sheet.rows[1:]])


def _sequenced_samples(path: Path, table: Table) -> list[str]:
    """cBioPortal lists every sequenced sample in a comment, even those with no mutation."""
    if "sequenced_samples" not in table.preamble:
        return []
    with open_bytes(path) as stream:
        for line in islice(stream, table.lines[0] if table.lines else None):
            if match := re.search(rb"#\s*sequenced_samples:(.*)", line):
                return re.findall(r'[^\s,;"]+', match[1].decode(errors="replace"))
    return []


def _vcf_rejections(rows: VariantRows) -> list[str]:
    """What the VCF record that ANNOVAR copied to the end of each row says against it."""
    table = rows.table

    def cells_of(row: int) -> list[str]:
        # In a CSV, the whole record may be one cell with tabs in it.
        return "\t".join(table.cells(row)).split("\t")

    first = cells_of(0) if table.rows and rows.is_annovar else []
    keys = next(
        (n for n, cell in enumerate(first) if n > FORMAT and _FORMAT_CELL.fullmatch(cell)), None
    )
    if keys is None:
        return [""] * len(table.rows)
    if sum(bool(_GENOTYPE_CELL.fullmatch(cell)) for cell in first[keys + 1 :]) > 1:
        message = "The table holds genotypes of several samples, and ANNOVAR drops their names."
        fix = "Load the VCF instead, or ANNOVAR's multianno.vcf."
        raise refusal(rows.path, "several-unnamed-samples", message, fix)
    rejections: list[str] = []
    # A record with several ALT alleles is repeated, a row for each.
    for cells, copies in groupby(cells_of(row)[keys - FORMAT :] for row in range(len(table.rows))):
        if len(cells) <= FIRST_SAMPLE:
            raise rows.bad_row(len(rejections), "lacks the genotype that the first row has")
        alts, verdict = cells[ALT].split(","), cells[FILTER]
        call = cells[FIRST_SAMPLE].partition(":")[0]
        carried = parse_genotype(call.encode())
        repeats = len(list(copies))
        if not carried or repeats % len(alts):
            raise rows.bad_row(len(rejections), "has a genotype that can't be tied to its allele")
        reason = "" if passes(verdict.encode()) else verdict
        rejections += [
            reason or ("" if copy % len(alts) + 1 in carried else f"genotype {call}")
            for copy in range(repeats)
        ]
    return rejections
