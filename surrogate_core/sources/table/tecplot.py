"""Reads Tecplot's ASCII files, which name the columns in VARIABLES and group the rows in zones."""

import re
from collections.abc import Sequence

from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.numbers import plain_number
from surrogate_core.sources.table.sheet import HEADER_WITHIN

_VARIABLES = re.compile(r"\s*variables\s*=", re.IGNORECASE)
_NAME = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,\\]+)""")
_RECORD = re.compile(r"\s*(zone\b|\w*auxdata\b|(?!variables)\w+\s*=)", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_NOT_POINTS = re.compile(
    r"\b(f|datapacking|zonetype)\s*=\s*(block|fe\w+)|\b(e|et|elements)\s*=\s*\w+", re.IGNORECASE
)


def as_columns(lines: Sequence[str], source: str) -> list[str] | None:
    """Return a Tecplot file as columns between spaces, line for line; or None for other files."""
    opening = (index for index, line in enumerate(lines[:HEADER_WITHIN]) if _VARIABLES.match(line))
    if (start := next(opening, None)) is None:
        return None
    record = [lines[start].partition("=")[2]]
    for line in lines[start + 1 :]:
        is_open = record[-1].rstrip()[-1:] in ("", ",", "\\")
        if _RECORD.match(line) or _starts_with_number(line):
            break
        if not (is_open or ('"' in record[-1] and line.lstrip().startswith('"'))):
            break
        record.append(line)
    end = start + len(record)
    body = ["" if _RECORD.match(line) else line.replace(",", " ") for line in lines[end:]]
    # Above an ordinary header, such a line is only a title.
    filled = (line for line in body if line.strip()[:1] not in ("", "#"))
    if not _starts_with_number(next(filled, "")):
        return None

    for row, line in enumerate(lines[end:], end + 1):
        # The rows of such zones can have the right width, and would pass for points.
        if _RECORD.match(line) and (found := _NOT_POINTS.search(_QUOTED.sub("", line))):
            raise InputError(
                f"{source}, row {row}: With {found[0]}, a zone does not hold one point in each "
                "row. Save it as an ordered zone with DATAPACKING=POINT."
            )
    names = ("".join(groups) for groups in _NAME.findall(" ".join(record)))
    header = " ".join(f'"{name}"' for name in names)
    return [*[""] * start, header, *[""] * (len(record) - 1), *body]


def _starts_with_number(line: str) -> bool:
    return any(plain_number(cell) is not None for cell in line.replace(",", " ").split()[:1])
