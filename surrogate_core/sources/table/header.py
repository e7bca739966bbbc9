"""The header is the row that names the wanted columns and has their numbers under it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from surrogate_core.core.errors import InputError, suggest
from surrogate_core.sources.table.numbers import readings
from surrogate_core.sources.table.sheet import folded

HEADER_WITHIN = 100  # rows
ROWS_SAMPLED = 30  # under a possible header, to see how they are laid out
COMMENT_MARKS = "#%"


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
        present = set(map(folded, self.names))
        return [name for name in self.wanted if folded(name) not in present]

    @cached_property
    def width(self) -> int:
        """The fewest cells that a row may have."""
        return least_cells(self.names, self.separator)

    @cached_property
    def _places(self) -> list[int]:
        wanted = set(map(folded, self.wanted))
        return [place for place, name in enumerate(self.names) if folded(name) in wanted]

    def wanted_cells(self, cells: Sequence[str]) -> list[str]:
        return [cells[place] for place in self._places if place < len(cells)]

    def spans(self, cells: Sequence[str]) -> bool:
        """Return whether a row has one cell for each column."""
        return len(cells) >= self.width and not any(cells[len(self.names) :])

    def fits(self, cells: Sequence[str]) -> bool:
        """Return whether a row has the table's width, and a number in a wanted column."""
        unmarked = (cell.lstrip(COMMENT_MARKS) for cell in self.wanted_cells(cells))
        return self.spans(cells) and any(map(readings, unmarked))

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


def least_cells(names: Sequence[str], separator: str | None) -> int:
    """Return the fewest cells that a row under these names may have."""
    if separator == " ":  # spaces cannot show which cell is the empty one
        return len(names)
    return max((place + 1 for place, name in enumerate(names) if name), default=0)


def with_and_without_mark(names: list[str]) -> list[list[str]]:
    """Return the names as they are and, if the first has a comment mark, also without it.

    The mark can be part of the name, as in `%Cu`, so the names as they are come first.
    """
    if names and (bare := names[0].lstrip(COMMENT_MARKS + " ")) != names[0]:
        return [names, [bare, *names[1:]]]
    return [names]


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
            closest = min([closest, *headers], key=shortfall)
    return complete[0] if complete else closest


def shortfall(header: Header) -> tuple[int, int]:
    """Return a sort key that puts first the row that looks most like the wanted header."""
    return len(header.missing), -sum(name[:1].isalpha() for name in header.names)
