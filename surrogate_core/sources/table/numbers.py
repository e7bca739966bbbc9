"""Parses numbers in the many ways that people and programs write them."""

import re
from collections.abc import Iterable

_PLAIN = re.compile(
    r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[eEdD]([-+]?\d+))?|[-+]?(?:nan|inf|infinity)",
    re.ASCII | re.IGNORECASE,
)
# Fortran drops the letter to make room for an exponent of three digits.
_WITHOUT_LETTER = re.compile(r"([-+]?\d?\.\d{2,})([-+][1-3]\d\d)", re.ASCII)
# Spreadsheets (#NV in German), R, pandas and C on Windows each have their own spelling.
_MISSING = re.compile(r"|#?n/a|#nv|na|<na>|[-+]?nan(\(\w*\))?", re.IGNORECASE)
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_OTHER = {".": ",", ",": "."}
# Thousands set apart by the mark that is not the decimal one, or by spaces.
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}{_SPACES}])\d{{3}}(\1\d{{3}})*([{mark}]\d*)?")
    for mark, other in _OTHER.items()
}


def is_missing(text: str) -> bool:
    """Return whether a cell is empty, or says that there is no value."""
    return bool(_MISSING.fullmatch(text))


def plain_number(text: str) -> float | None:
    """Return the value of a number with a decimal point, or None for any other text.

    The exponent may follow an E, Fortran's D, or Fortran's bare sign as in `1.25-103`.
    """
    if (found := _PLAIN.fullmatch(text) or _WITHOUT_LETTER.fullmatch(text)) is None:
        return None
    return float(f"{found[1]}e{found[2]}" if found[2] else text)


def number(text: str, mark: str) -> float | None:
    """Return the value of a number that has the decimal mark `mark`, or None for any other text."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    return None if _OTHER[mark] in text else plain_number(text.replace(mark, "."))


def decimal_marks(text: str) -> set[str]:
    """Return the decimal marks under which the text is a number, so none if it is no number."""
    return {mark for mark in _OTHER if number(text, mark) is not None}


def is_ambiguous(text: str) -> bool:
    """Return whether the text is a different number under each decimal mark, as 1,234 is."""
    return ("." in text or "," in text) and len(decimal_marks(text)) == 2


def shows_grouping(texts: Iterable[str], mark: str) -> bool:
    """Return whether any of the texts can only be read as having a thousands separator."""
    return any(_OTHER[mark] in text and decimal_marks(text) == {mark} for text in texts)
