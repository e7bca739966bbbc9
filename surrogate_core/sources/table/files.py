"""Opens a table's file according to its suffix: as a workbook, as Parquet, or else as text."""

import io
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from surrogate_core.core.errors import InputError, suggest
from surrogate_core.sources.table.sheet import (
    MOST_COLUMNS,
    Header,
    Rows,
    Sheet,
    StoredNumber,
    find_header,
    least_cells,
)
from surrogate_core.sources.table.text import text_sheet

MOST_BYTES, MOST_ROWS = 200_000_000, 100_000


def read_sheet(path: Path, columns: Sequence[str], sheet: str | None = None) -> Sheet:
    """Return the table whose header has all of `columns`. `sheet` names a workbook's sheet."""
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: A table holds at most {MOST_BYTES:,} bytes.")
        if suffix in (".xls", ".ods", ".xlsb", ".numbers"):
            raise InputError(f"{path}: Save this as .xlsx or .csv.")
        if suffix in (".xlsx", ".xlsm"):
            found = _workbook_sheet(path, columns, sheet)
        elif suffix in (".parquet", ".pq"):
            found = _parquet_sheet(path, columns)
        else:
            found = text_sheet(_text_lines(path), columns, str(path))
    except OSError as error:
        raise InputError(f"{path}: Cannot read the table: {error.strerror or error}.") from None
    if len(found.rows) > MOST_ROWS:
        raise InputError(f"{found.name}: A table holds at most {MOST_ROWS:,} rows.")
    return found


def _text_lines(path: Path) -> list[str]:
    """Return the lines of a text file in UTF-8, UTF-16 or Windows-1252."""
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: This is not a text file. Save it as CSV in UTF-8.")
    lines = io.StringIO(text, newline=None).read().split("\n")
    if sum(map(bool, lines)) > 11 * MOST_ROWS:  # spreadsheets can save a million empty rows
        raise InputError(f"{path}: A table holds at most {MOST_ROWS:,} rows.")
    return lines


def _as_text(cell: object) -> str:
    text = "" if cell is None else str(cell).strip()
    return text if isinstance(cell, str) else StoredNumber(text)


def _parquet_sheet(path: Path, columns: Sequence[str]) -> Sheet:
    """Return the table in a Parquet file."""
    import pandas as pd  # slow to load, and no other format needs it

    try:
        frame = pd.read_parquet(path, engine="pyarrow")
    except ImportError:
        raise InputError(
            f'{path}: Reading Parquet needs pyarrow. In the clone: pip install ".[parquet]"'
        ) from None
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"{path}: This is not a Parquet file, or it is damaged. {error}") from None
    if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise InputError(
            f"{path}: A table holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns."
        )
    # A sweep is often saved with its inputs as the index.
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    header = Header(0, [str(name).strip() for name in frame], columns)
    header.require_usable(str(path))
    values = frame.astype(object).where(frame.notna(), None).to_numpy()
    rows = {row: list(map(_as_text, cells)) for row, cells in enumerate(values, 1)}
    return Sheet(str(path), header.names, {row: c for row, c in rows.items() if any(c)}, None)


def _workbook_sheet(path: Path, columns: Sequence[str], sheet: str | None) -> Sheet:
    """Return the table on the named sheet, or on the only sheet that has all of `columns`."""
    sheets = _workbook_rows(path, sheet)
    headers = {title: _workbook_header(rows, columns) for title, rows in sheets.items()}
    if len(whole := [title for title, header in headers.items() if not header.missing]) > 1:
        raise InputError(f"{path}: The sheets {', '.join(whole)} all fit. Name one under 'sheet'.")
    title = min(headers, key=lambda each: headers[each].rank)
    header, source = headers[title], f"{path}, sheet {title!r}"
    header.require_usable(source)
    if len(sheets[title]) == 2 * MOST_ROWS:
        raise InputError(f"{source}: A table holds at most {MOST_ROWS:,} rows.")
    rows = {row: cells for row, cells in sheets[title].items() if row > header.row}
    return header.over(rows, source)


def _workbook_rows(path: Path, sheet: str | None) -> dict[str, Rows]:
    """Return the filled rows of the named sheet or of all sheets, by the sheet's title."""
    # pandas would turn #N/A, which is a failed run, and #REF!, which is a mistake, into one NaN.
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 2 * MOST_BYTES:
                raise InputError(f"{path}: Unpacked, a workbook holds at most 400 MB.")
        with (
            warnings.catch_warnings(action="ignore"),  # about styles that openpyxl skips
            closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            pages = {page.title: page for page in book.worksheets}
            if sheet is not None and sheet not in pages:
                raise InputError(f"{path}: There is no sheet {sheet!r}. {suggest(sheet, pages)}")
            titles = list(pages) if sheet is None else [sheet]
            for title in titles:
                pages[title].reset_dimensions()  # some programs state a wrong size
            return {title: _filled_rows(pages[title].values) for title in titles}
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(f"{path}: This is not an xlsx workbook, or it is damaged.") from None


def _filled_rows(values: Iterable[Sequence[object]]) -> Rows:
    """Return the rows that are not empty, as text, all as wide as the widest."""
    texts = (list(map(_as_text, row)) for row in values)
    filled = ((row, cells) for row, cells in enumerate(texts, 1) if any(cells))
    rows = dict(islice(filled, 2 * MOST_ROWS))
    width = max((least_cells(cells, None) for cells in rows.values()), default=0)
    return {row: cells[:width] + [""] * (width - len(cells)) for row, cells in rows.items()}


def _workbook_header(rows: Rows, columns: Sequence[str]) -> Header:
    def headers_in(row: int) -> list[Header]:
        return Header(row, rows.get(row, []), columns).with_and_without_mark()

    return find_header(columns, headers_in, lambda row, _: rows.get(row, []))
