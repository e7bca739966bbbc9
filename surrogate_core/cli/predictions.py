"""Filling a table of new points with predictions."""

import csv
import io
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from surrogate_core.core.errors import InputError
from surrogate_core.core.space import Space
from surrogate_core.final_model.surrogate import Surrogate
from surrogate_core.report.spreadsheet import as_text
from surrogate_core.sources.table.artefacts import refuse_totals
from surrogate_core.sources.table.categories import indices
from surrogate_core.sources.table.columns import Columns
from surrogate_core.sources.table.files import read_sheet
from surrogate_core.sources.table.numbers import number
from surrogate_core.sources.table.sheet import Sheet

FARTHEST = 1e12  # from the data, in widths of its range; further out, models overflow


def _points(sheet: Sheet, space: Space, decimal: str | None) -> tuple[dict[str, Any], Columns]:
    """Return a sheet's checked inputs by name, and the reader of its numbers."""
    types = space.type_of
    columns = Columns(sheet, [name for name in types if not types[name].choices], decimal)
    points = {n: indices(sheet, n, t) if t.choices else columns.values(n) for n, t in types.items()}
    x = np.column_stack(list(points.values()))
    refuse_totals(sheet, x[:, ~space.is_category], has_outputs=False)
    for (name, values), unit in zip(points.items(), space.to_unit_cube(x).T, strict=True):
        sheet.require_filled(name, (~np.isnan(values)).tolist())
        for row in compress(sheet.rows, types[name].log & (values <= 0)):
            raise sheet.error(row, name, "This input is on a log scale, so it must be above 0.")
        for row in compress(sheet.rows, np.abs(unit) > FARTHEST):
            raise sheet.error(row, name, "This is too far outside the data to predict for.")
    return points | {n: sheet.texts(n) for n, kind in types.items() if kind.choices}, columns


def filled_table(path: Path, models: Sequence[Surrogate], decimal: str | None) -> str:
    """Return the table with each model's columns, in its own separator and decimal mark."""
    inputs = models[0].inputs
    sheet = read_sheet(path, inputs)
    if not sheet.rows:
        raise InputError(f"{sheet.name}: There are no rows under the header.")
    points, columns = _points(sheet, models[0].space, decimal)

    def written(values: Sequence[float]) -> list[str]:
        return [f"{value:.10g}".replace(".", columns.decimal) for value in values]

    added = {}
    for model in models:
        try:
            values, deviations = model.predict(points, return_std=True)
        except InputError:
            raise
        except Exception as error:  # a plug-in may raise anything
            raise InputError(
                f"{sheet.name}: '{model.label}' cannot predict here. {error}"
            ) from None
        added[f"{model.output}_predicted"] = written(values)
        added[f"{model.output}_std"] = written(deviations)
    is_outside = np.any([model.is_outside(points) for model in models], axis=0)
    added["outside_data"] = ["true" if each else "false" for each in is_outside]
    # An earlier prediction's columns are replaced.
    kept = [index for index, name in enumerate(sheet.header) if name not in added]

    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=(sheet.separator or ",").replace(" ", "\t"), lineterminator="\n"
    )
    writer.writerow(map(as_text, [*(sheet.header[index] for index in kept), *added]))
    for cells, *new in zip(sheet.rows.values(), *added.values(), strict=True):
        old = (cells[index] if index < len(cells) else "" for index in kept)
        writer.writerow(
            [*(as_text(c) if number(c, columns.decimal) is None else c for c in old), *new]
        )
    return text.getvalue()
