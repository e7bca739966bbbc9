"""Reads a table's text columns as categories."""

from collections import Counter

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError
from surrogate_core.core.inputs import MOST_CHOICES, InputType
from surrogate_core.sources.table.numbers import is_missing, number
from surrogate_core.sources.table.sheet import Sheet


def holds_words(sheet: Sheet, name: str) -> bool:
    """Return whether every cell of a column starts with a letter, and none is a number.

    A column with a slip such as `1O`, or with units such as `12 mm`, must stay an error.
    """
    texts = [text for text in sheet.texts(name) if not is_missing(text)]
    return bool(texts) and all(text[0].isalpha() and number(text, ".") is None for text in texts)


def category_of(sheet: Sheet, name: str) -> InputType:
    """Return the category whose choices a column holds, in alphabetical order."""
    counts = Counter(text for text in sheet.texts(name) if not is_missing(text))
    spellings: dict[str, str] = {}
    for row, text in zip(sheet.rows, sheet.texts(name), strict=True):
        if text in counts and (first := spellings.setdefault(text.casefold(), text)) != text:
            raise sheet.error(row, name, f"{text!r} is also spelt {first!r}. Use one spelling.")
    if len(counts) > MOST_CHOICES or max(counts.values(), default=0) < 2:
        raise InputError(
            f"{sheet.name}, column {name!r}: This holds {len(counts):,} different texts in "
            f"{counts.total():,} rows. A category has at most {MOST_CHOICES}, and some repeat."
        )
    return InputType(choices=tuple(sorted(counts)))


def indices(sheet: Sheet, name: str, category: InputType) -> Array:
    """Return the index of each row's choice, with NaN where a cell is empty."""
    found = np.full(len(sheet.rows), np.nan)
    for index, (row, text) in enumerate(zip(sheet.rows, sheet.texts(name), strict=True)):
        try:
            if text in category.choices or not is_missing(text):
                found[index] = category.number(text)
        except ValueError as error:
            raise sheet.error(row, name, str(error)) from None
    return found
