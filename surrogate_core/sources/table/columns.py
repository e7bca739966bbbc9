"""Turns a sheet's text into numbers, or raises an error that names the cell."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.sources.table import numbers
from surrogate_core.sources.table.sheet import Sheet, StoredNumber

_IN_DOUBT = (
    "could have a decimal mark or a thousands separator. "
    'Say which is the decimal mark with decimal: "." or decimal: ",".'
)


class Columns:
    """The numeric columns of a sheet, which share one decimal mark."""

    def __init__(self, sheet: Sheet, names: Sequence[str], decimal: str | None) -> None:
        self._sheet, self._places = sheet, {name: sheet.column(name) for name in names}
        sheet.require_even_rows()
        self._is_mark_given = bool(decimal)
        self.decimal = decimal or (self._decimal_mark() if sheet.separator else ".")

    def values(self, name: str) -> Array:
        """Return a column's numbers, with NaN where a cell is empty or says NaN or N/A."""
        texts = self._sheet.texts(name)
        found = np.full(len(texts), np.nan)
        for index, (row, text) in enumerate(zip(self._sheet.rows, texts, strict=True)):
            if numbers.is_missing(text):
                continue
            if (value := self._number(row, name, text)) is None or math.isinf(value):
                raise self._sheet.error(row, name, f"{text[:60]!r} is not a finite number.")
            found[index] = value
        return found

    def _number(self, row: int, name: str, text: str) -> float | None:
        """Return the number in a cell, or None if it holds none."""
        if self._sheet.separator:
            return numbers.number(text, self.decimal)
        if isinstance(text, StoredNumber):
            return numbers.plain_number(text)
        # A workbook's text may have been typed by several hands, so each cell shows its own mark.
        if not numbers.is_ambiguous(text):
            return numbers.number(text, "," if "," in numbers.decimal_marks(text) else ".")
        if not self._is_mark_given and ("," in text or self._has_decimal_comma):
            raise self._sheet.error(row, name, f"{text!r} {_IN_DOUBT}")
        return numbers.number(text, self.decimal)

    @cached_property
    def _has_decimal_comma(self) -> bool:
        return any(numbers.decimal_marks(text) == {","} for *_, text in self._cells_with_marks())

    def _cells_with_marks(self) -> Iterator[tuple[int, str, str]]:
        """Yield the row, column name and text of each cell that holds a point or a comma."""
        for row, cells in self._sheet.rows.items():
            for name, place in self._places.items():
                if "." in cells[place] or "," in cells[place]:
                    yield row, name, cells[place]

    def _decimal_mark(self) -> str:
        """Return the decimal mark that the cells prove, or else the usual one for the separator."""
        proofs: dict[str, tuple[int, str, str]] = {}
        doubtful = []
        for cell in self._cells_with_marks():
            if len(marks := numbers.decimal_marks(cell[2])) == 1:
                proofs.setdefault(marks.pop(), cell)
            elif marks:
                doubtful.append(cell)
        if len(proofs) == 2:
            (row, _, text), (other_row, name, other) = proofs.values()
            cause = f"{other!r} has another decimal mark than {text!r} in row {row}."
            raise self._sheet.error(other_row, name, cause)
        mark = next(iter(proofs), "," if self._sheet.separator == ";" else ".")
        for row, name, text in doubtful:
            if mark in text:
                continue
            if numbers.shows_grouping((cell[2] for cell in self._cells_with_marks()), mark):
                break
            raise self._sheet.error(row, name, f"{text!r} {_IN_DOUBT}")
        return mark
