"""A table's file is opened by its suffix: as a workbook, as Parquet, or else as text."""

import io
from collections.abc import Sequence
from pathlib import Path

from bs4 import UnicodeDammit

from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.header import Header
from surrogate_core.sources.table.sheet import MOST_BYTES, MOST_COLUMNS, MOST_ROWS, Sheet
from surrogate_core.sources.table.text import text_sheet
from surrogate_core.sources.table.workbook import workbook_sheet


def read_sheet(path: Path, columns: Sequence[str], sheet: str | None = None) -> Sheet:
    """Return the table whose header has all of `columns`. `sheet` names a workbook's sheet."""
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: A table holds at most {MOST_BYTES:,} bytes.")
        if suffix in (".xls", ".ods", ".xlsb", ".numbers"):
            raise InputError(f"{path}: Save this as .xlsx or .csv.")
        if suffix in (".xlsx", ".xlsm"):
            found = workbook_sheet(path, columns, sheet)
        elif suffix in (".parquet", ".pq"):
            found = _parquet_sheet(path, columns)
        else:
            found = text_sheet(_lines(path), columns, str(path))
    except OSError as error:
        raise InputError(f"{path}: Cannot read the table: {error.strerror or error}.") from None
    if len(found.rows) > MOST_ROWS:
        raise InputError(f"{found.name}: A table holds at most {MOST_ROWS:,} rows.")
    return found


def _lines(path: Path) -> list[str]:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: This is not a text file. Save it as CSV in UTF-8.")
    lines = io.StringIO(text, newline=None).read().split("\n")
    if sum(map(bool, lines)) > 11 * MOST_ROWS:  # spreadsheets can save a million empty rows
        raise InputError(f"{path}: A table holds at most {MOST_ROWS:,} rows.")
    return lines


def _parquet_sheet(path: Path, columns: Sequence[str]) -> Sheet:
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
    values = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = {row: [str(cell).strip() for cell in cells] for row, cells in enumerate(values, 1)}
    return Sheet(str(path), header.names, {row: c for row, c in rows.items() if any(c)}, None)
