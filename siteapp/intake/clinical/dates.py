"""Dates as people write them, as day numbers."""

import math
import re
from datetime import date, datetime

import numpy as np

from siteapp.cohort import Floats
from siteapp.intake.clinical.column import Column, is_unknown
from siteapp.intake.tables.numbers import report_unreadable

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = r"(?:[T ]+\d\d?:\d\d.*)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_UNORDERED = re.compile(
    rf"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?{_YEAR}{_CLOCK}", re.ASCII
)
_ORDERED = [
    re.compile(pattern + _CLOCK, re.ASCII | re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<month>[a-z]{{3,9}})[-/., ]*{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
    )
]


def holds_dates(column: Column) -> bool:
    return any(
        _day_number(text, "day-first") or _day_number(text, "month-first")
        for text in column.words[:20]
    )


def read_dates(column: Column) -> Floats | None:
    """None while the order of day and month is an open question."""
    order = _order(column)
    if order is None:
        return None
    days = {text: _day_number(text, order) for text in column.words}
    unread = [
        (text, column.table.place(row, column.index))
        for row, text in enumerate(column.texts)
        if not is_unknown(text) and days[text] is None
    ]
    if unread:
        report_unreadable(column.table, column.review, "a date such as 2020-01-31", unread)
    return np.array([days.get(text) or math.nan for text in column.texts], np.float64)


def _order(column: Column) -> str | None:
    unordered = [text for text in column.words if _UNORDERED.fullmatch(text)]
    if not unordered:
        return "day-first"
    # A file has one order, so any of its dates can settle it.
    table = column.table
    cells = {cell for row in table.spread_rows(2000) for cell in table.cells(row, 500)}
    dates = [found for cell in cells.union(unordered) if (found := _UNORDERED.fullmatch(cell))]
    day_first = any(int(found["first"]) > 12 for found in dates)
    month_first = any(int(found["second"]) > 12 for found in dates)
    return column.review.ask(
        table.key,
        "date-order",
        f"In dates such as {unordered[0]}, which comes first?",
        {"day-first": "The day", "month-first": "The month"},
        "" if day_first == month_first else "day-first" if day_first else "month-first",
        sure=day_first != month_first,
        code="ambiguous-date",
    )


def _day_number(text: str, order: str) -> int | None:
    if found := _UNORDERED.fullmatch(text):
        day, month = (found["first"], found["second"])[:: 1 if order == "day-first" else -1]
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _ORDERED)), None):
        day, month = found["day"], found["month"]
    else:
        return None
    year = int(found["year"])
    if len(found["year"]) == 2:
        year += 2000 if year + 2000 <= datetime.now().astimezone().year else 1900
    try:
        number = int(month) if month.isdecimal() else _MONTHS.index(month[:3].lower()) + 1
        # 9999-12-31 and 1900-01-01 are databases' ways of saying "no date".
        return date(year, number, int(day)).toordinal() if 1900 < year < 2200 else None
    except ValueError:
        return None
