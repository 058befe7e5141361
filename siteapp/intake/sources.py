"""Reading each file once, as the kind of data that it holds."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.contract.features import DataRequest, Kind
from siteapp.intake.clinical.identifiers import check_for_identifiers
from siteapp.intake.findings import UnreadableError
from siteapp.intake.kinds import (
    IGNORE,
    KIND_LABELS,
    MATRIX_KINDS,
    Reading,
    holds_outcome,
    is_also_clinical,
    propose_reading,
)
from siteapp.intake.omics.block import Block, read_block
from siteapp.intake.omics.long_form import is_long_form, pivoted
from siteapp.intake.omics.matrix import features_in_columns, features_in_rows
from siteapp.intake.omics.sample_files import value_column
from siteapp.intake.report import Preview
from siteapp.intake.review import Review, shortened
from siteapp.intake.sample_names import sample_name
from siteapp.intake.tables.files import (
    explained_read_errors,
    is_archive,
    may_hold_table,
    read_tables,
)
from siteapp.intake.tables.layout import even_rows
from siteapp.intake.tables.table import Table
from siteapp.intake.variants import is_variant_file, read_variants
from siteapp.intake.variants.table_rows import lists_variants

Progress = Callable[[float, str], None]

VARIANT_FILES = "variant files"
_VARIANT_KINDS: tuple[Kind, ...] = ("variants", "mutations")
_ORIENTATIONS = {"features": "A feature, such as a gene", "patients": "A patient or a sample"}
_PREVIEW_ROWS = 20
_PREVIEW_COLUMNS = 40
_MAX_PREVIEWS = 50


@dataclass
class Sources:
    """Matrices are cut down to the study's features at once, so only one is ever held whole."""

    request: DataRequest
    review: Review
    blocks: list[Block] = field(default_factory=list)
    clinical: list[Table] = field(default_factory=list)
    timelines: list[Table] = field(default_factory=list)
    previews: dict[str, Preview] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    _variant_files: dict[Kind, dict[str, Path]] = field(default_factory=dict)

    def read(self, files: Mapping[str, Path], progress: Progress) -> None:
        share = 0.2 if self.request.features.keys() & set(_VARIANT_KINDS) else 1.0
        for done, (name, path) in enumerate(files.items()):

            def tick(fraction: float = share * done / len(files), name: str = name) -> None:
                progress(fraction, f"Reading {name}")

            tick()
            with self._reporting(name):
                if self.review.choices.files.get(name, {}).get("kind") == IGNORE:
                    self._ask_kind(name, IGNORE)
                elif may_hold_table(path) and path.stat().st_size == 0:
                    self.review.add(
                        "warning", "empty-file", name, "It is empty.", "Export it again."
                    )
                elif is_archive(path):
                    message, fix = "Archives are not read.", "Unpack it, if the study needs it."
                    self.review.add("warning", "archive", name, message, fix)
                elif is_variant_file(path):
                    self._add_variants(path, name, len(files))
                elif not (may_hold_table(path) and self._read_tables(path, name, tick)):
                    self.unused.append(name)
        for done, (kind, paths) in enumerate(self._variant_files.items()):
            width = (1 - share) / len(self._variant_files)
            self._read_variants(kind, paths, share + done * width, width, progress)
        if self.unused:
            self.review.add(
                "note",
                "unused-file",
                self.unused[0],
                "These hold nothing that the study is known to use",
                "If one does, say in the app what it holds, or save it as CSV or xlsx.",
                self.unused,
            )

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        try:
            with explained_read_errors(name):
                yield
        except UnreadableError as error:
            self.review.record(error.finding)
            if not any(decision.file == name for decision in self.review.decisions):
                # The officer can still go on without the file.
                question, options = "It can't be read. Leave it out?", {IGNORE: "Leave it out"}
                self.review.ask(name, "kind", question, options, sure=True, prominent=True)

    def _ask_kind(self, key: str, proposed: str, *, sure: bool = True) -> str | None:
        kinds = [*self.request.features, "clinical", IGNORE]
        options = {kind: KIND_LABELS[kind] for kind in kinds}
        proposed = proposed if proposed in options else IGNORE
        saved = self.review.choices.get(key, "kind")
        if saved in KIND_LABELS and saved not in options:  # Chosen for another study.
            return IGNORE
        question = "What does it hold?"
        return self.review.ask(key, "kind", question, options, proposed, sure=sure)

    def _add_variants(self, path: Path, name: str, file_count: int = 1) -> None:
        wanted = [kind for kind in _VARIANT_KINDS if kind in self.request.features]
        somatic = ".maf" in name.casefold() or "mutation" in name.casefold()
        proposed = (wanted[-1] if somatic else wanted[0]) if wanted else IGNORE
        alone = file_count <= _MAX_PREVIEWS or somatic or name in self.review.choices.files
        key = name if alone else VARIANT_FILES
        chosen = self._ask_kind(key, proposed, sure=somatic or len(wanted) < 2)
        if chosen is not None and chosen not in wanted:
            self.unused.append(name)
        for kind in wanted:
            if kind == chosen:
                self._variant_files.setdefault(kind, {})[name] = path

    def _read_variants(
        self, kind: Kind, paths: dict[str, Path], start: float, width: float, progress: Progress
    ) -> None:
        name = next(iter(paths)) if len(paths) == 1 else VARIANT_FILES
        with self._reporting(name):
            counts = read_variants(
                list(paths.values()),
                "variants" if kind == "variants" else "mutations",
                self.request.features[kind],
                lambda fraction, text: progress(start + width * fraction, text),
            )
            for finding in counts.findings:
                self.review.record(finding)
            self.blocks.append(Block(kind, name, counts.samples, counts.values))

    def _read_tables(self, path: Path, name: str, tick: Callable[[], None]) -> bool:
        tables = read_tables(path, name, tick)
        for table in tables:
            with self._reporting(table.name):
                if self._holds_variants(table):
                    self._add_variants(path, name)
                else:
                    self._read_table(table, sample_name(str(path.absolute())), tick)
        return bool(tables)

    def _holds_variants(self, table: Table) -> bool:
        """For workbooks, and tables with their own column names, which show it only once read."""
        saved = self.review.choices.get(table.key, "kind")
        if self.request.features.keys().isdisjoint(_VARIANT_KINDS):
            return False
        return saved in _VARIANT_KINDS if saved else lists_variants(table)

    def _read_table(self, table: Table, file_sample: str, tick: Callable[[], None]) -> None:
        reading = propose_reading(table, self.request)
        single = (
            reading.rows == "features"
            and table.rows
            and not is_long_form(table)
            and value_column(table)
        )
        if single and reading.kind in MATRIX_KINDS:
            table.group = f"{reading.kind} files of one sample each"
        kind = self._ask_kind(table.key, reading.kind)
        self._preview(table, kind or reading.kind)
        if kind == IGNORE:
            self.unused.append(table.name)
        if kind in (None, IGNORE) or (even := even_rows(table, self.review)) is None:
            return
        if not even.rows:
            message, fix = "It has a header but no rows.", "Export it again."
            self.review.add("error", "empty-file", table.name, message, fix)
        elif kind == "timeline":
            check_for_identifiers(even, self.review)
            self.timelines.append(even)
            self.clinical += [even] if holds_outcome(even.names) else []
        elif rows := self._orientation(even, reading):
            if kind == "clinical":
                self._add_clinical(even.transposed() if rows == "features" else even)
            for matrix_kind in MATRIX_KINDS:
                if matrix_kind == kind:
                    self._add_matrix(even, matrix_kind, rows, file_sample, tick)

    def _orientation(self, table: Table, reading: Reading) -> str | None:
        if table.group:
            return "features"
        question = "What is each row about?"
        return self.review.ask(
            table.key, "orientation", question, _ORIENTATIONS, reading.rows, sure=reading.sure
        )

    def _add_clinical(self, table: Table) -> None:
        check_for_identifiers(table, self.review)
        self.clinical.append(table)

    def _add_matrix(
        self, table: Table, kind: Kind, rows: str, file_sample: str, tick: Callable[[], None]
    ) -> None:
        if is_long_form(table):
            matrix = features_in_rows(pivoted(table), kind, file_sample, self.review)
        elif rows == "features":
            matrix = features_in_rows(table, kind, file_sample, self.review)
        else:
            matrix = features_in_columns(table, kind, self.review)
            if is_also_clinical(table, self.request):
                self._add_clinical(table)
        if matrix and (block := read_block(matrix, self.request.features[kind], self.review, tick)):
            self.blocks.append(block)

    def _preview(self, table: Table, kind: str) -> None:
        if table.key not in self.previews and len(self.previews) < _MAX_PREVIEWS:
            header = table.header[:_PREVIEW_COLUMNS]
            rows = [table.cells(at, len(header)) for at in range(len(table.rows))[:_PREVIEW_ROWS]]
            self.previews[table.key] = Preview(
                file=table.key,
                kind=kind,
                header=list(map(shortened, header)),
                rows=[[*map(shortened, row), *[""] * (len(header) - len(row))] for row in rows],
                row_count=len(table.rows),
                column_count=len(table.header),
            )
