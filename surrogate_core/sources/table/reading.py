"""Reads a user's table into one checked `Table` for each of its outputs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surrogate_core.core.errors import InputError
from surrogate_core.core.inputs import REAL
from surrogate_core.sources.table.artefacts import refuse_failure_code, refuse_totals
from surrogate_core.sources.table.categories import category_of, holds_words, indices
from surrogate_core.sources.table.columns import Columns
from surrogate_core.sources.table.files import read_sheet
from surrogate_core.sources.table.numbers import number
from surrogate_core.sources.table.table import Table, clusters_of

LEAST_CLUSTERS = 3  # one to test on, one to pick a setting by, and one to fit


def read_tables(
    path: Path,
    inputs: Sequence[str],
    outputs: Sequence[str],
    groups: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    failure_codes: Sequence[float] = (),
    real_values: Sequence[float] = (),
    categories: Sequence[str] = (),
) -> list[Table]:
    """Return one table for each output. The arguments are the keys in docs/tables.md."""
    cells = read_sheet(path, [*inputs, *outputs, *groups], sheet)
    places = [cells.column(name) for name in (*inputs, *outputs)]
    if len(set(places)) < len(places):
        twice = cells.header[max(places, key=places.count)]
        raise InputError(f"{cells.name}: The column {twice!r} is used twice, as input or output.")
    cells.require_even_rows()
    words = [name for name in inputs if name in categories or holds_words(cells, name)]
    columns = Columns(cells, numeric := [n for n in (*inputs, *outputs) if n not in words], decimal)
    values = {name: columns.values(name) for name in numeric}
    as_saved = np.column_stack(list(values.values()))  # a spreadsheet's sums include the codes
    types = {name: category_of(cells, name) for name in words}
    values |= {name: indices(cells, name, kind) for name, kind in types.items()}
    for name in outputs:
        values[name][np.isin(values[name], failure_codes)] = np.nan
    is_unused = np.isnan([values[name] for name in outputs]).all(axis=0)
    for name in inputs:
        cells.require_filled(name, (is_unused | ~np.isnan(values[name])).tolist())
    refuse_totals(cells, as_saved, has_outputs=True)
    labels = [cells.texts(name) for name in groups]
    for name, texts in zip(groups, labels, strict=True):
        cells.require_filled(name, (is_unused | (np.array(texts) != "")).tolist())

    def group(texts: Sequence[str]) -> tuple[object, ...]:
        """Return a row's group, such that 1 equals 1.0 and 'Hull A' equals 'hull a'."""
        found = ((number(text, columns.decimal), text) for text in texts)
        return tuple(text.casefold() if value is None else repr(value) for value, text in found)

    tables, x = [], np.column_stack([values[name] for name in inputs]) + 0.0
    for output in outputs:
        refuse_failure_code(cells, output, x, values[output], real_values)
        kept = np.flatnonzero(~np.isnan(values[output]))
        y, marks = values[output][kept], [group([each[row] for each in labels]) for row in kept]
        clusters = clusters_of(x[kept], marks if groups else None) if len(kept) else y
        if (count := len(set(clusters))) < LEAST_CLUSTERS:
            raise InputError(
                f"{cells.name}, column {output!r}: Cross-validation needs values for at least "
                f"{LEAST_CLUSTERS} different {'groups' if groups else 'inputs'}; there are {count}."
            )
        if y.min() == y.max():
            raise InputError(f"{cells.name}, column {output!r}: Every value is {y[0]:g}.")
        typed = tuple(types.get(name, REAL) for name in inputs) if types else ()
        origin = path.name, len(x) - len(y)
        tables.append(Table(tuple(inputs), output, x[kept], y, clusters, *origin, typed))
    return tables
