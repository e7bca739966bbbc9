"""A table's cells as text, and the rules that find its header and its rows of data.

The header is the row that names the wanted columns and has their numbers under it. The rows of data
are what remains below it without ruled lines, units and comments. The rules are the same for text
files and for workbooks.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from surrogate_core.core.errors import InputError, suggest
from surrogate_core.sources.table.numbers import decimal_marks, is_missing

MOST_COLUMNS = 2000

Rows = dict[int, list[str]]  # by row number, from 1; a short row stays short

HEADER_WITHIN = 100  # rows
ROWS_SAMPLED = 30  # under a possible header, to see how they are laid out
COMMENT_MARKS = "#%"

_RULE_MARKS = re.compile(r"[-=_*#%+|:\s]+")
_STROKE = re.compile(r"[-=_*#%]{3}")
# A spreadsheet writes these in place of a value; a row of hashes is a column that is too narrow.
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{4,}")
_STARTS_AS_NUMBER = re.compile(r"(?!1/|10\^)[-+\N{MINUS SIGN}]?[.,]?\d")  # but 1/s is a unit


class StoredNumber(str):
    """The text of a cell that a workbook or a Parquet file holds as a number, not as text."""


class Sheet(NamedTuple):
    """A sheet is a table's header and the rows of data under it, still as text."""

    name: str  # the file, and a workbook's sheet, as messages give it
    header: list[str]
    rows: Rows
    separator: str | None  # None in a workbook or a Parquet file

    def column(self, name: str) -> int:
        """Return the index of the column with this exact name or, failing that, in any case."""
        exact = [index for index, cell in enumerate(self.header) if cell == name]
        found = exact or [i for i, cell in enumerate(self.header) if folded(cell) == folded(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.name}: Columns {found[0] + 1} and {found[1] + 1} are both called {name!r}. "
                "Rename one."
            )
        return found[0]

    def texts(self, name: str) -> list[str]:
        """Return the cells of the column with this name."""
        place = self.column(name)
        return [cells[place] for cells in self.rows.values()]

    def error(self, row: int, column: str, cause: str) -> InputError:
        """Return an error that names the file and the cell."""
        return InputError(f"{self.name}, row {row}, column {column!r}: {cause}")

    def require_filled(self, name: str, is_present: Sequence[bool]) -> None:
        """Raise an `InputError` for the first row that lacks a value in this column."""
        for row, present in zip(self.rows, is_present, strict=True):
            if not present:
                raise self.error(row, name, "This is empty, NaN or N/A. Only an output may be.")

    def require_even_rows(self) -> None:
        """Raise an `InputError` for a row whose number of cells would shift its values."""
        header = Header(0, self.header, (), self.separator)
        for row, cells in self.rows.items():
            if not header.spans(cells):
                cause = f"This has {len(cells)} cells, but the header has {header.width}."
                if self.separator == "," and len(cells) > header.width:
                    cause += " With decimal commas, separate the columns by semicolons."
                elif self.separator == " ":
                    cause += " Write NaN for a missing value, and quote names and text with spaces."
                raise InputError(f"{self.name}, row {row}: {cause}")


def folded(name: str) -> str:
    """Return a column's name without its differences of letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class Header:
    """A header is one way to read one row as the names of the columns."""

    row: int  # from 1
    names: list[str]
    wanted: Sequence[str]
    separator: str | None = None
    is_comment: bool = False
    doubt: str = ""  # why these names may belong to other columns

    @cached_property
    def missing(self) -> list[str]:
        """The wanted names that this header lacks."""
        present = set(map(folded, self.names))
        return [name for name in self.wanted if folded(name) not in present]

    @cached_property
    def width(self) -> int:
        """The fewest cells that a row may have."""
        return least_cells(self.names, self.separator)

    @property
    def rank(self) -> tuple[int, int]:
        """A sort key that puts first the row that looks most like the wanted header."""
        return len(self.missing), -sum(name[:1].isalpha() for name in self.names)

    @cached_property
    def _places(self) -> list[int]:
        wanted = set(map(folded, self.wanted))
        return [place for place, name in enumerate(self.names) if folded(name) in wanted]

    def with_and_without_mark(self) -> list["Header"]:
        """Return this header and, if its first name has a comment mark, also one without the mark.

        The mark can be part of the name, as in `%Cu`, so the names as they are come first.
        """
        if self.names and (bare := self.names[0].lstrip(COMMENT_MARKS + " ")) != self.names[0]:
            return [self, replace(self, names=[bare, *self.names[1:]])]
        return [self]

    def wanted_cells(self, cells: Sequence[str]) -> list[str]:
        """Return those cells of a row that lie in the wanted columns."""
        return [cells[place] for place in self._places if place < len(cells)]

    def spans(self, cells: Sequence[str]) -> bool:
        """Return whether a row has one cell for each column."""
        return len(cells) >= self.width and not any(cells[len(self.names) :])

    def fits(self, cells: Sequence[str]) -> bool:
        """Return whether a row has the table's width, and a number in a wanted column."""
        unmarked = (cell.lstrip(COMMENT_MARKS) for cell in self.wanted_cells(cells))
        return self.spans(cells) and any(map(decimal_marks, unmarked))

    def require_usable(self, source: str) -> None:
        """Raise an `InputError` if a wanted column is absent, or its place is in doubt."""
        if not self.missing:
            if self.doubt:
                raise InputError(f"{source}, row {self.row}: {self.doubt}")
            return
        absent, names = self.missing[0], [name for name in self.names if name]
        if not names:
            raise InputError(f"{source}: There is no header row with the column {absent!r}.")
        place = f"{source}, row {self.row}" if self.row else source
        raise InputError(f"{place}: There is no column {absent!r}. {suggest(absent, names)}")

    def over(self, rows: Rows, source: str) -> Sheet:
        """Return the sheet that has this header, and the runs among the rows under it."""
        return Sheet(source, self.names, _data_rows(rows, self, source), self.separator)


def least_cells(names: Sequence[str], separator: str | None) -> int:
    """Return the fewest cells that a row under these names may have."""
    if separator == " ":  # spaces cannot show which cell is the empty one
        return len(names)
    return max((place + 1 for place, name in enumerate(names) if name), default=0)


def find_header(
    wanted: Sequence[str],
    headers_in: Callable[[int], Iterable[Header]],
    cells_in: Callable[[int, str | None], Sequence[str]],
) -> Header:
    """Return the header or, if no row has all the wanted names, the row that comes closest.

    `headers_in(row)` gives the ways to read a row as names, the likeliest first.
    `cells_in(row, separator)` gives its cells, and none for a comment or past the end.
    """
    complete: list[Header] = []
    closest = Header(0, [], wanted)
    for row in range(1, HEADER_WITHIN + ROWS_SAMPLED):
        # A title can mention every name too, so the first row of numbers decides.
        cells = {each: cells_in(row, each) for each in {header.separator for header in complete}}
        if fitting := [header for header in complete if header.fits(cells[header.separator])]:
            plain = [header for header in fitting if not header.is_comment]
            return max(plain, key=lambda header: header.row) if plain else fitting[0]
        if row <= HEADER_WITHIN:
            headers = list(headers_in(row))
            complete += [header for header in headers if not header.missing]
            closest = min([closest, *headers], key=lambda header: header.rank)
    return complete[0] if complete else closest


def is_rule(text: str) -> bool:
    """Return whether the text is a line drawn with dashes or the like."""
    return bool(_RULE_MARKS.fullmatch(text) and _STROKE.search(text))


def _data_rows(rows: Rows, header: Header, source: str) -> Rows:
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
            if any(map(decimal_marks, cells)) or (any(cells[lead:]) and header.spans(cells))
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
    """Return whether a cell marks a missing value or a spreadsheet's error, such as #REF!."""
    return is_missing(cell) or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def _is_units(cells: Sequence[str], header: Header) -> bool:
    """Return whether a row has text in the wanted columns, and nothing like a number anywhere."""
    wanted = [cell for cell in header.wanted_cells(cells) if not _stands_for_value(cell)]
    return bool(wanted) and not any(
        _STARTS_AS_NUMBER.match(cell) or (decimal_marks(cell) and not is_missing(cell))
        for cell in cells
    )
