"""A workbook is an xlsx file, in which one sheet holds the table."""

import warnings
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from surrogate_core.core.errors import InputError, suggest
from surrogate_core.sources.table.header import (
    Header,
    find_header,
    least_cells,
    shortfall,
    with_and_without_mark,
)
from surrogate_core.sources.table.rows import data_rows
from surrogate_core.sources.table.sheet import MOST_BYTES, MOST_ROWS, Rows, Sheet


def workbook_sheet(path: Path, columns: Sequence[str], sheet: str | None) -> Sheet:
    """Return the table on the named sheet, or on the only sheet that has all of `columns`."""
    sheets = _read(path, sheet)
    headers = {title: _header(rows, columns) for title, rows in sheets.items()}
    if len(whole := [title for title, header in headers.items() if not header.missing]) > 1:
        raise InputError(f"{path}: The sheets {', '.join(whole)} all fit. Name one under 'sheet'.")
    title = min(headers, key=lambda each: shortfall(headers[each]))
    header, source = headers[title], f"{path}, sheet {title!r}"
    header.require_usable(source)
    if len(sheets[title]) == 2 * MOST_ROWS:
        raise InputError(f"{source}: A table holds at most {MOST_ROWS:,} rows.")
    rows = {row: cells for row, cells in sheets[title].items() if row > header.row}
    return Sheet(source, header.names, data_rows(rows, header, source), None)


def _read(path: Path, sheet: str | None) -> dict[str, Rows]:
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
            for page in pages.values():
                page.reset_dimensions()  # some programs state a wrong size
            return {
                title: _filled_rows(page.values)
                for title, page in pages.items()
                if sheet in (None, title)
            }
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(f"{path}: This is not an xlsx workbook, or it is damaged.") from None


def _filled_rows(values: Iterable[Sequence[object]]) -> Rows:
    """Return the rows that are not empty, as text, all as wide as the widest."""
    texts = (["" if cell is None else str(cell).strip() for cell in row] for row in values)
    filled = ((row, cells) for row, cells in enumerate(texts, 1) if any(cells))
    rows = dict(islice(filled, 2 * MOST_ROWS))
    width = max((least_cells(cells, None) for cells in rows.values()), default=0)
    return {row: cells[:width] + [""] * (width - len(cells)) for row, cells in rows.items()}


def _header(rows: Rows, columns: Sequence[str]) -> Header:
    def headers_in(row: int) -> list[Header]:
        return [Header(row, names, columns) for names in with_and_without_mark(rows.get(row, []))]

    return find_header(columns, headers_in, lambda row, _: rows.get(row, []))
