"""One clinical column, read as numbers, durations, dates or coded words."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coordinator.contract.features import DAYS_PER_MONTH
from siteapp.cohort import Floats
from siteapp.intake.clinical.roles import Role
from siteapp.intake.findings import Level
from siteapp.intake.review import Review, listed, shortened
from siteapp.intake.tables.numbers import MISSING_CODES, NumberReader, is_number
from siteapp.intake.tables.table import FIRST_COLUMN, Table
from siteapp.intake.vocabulary import is_missing

NO_COLUMN = "(none)"
UNKNOWN = "unknown"
DAYS = {"days": 1.0, "weeks": 7.0, "months": DAYS_PER_MONTH, "years": 365.25}
MAX_AGE_YEARS = 120

_UNIT_IN_NAME = {
    "days": r"day|(?<![a-z])d$",
    "weeks": r"week|wks?$",
    "months": r"month|(?<![a-z])(mos?|mths?|m)$",
    "years": r"year|yrs?$|(?<![a-z])y$",
}
_HIGH_CODES = (99, 999, 9999, 99999)
_MAX_QUESTIONS = 20
_OFFERED_COLUMNS = 200

# A word's meaning as one of the options or UNKNOWN, or None; and whether that is beyond doubt.
Meaning = Callable[[str], tuple[str | None, bool]]


@dataclass
class Column:
    table: Table
    index: int
    role: Role
    reader: NumberReader
    review: Review

    @property
    def name(self) -> str:
        return self.table.header[self.index]

    @cached_property
    def texts(self) -> list[str]:
        return self.table.column(self.index)

    @cached_property
    def words(self) -> list[str]:
        """The different values, without those that mean unknown."""
        texts = dict.fromkeys(self.texts)
        return [text for text in texts if not is_unknown(text) or (text == "-" and "+" in texts)]

    def numbers(self, lowest: float = -math.inf, highest: float = math.inf) -> Floats:
        values = self.reader.read(range(len(self.texts)), [self.index])[:, 0]
        self._ask_about_code(values)
        impossible = np.flatnonzero((values < lowest) | (values > highest))
        if impossible.size:
            level: Level = "warning"
            message = f"Impossible values of {self.name} count as unknown"
            fix = "Correct them, to have them used."
            # Then the values that are possible are in the wrong unit too.
            if (values > highest).sum() > 0.1 * np.isfinite(values).sum() + 2:
                level = "error"
                message = f"Many values of {self.name} are over {MAX_AGE_YEARS} years"
                fix = "Check its unit: ages are in years, and a time in the unit that it names."
            self.review.add(
                level,
                "impossible-value",
                self.table.name,
                message,
                fix,
                [f"{self.texts[row]} (line {self.table.lines[row]})" for row in impossible],
                f"column {self.name}",
            )
            values[impossible] = np.nan
        return values

    def days(self, *, signed: bool = False) -> Floats | None:
        """None while the unit is an open question."""
        name = self.name.casefold().strip(" )]")
        named = [unit for unit, pattern in _UNIT_IN_NAME.items() if re.search(pattern, name)]
        unit = self.review.ask(
            self.table.key,
            f"time-unit:{self.role.key}",
            f"In what unit is {self.name} ({listed(self.words, 3)})?",
            {unit: unit.capitalize() for unit in DAYS},
            named[0] if named else "",
            sure=len(named) == 1,
            code="time-unit-unclear",
        )
        if unit is None:
            return None
        longest = MAX_AGE_YEARS * DAYS["years"] / DAYS[unit]
        return self.numbers(-longest if signed else 0, longest) * DAYS[unit]

    def coded(
        self, options: Mapping[str, str], meaning: Meaning, code: str = "unclear-value"
    ) -> Floats | None:
        """Each row's position among `options`; None while a word's meaning is an open question."""
        spellings: dict[str, str] = {}
        # A category may well be called "None".
        literal = {option.casefold() for option in options}
        for text in [*self.words, *(text for text in self.texts if text.casefold() in literal)]:
            spellings.setdefault(text.casefold(), text)
        if not self.review.is_legible(self.table.name, spellings.values()):
            return None
        readings = {word: meaning(text) for word, text in spellings.items()}
        if "-" in self.texts and "-" not in readings and meaning("-")[0]:
            # With no "+" beside it, a dash could be a no or a blank.
            spellings["-"], readings["-"] = "-", (UNKNOWN, False)
        unclear = [spellings[word] for word, (_, sure) in readings.items() if not sure]
        if len(unclear) > _MAX_QUESTIONS:
            message = f"The column {self.name} does not seem to hold {self.role.holds}"
            fix = f"Choose another column, or write its values as {listed(list(options))}."
            self.review.add("error", code, self.table.name, message, fix, unclear)
            return None
        positions = {UNKNOWN: math.nan} | {name: float(at) for at, name in enumerate(options)}

        def ask(text: str, proposed: str | None, sure: bool) -> str | None:
            shown = repr(shortened(text)) if text else "an empty cell"
            return self.review.ask(
                self.table.key,
                self._value_key(text),
                f"What does {shown} mean in the column {self.name}?",
                {**options, UNKNOWN: options.get(UNKNOWN, "Unknown")},
                proposed or "",
                sure=sure,
                code=code,
            )

        answers = {word: ask(spellings[word], *reading) for word, reading in readings.items()}
        # People tick the yeses and leave the rest empty.
        only_ticks = options.keys() == {"no", "yes"} and set(answers.values()) == {"yes"}
        for word in sorted({"", "none"}.intersection(map(str.casefold, self.texts)) - {*answers}):
            if only_ticks or self.review.choices.get(self.table.key, self._value_key(word)):
                answers[word] = ask(word, None, False)
        if None in answers.values():
            return None
        values = {word: positions[answer or UNKNOWN] for word, answer in answers.items()}
        return np.array([values.get(text.casefold(), math.nan) for text in self.texts])

    def _value_key(self, text: str) -> str:
        return f"value:{self.role.key}:{text.casefold() or '(empty)'}"

    def _ask_about_code(self, values: Floats) -> None:
        """999 is a fine number of days, unless it is also the largest, and by far or often."""
        distinct = np.unique(values[~np.isnan(values)])
        for code in distinct[np.isin(distinct, _HIGH_CODES)]:
            key = f"code:{self.role.key}:{code:g}"
            stands_out = (len(distinct) > 1 and code == distinct[-1]) and (
                code > 2 * distinct[-2] or (code > 99 and (values == code).sum() > 1)
            )
            # An answer holds whatever the other patients' values are.
            if not (stands_out or self.review.choices.get(self.table.key, key)):
                continue
            answer = self.review.ask(
                self.table.key,
                key,
                f"Is {code:g} in the column {self.name} a real value, or a code for unknown?",
                {UNKNOWN: "A code for unknown", "value": "A real value"},
                UNKNOWN,
                # No age is that high.
                sure=code > MAX_AGE_YEARS and self.table.names[self.index] == "age",
                code="missing-code",
            )
            if answer != "value":
                values[values == code] = np.nan


def is_unknown(text: str) -> bool:
    return is_missing(text) or plain_number(text) in MISSING_CODES


def plain_number(text: str) -> float | None:
    """For codes such as 1, 1.0 and 1,0."""
    simple = re.fullmatch(r"-?\d{1,15}([.,]0{1,2})?", text, re.ASCII)
    return float(text.replace(",", ".")) if simple else None


def is_numeric(column: Column) -> bool:
    return sum(map(is_number, column.words)) * 2 >= len(column.words)


def choose_column(
    table: Table, role: Role, review: Review, *, required: bool = False
) -> int | None:
    """The column that plays the role, by the officer's answer or by a name beyond doubt."""
    index, sure = role.propose(table.names)
    names = table.header
    if len(names) > 2 * _OFFERED_COLUMNS:  # Too many to scroll through, and mostly features.
        saved = review.choices.get(table.key, f"column:{role.key}")
        if saved is None and sure and index is not None:
            return index
        names = [*names[:_OFFERED_COLUMNS], *names[-_OFFERED_COLUMNS:], names[index or 0]]
        names += [saved] if saved in table.header else []
    options = {} if table.header[0] else {FIRST_COLUMN: "The first column"}
    options |= {name: name for name in names if name} | {NO_COLUMN: "None in this file"}
    chosen = review.ask(
        table.key,
        f"column:{role.key}",
        f"Which column holds {role.holds}?",
        options,
        ("" if required else NO_COLUMN) if index is None else table.header[index],
        sure=sure and not (required and index is None),
        code="column-unclear",
    )
    if chosen is None or chosen == NO_COLUMN:
        return None
    if chosen == FIRST_COLUMN:
        return 0
    first, *others = (at for at, name in enumerate(table.header) if name == chosen)
    if any(table.column(other) != table.column(first) for other in others):
        message = f"More than one column is called {chosen}, and they differ."
        review.add("error", "duplicate-column", table.name, message, "Rename or remove one.")
    return first


def offers(table: Table, role: Role, review: Review) -> bool:
    """Whether the table has, or may have, a column for the role. Asks nothing."""
    saved = review.choices.get(table.key, f"column:{role.key}")
    return role.propose(table.names)[0] is not None if saved is None else saved != NO_COLUMN
