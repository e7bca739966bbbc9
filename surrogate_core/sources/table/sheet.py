"""A sheet is a table's header and the rows under it, still as text."""

import unicodedata
from typing import NamedTuple

from surrogate_core.core.errors import InputError

MOST_BYTES, MOST_ROWS, MOST_COLUMNS = 200_000_000, 100_000, 2000

Rows = dict[int, list[str]]  # by row number, from 1; a short row stays short


class Sheet(NamedTuple):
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


def folded(name: str) -> str:
    """Return a column's name without its differences of letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
