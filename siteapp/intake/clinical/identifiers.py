"""Columns that look like names or contact details, which no study needs."""

import re

from siteapp.intake.review import Review
from siteapp.intake.tables.table import Table

_NAMES = re.compile(
    r"(patient|first|last|given|family|middle|maiden|full|sur|fore)?name|initials|.*contactname"
    r"|.*(email|telephone|phone|address|postcode|postalcode|zipcode).{0,6}|zip|street|mobile"
    r"|dob|dateofbirth|birth(date|day)|mrn|medicalrecord(number|no)?|ssn|socialsecurity.*"
    r"|nhs(number|no)"
)
_VALUES = re.compile(
    r"[\w.+-]{1,64}@[\w-]+\.\w|\(\d{3}\) ?\d{3}-\d{4}|\b\d{3}-\d\d-\d{4}\b|^\+\d[\d -]{9,}$"
)
_CHECKED_COLUMNS = 1000


def check_for_identifiers(table: Table, review: Review) -> None:
    found = {at for at, name in enumerate(table.names) if _NAMES.fullmatch(name)}
    for row in table.spread_rows(50):
        cells = table.cells(row, _CHECKED_COLUMNS)
        found.update(at for at, cell in enumerate(cells) if _VALUES.search(cell[:200]))
    if found:
        review.add(
            "warning",
            "identifying-columns",
            table.name,
            "Columns look like names, birth dates or contact details",
            "They never leave this workstation, but it is safer to export without them.",
            [table.header[at] for at in sorted(found)],
        )
