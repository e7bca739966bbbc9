"""CSV in which text stays text."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe stops it."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def write_csv(parts: Iterable[pd.DataFrame], columns: list[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        pd.DataFrame(columns=list(map(as_text, columns))).to_csv(stream, index=False)
        for part in parts:
            texts = {name: part[name].map(as_text) for name in part if part[name].dtype.kind == "O"}
            part = part.assign(**texts).reindex(columns=columns)
            part.to_csv(stream, index=False, header=False)
