"""Reads a text table whose columns are separated by tabs, semicolons, commas, bars or spaces."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial

from surrogate_core.core.errors import InputError
from surrogate_core.sources.table import tecplot
from surrogate_core.sources.table.aligned import aligned_headers
from surrogate_core.sources.table.sheet import (
    COMMENT_MARKS,
    MOST_COLUMNS,
    ROWS_SAMPLED,
    Header,
    Rows,
    Sheet,
    find_header,
)

DELIMITERS = ("\t", ";", ",", "|")
LONGEST_HEADER = 100_000  # characters, which is below the csv module's limit for one cell

# Other lines that start with a mark may be rows, which are judged later by their cells.
_COMMENT = re.compile(r" *#+( |$)")
_COMMENT_BETWEEN_SPACES = re.compile(r"[#%]+( |$)")


def text_sheet(lines: Sequence[str], columns: Sequence[str], source: str) -> Sheet:
    """Return the table in these lines whose header has all of `columns`."""
    lines = tecplot.as_columns(lines, source) or lines

    def cells_in(row: int, separator: str | None) -> list[str]:
        if row > len(lines) or separator is None:
            return []
        return _split(_uncommented(lines[row - 1], separator), separator)

    header = find_header(columns, partial(_headers_in, lines, columns), cells_in)
    header.require_usable(source)
    return header.over(_rows_under(header, lines, source), source)


def _headers_in(lines: Sequence[str], columns: Sequence[str], row: int) -> Iterator[Header]:
    """Yield each way to read one line as the names of the columns."""
    if row > len(lines) or not (line := lines[row - 1][:LONGEST_HEADER]).strip():
        return
    bare = line.lstrip(COMMENT_MARKS + " \t")
    header = partial(Header, row, wanted=columns, is_comment=line.lstrip()[0] in COMMENT_MARKS)
    for delimiter in DELIMITERS:
        names = _split(line.removeprefix("# "), delimiter)
        yield from header(names, separator=delimiter).with_and_without_mark()

    sample = (each[:LONGEST_HEADER] for each in lines[row : row + ROWS_SAMPLED])
    below = [each for each in sample if _uncommented(each, " ")]
    # Spaces replace the mark, so that each name stays over its column.
    versions = [re.sub(r"\S", " ", line.removesuffix(bare)) + bare]
    if versions != [line] and _uncommented(line, " "):  # the mark may be part of the name
        versions.append(line)
    for version in versions:
        words = header(_split(" ".join(version.split()), " "), separator=" ")
        yield from aligned_headers(words, version, below)


def _uncommented(line: str, separator: str) -> str:
    """Return a line ready to be split, or nothing for a comment."""
    if separator != " ":
        return "" if _COMMENT.match(line) else line
    line = " ".join(line.split())
    return "" if _COMMENT_BETWEEN_SPACES.match(line) else line


def _split(line: str, separator: str) -> list[str]:
    reader = csv.reader([line[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _rows_under(header: Header, lines: Sequence[str], source: str) -> Rows:
    """Return the cells of every line under the header that is not empty or a comment."""
    separator = str(header.separator)
    body = (_uncommented(line, separator) + "\n" for line in lines[header.row :])
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    rows, row = {}, header.row
    try:
        for row, cells in enumerate(reader, header.row + 1):
            if max(len(cells), len(header.names)) > MOST_COLUMNS:
                raise InputError(f"{source}: A table has at most {MOST_COLUMNS:,} columns.")
            if any(cells):
                rows[row] = [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"{source}, row {row + 1}: The quotation marks do not pair up ({error})."
        ) from None
    return rows
