"""Collects findings and questions while files are read, and supplies the officer's answers."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from siteapp.intake.choices import Choices
from siteapp.intake.findings import Finding, Level, UnreadableError
from siteapp.intake.report import Decision, Option

MAX_EXAMPLES = 10
SAVE_AS_UTF8 = 'Save it as "CSV UTF-8" or as an Excel workbook.'
# In a list this short, any one feature may carry the model.
_SHORT_PANEL = 50
_LEVELS = ("error", "warning", "note")


def shortened(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def listed(items: Sequence[str], most: int = 5) -> str:
    """As in: A, B, C and 4 more."""
    shown = ", ".join(map(shortened, items[:most]))
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unreadable(code: str, file: str, message: str, fix: str, place: str = "") -> UnreadableError:
    finding = Finding(level="error", code=code, file=file, message=message, fix=fix, place=place)
    return UnreadableError(finding)


class Review:
    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        # Keyed, because files of one sample each would all say and ask the same.
        self._findings: dict[Finding, None] = {}
        self._decisions: dict[tuple[str, str], Decision] = {}
        self._optional = False

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._findings, key=lambda finding: _LEVELS.index(finding.level))

    @property
    def decisions(self) -> list[Decision]:
        return list(self._decisions.values())

    @property
    def failed(self) -> bool:
        return any(finding.level == "error" for finding in self._findings)

    @contextmanager
    def optional(self, optional: bool) -> Iterator[None]:
        """While reading what the cohort can do without, errors and open questions only warn."""
        before, self._optional = self._optional, optional or self._optional
        try:
            yield
        finally:
            self._optional = before

    def record(self, finding: Finding) -> None:
        self._findings[finding] = None

    def add(
        self,
        level: Level,
        code: str,
        file: str,
        message: str,
        fix: str,
        examples: Sequence[str] = (),
        place: str = "",
    ) -> None:
        """Add a finding. All the cases go in `examples`; the message ends with the first few."""
        self.record(
            Finding(
                level="warning" if level == "error" and self._optional else level,
                code=code,
                file=file,
                message=f"{message}: {listed(examples)}." if examples else message,
                fix=fix,
                place=place,
                count=len(examples) or 1,
                examples=tuple(map(shortened, examples[:MAX_EXAMPLES])),
            )
        )

    def is_legible(self, file: str, texts: Iterable[str]) -> bool:
        """Report those of the texts that the study uses whose bytes were not UTF-8."""
        if garbled := [text for text in dict.fromkeys(texts) if "\ufffd" in text]:
            message = "The file is not UTF-8 text, so some letters of these can't be read"
            self.add("error", "not-text", file, message, SAVE_AS_UTF8, garbled)
        return not garbled

    def enough_features(
        self, file: str, missing: Sequence[str], wanted: int, advice: str = ""
    ) -> bool:
        """Report the study's features that are missing. At least half must be there."""
        if not missing:
            return True
        code, enough = "missing-features", len(missing) * 2 <= wanted
        lack = f"It lacks {len(missing):,} of the study's {counted(wanted, 'feature')}"
        if enough and wanted <= _SHORT_PANEL:
            question = f"{lack}: {listed(missing)}.{advice} Add them, or go on without them?"
            options = {"unknown": "Go on, and count them as unknown"}
            if self.ask(file, code, question, options, "unknown", code=code) is None:
                return False
        fix = "Add them, or check their names. They count as unknown, but half must be there."
        self.add("warning" if enough else "error", code, file, lack, fix + advice, missing)
        return enough

    def ask(
        self,
        file: str,
        key: str,
        question: str,
        options: Mapping[str, str],
        proposed: str = "",
        *,
        sure: bool = False,
        code: str = "needs-answer",
        prominent: bool = False,
    ) -> str | None:
        """The officer's answer, or else a proposal that is sure, or else None and an error."""
        saved = self.choices.get(file, key)
        if saved is None:
            value = proposed if sure else None
        elif saved in options:
            value = saved
        else:
            value = next((name for name in options if name.casefold() == saved.casefold()), None)
        if value is None or (file, key) not in self._decisions:
            self._decisions[file, key] = Decision(
                file=file,
                key=key,
                question=question,
                options=[Option(*option) for option in options.items()],
                value=proposed if value is None else value,
                chosen=saved is not None and value is not None,
                must_confirm=value is None and not self._optional,
                prominent=prominent or value is None,
            )
        if value is None:
            if saved is not None:
                code = "stale-choice"
                question = f"The saved answer {shortened(saved)!r} does not fit. {question}"
            line = f"{_quoted(key)} = {_quoted(proposed or '...')}"
            fix = (
                f"Answer in the app, or put {line} under [files.{_quoted(file)}] in a mapping "
                f"file. The possible answers: {listed(list(options), 20)}."
            )
            self.add("error", code, file, question, fix)
        return value


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
