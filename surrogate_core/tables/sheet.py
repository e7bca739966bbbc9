"""Finding the header in a file, and the cells under it, as text."""

import csv
import io
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from bs4 import UnicodeDammit

from surrogate_core.errors import InputError, suggest

MOST_BYTES, MOST_ROWS, MOST_COLUMNS = 200_000_000, 100_000, 2000
HEADER_WITHIN = 100  # rows
SEPARATORS = ("\t", ";", ",", "|", " ")
WORKBOOKS = (".xlsx", ".xlsm")


class Sheet(NamedTuple):
    name: str  # the file, and a workbook's sheet, as messages give it
    header: list[str]
    rows: dict[int, list[str]]  # by row number, from 1; a short row stays short
    separator: str | None  # None in a workbook

    def column(self, name: str) -> int:
        """By its exact name or, failing that, whatever its letter case."""
        exact = [index for index, cell in enumerate(self.header) if cell == name]
        found = exact or [i for i, cell in enumerate(self.header) if _folded(cell) == _folded(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.name}: Columns {found[0] + 1} and {found[1] + 1} are both called {name!r}. "
                "Rename one."
            )
        return found[0]


class _Header(NamedTuple):
    missing: list[str]
    row: int  # from 0
    cells: list[str]


def read_sheet(path: Path, columns: Sequence[str], sheet: str | None = None) -> Sheet:
    """The table whose header has all of `columns`."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: A table holds at most {MOST_BYTES:,} bytes.")
        if path.suffix.lower() in (".xls", ".ods", ".xlsb", ".numbers"):
            raise InputError(f"{path}: Save this as .xlsx or .csv.")
        if path.suffix.lower() in WORKBOOKS:
            found = _from_workbook(path, columns, sheet)
        else:
            found = _from_text(path, columns)
    except OSError as error:
        raise InputError(f"{path}: Cannot read the table: {error.strerror}.") from None
    if len(found.rows) > MOST_ROWS:
        raise InputError(f"{found.name}: A table holds at most {MOST_ROWS:,} rows.")
    return found


def _from_text(path: Path, columns: Sequence[str]) -> Sheet:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: This is not a text file. Save it as CSV in UTF-8.")
    lines = io.StringIO(text, newline=None).read().split("\n")
    if sum(map(bool, lines)) > 11 * MOST_ROWS:  # spreadsheets can save a million empty rows
        raise InputError(f"{path}: A table holds at most {MOST_ROWS:,} rows.")

    def prepared(separator: str, start: int = 0) -> Iterator[str]:
        rest = islice(lines, start, None)
        return (" ".join(line.split()) for line in rest) if separator == " " else rest

    def split(separator: str) -> Iterator[list[str]]:
        for line in islice(prepared(separator), HEADER_WITHIN):
            line = line.lstrip("#% ") if separator == " " else line.removeprefix("# ")
            yield next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])

    headers = {separator: _best_header(split(separator), columns) for separator in SEPARATORS}
    separator = min(headers, key=lambda each: _merit(headers[each]))
    header = _require_whole(headers[separator], str(path))
    body = ["" if line.startswith("# ") else line for line in prepared(separator, header.row + 1)]
    width = max([len(header.cells), *(line.count(separator) + 1 for line in body)])
    if width > MOST_COLUMNS:
        raise InputError(f"{path}: A table has at most {MOST_COLUMNS:,} columns.")
    options = {"sep": separator, "skipinitialspace": True, "skip_blank_lines": False}
    try:
        # The line in front makes pandas take the table's width from us, and never guess an index.
        source = io.StringIO("\n".join([separator.join("x" * width), *body]))
        cells = pd.read_csv(source, engine="python", dtype=object, na_filter=False, **options)
    except (pd.errors.ParserError, csv.Error) as error:
        odd = (index for index, line in enumerate(body) if line.count('"') % 2)
        place = f", row {header.row + 2 + row}" if (row := next(odd, None)) is not None else ""
        raise InputError(f"{path}{place}: The quotation marks do not pair up ({error}).") from None
    return Sheet(str(path), header.cells, _filled_rows(cells.to_numpy(), header.row + 2), separator)


def _from_workbook(path: Path, columns: Sequence[str], sheet: str | None) -> Sheet:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 2 * MOST_BYTES:
                raise InputError(f"{path}: Unpacked, a workbook holds at most 400 MB.")
        with warnings.catch_warnings(action="ignore"):  # about styles that openpyxl skips
            options = {"header": None, "dtype": object, "na_filter": False, "engine": "openpyxl"}
            sheets = pd.read_excel(path, None, nrows=2 * MOST_ROWS, **options)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(f"{path}: This is not an xlsx workbook, or it is damaged.") from None
    if sheet is not None and sheet not in sheets:
        raise InputError(f"{path}: There is no sheet {sheet!r}. {suggest(sheet, sheets)}")
    # pandas gives NaN for an error such as #DIV/0!, and nothing else, since na_filter is off.
    texts = {
        name: cells.fillna("#ERROR").map(str).to_numpy()
        for name, cells in sheets.items()
        if sheet in (None, name)
    }
    headers = {name: _best_header(cells[:HEADER_WITHIN], columns) for name, cells in texts.items()}
    if len(whole := [name for name, header in headers.items() if not header.missing]) > 1:
        raise InputError(f"{path}: The sheets {', '.join(whole)} all fit. Name one under 'sheet'.")
    best = min(headers, key=lambda each: _merit(headers[each]))
    header = _require_whole(headers[best], name := f"{path}, sheet {best!r}")
    if len(texts[best]) == 2 * MOST_ROWS:
        raise InputError(f"{name}: A table holds at most {MOST_ROWS:,} rows.")
    rows = _filled_rows(texts[best][header.row + 1 :], header.row + 2)
    return Sheet(name, header.cells, rows, None)


def _filled_rows(cells: Iterable[Sequence[object]], first: int) -> dict[int, list[str]]:
    rows = ([cell.strip() for cell in row if isinstance(cell, str)] for row in cells)
    return {number: row for number, row in enumerate(rows, first) if any(row)}


def _best_header(rows: Iterable[Sequence[str]], columns: Sequence[str]) -> _Header:
    headers = [_Header(list(columns), 0, [])]
    for index, row in enumerate(rows):
        present = set(map(_folded, row))
        missing = [name for name in columns if _folded(name) not in present]
        headers.append(_Header(missing, index, [cell.strip() for cell in row]))
    return min(headers, key=_merit)


def _merit(header: _Header) -> tuple[int, int, int]:
    """A whole header at once; for a message, the row that most looks like one."""
    words = sum(cell[:1].isalpha() for cell in header.cells) if header.missing else 0
    return len(header.missing), -words, header.row


def _require_whole(header: _Header, name: str) -> _Header:
    if not header.missing:
        return header
    if not (cells := [cell for cell in header.cells if cell]):
        raise InputError(f"{name}: There is no header row with the column {header.missing[0]!r}.")
    raise InputError(
        f"{name}, row {header.row + 1}: There is no column {header.missing[0]!r}. "
        + suggest(header.missing[0], cells)
    )


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
