"""Numbers as people and programs write them."""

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
    """With a decimal point, and an exponent in E, in Fortran's D, or in Fortran's bare sign."""
    if (found := _PLAIN.fullmatch(text) or _WITHOUT_LETTER.fullmatch(text)) is None:
        return None
    return float(f"{found[1]}e{found[2]}" if found[2] else text)


def number(text: str, mark: str) -> float | None:
    """Given the decimal mark."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    return None if _OTHER[mark] in text else plain_number(text.replace(mark, "."))


def readings(text: str) -> set[str]:
    """The decimal marks under which it is a number."""
    return {mark for mark in _OTHER if number(text, mark) is not None}


def is_ambiguous(text: str) -> bool:
    """Such as 1,234, which is a number either way, but not the same one."""
    return ("." in text or "," in text) and len(readings(text)) == 2


def shows_grouping(texts: Iterable[str], mark: str) -> bool:
    """Whether any of them can only be read with its thousands set apart."""
    return any(_OTHER[mark] in text and readings(text) == {mark} for text in texts)
