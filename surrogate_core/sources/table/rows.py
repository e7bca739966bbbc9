"""The rows of data are what remains under a header without rules, units and comments."""

import re
from collections.abc import Sequence

from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.header import COMMENT_MARKS, Header
from surrogate_core.sources.table.numbers import is_missing, readings
from surrogate_core.sources.table.sheet import Rows

_RULE_MARKS = re.compile(r"[-=_*#%+|:\s]+")
_STROKE = re.compile(r"[-=_*#%]{3}")
# A spreadsheet writes these in place of a value; a row of hashes is a column that is too narrow.
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{4,}")
_STARTS_AS_NUMBER = re.compile(r"(?!1/|10\^)[-+\N{MINUS SIGN}]?[.,]?\d")  # but 1/s is a unit


def is_rule(text: str) -> bool:
    """Return whether the text is a line drawn with dashes or the like."""
    return bool(_RULE_MARKS.fullmatch(text) and _STROKE.search(text))


def data_rows(rows: Rows, header: Header, source: str) -> Rows:
    """Return the rows that hold runs, or raise an `InputError` if one may be struck out."""
    rows = {row: cells for row, cells in rows.items() if any(cells) and not is_rule("".join(cells))}
    lead = next(place for place, name in enumerate(header.names) if name) + 1
    marked = {row: mark for row, cells in rows.items() if (mark := _marked_cell(cells[:lead]))}
    first = next((row for row in rows if row not in marked or header.fits(rows[row])), None)
    if first is not None and _is_units(rows[first], header):
        del rows[first]

    if all(row in marked for row in rows):  # the runs are labelled #1, #2 and so on
        return {
            row: cells
            for row, cells in rows.items()
            if any(map(readings, cells)) or (any(cells[lead:]) and header.spans(cells))
        }
    for row, cell in marked.items():
        if row in rows and header.fits(rows[row]):
            raise InputError(
                f"{source}, row {row}: {cell[:60]!r} could be a label, or strike the row out. "
                f"Delete the row to leave it out, or delete the {cell[0]} to keep it."
            )
    return {row: cells for row, cells in rows.items() if row not in marked}


def _marked_cell(cells: Sequence[str]) -> str:
    """Return the first filled cell if it starts with a comment mark, and otherwise nothing."""
    cell = next(filter(None, cells), "")
    is_marked = cell.startswith(tuple(COMMENT_MARKS)) and not _stands_for_value(cell)
    return cell if is_marked else ""


def _stands_for_value(cell: str) -> bool:
    return is_missing(cell) or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def _is_units(cells: Sequence[str], header: Header) -> bool:
    """Return whether a row has text in the wanted columns, and nothing like a number anywhere."""
    wanted = [cell for cell in header.wanted_cells(cells) if not _stands_for_value(cell)]
    return bool(wanted) and not any(
        _STARTS_AS_NUMBER.match(cell) or (readings(cell) and not is_missing(cell)) for cell in cells
    )
