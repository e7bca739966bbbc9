"""Writes CSV files in which a spreadsheet cannot mistake text for a formula."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: Any) -> Any:
    """Return the cell, with an apostrophe before any text that a spreadsheet would run."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def write_csv(parts: Iterable["pd.DataFrame"], columns: list[str], path: Path) -> None:
    """Write the parts one under another, so that the whole table is never in memory."""
    import pandas as pd  # slow to import, and `predict` needs only `as_text`

    with path.open("w", encoding="utf-8", newline="") as stream:
        pd.DataFrame(columns=list(map(as_text, columns))).to_csv(stream, index=False)
        for part in parts:
            texts = {name: part[name].map(as_text) for name in part if part[name].dtype.kind == "O"}
            part = part.assign(**texts).reindex(columns=columns)
            part.to_csv(stream, index=False, header=False)
