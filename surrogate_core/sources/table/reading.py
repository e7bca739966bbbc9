"""Reading a study's table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.columns import Columns
from surrogate_core.sources.table.failure_codes import suspected_code
from surrogate_core.sources.table.files import read_sheet
from surrogate_core.sources.table.numbers import number
from surrogate_core.sources.table.table import Table, clusters_of
from surrogate_core.sources.table.totals import refuse_totals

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
) -> list[Table]:
    """Return one table for each output. The arguments are the keys in docs/tables.md."""
    cells = read_sheet(path, [*inputs, *outputs, *groups], sheet)
    places = [cells.column(name) for name in (*inputs, *outputs)]
    if len(set(places)) < len(places):
        twice = cells.header[max(places, key=places.count)]
        raise InputError(f"{cells.name}: The column {twice!r} is used twice, as input or output.")
    columns = Columns(cells, [*inputs, *outputs], decimal)
    values = {name: columns.values(name) for name in (*inputs, *outputs)}
    as_saved = np.column_stack(list(values.values()))  # a spreadsheet's sums include the codes
    for name in outputs:
        values[name][np.isin(values[name], failure_codes)] = np.nan
    is_unused = np.isnan([values[name] for name in outputs]).all(axis=0)
    for name in inputs:
        columns.require(name, (is_unused | ~np.isnan(values[name])).tolist())
    refuse_totals(cells, as_saved, has_outputs=True)
    labels = [columns.texts(name) for name in groups]
    for name, texts in zip(groups, labels, strict=True):
        columns.require(name, (is_unused | (np.array(texts) != "")).tolist())

    def group(texts: Sequence[str]) -> tuple[object, ...]:
        """1 and 1.0 are one group, and so are 'Hull A' and 'hull a'."""
        found = ((number(text, columns.decimal), text) for text in texts)
        return tuple(text.casefold() if value is None else repr(value) for value, text in found)

    tables, x = [], np.column_stack([values[name] for name in inputs]) + 0.0
    rows = np.array(list(cells.rows))
    for output in outputs:
        _refuse_failure_code(columns, rows, output, x, values[output], real_values)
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
        tables.append(
            Table(tuple(inputs), output, x[kept], y, clusters, path.name, len(x) - len(y))
        )
    return tables


def _refuse_failure_code(
    columns: Columns, rows: Array, output: str, x: Array, y: Array, real_values: Sequence[float]
) -> None:
    """Raise an `InputError` for an output that may be a failure code; only the user can tell."""
    is_open = ~np.isnan(y) & ~np.isin(y, real_values)
    if (code := suspected_code(x[is_open], y[is_open])) is None:
        return
    others, found = y[is_open & (y != code)], rows[y == code]
    shown = repr(code).removesuffix(".0")  # in full, so that the key matches it exactly
    raise columns.error(
        int(found[0]),
        output,
        f"{shown} is in {len(found):,} row{'s' * (len(found) > 1)}, far from the other values "
        f"({others.min():g} to {others.max():g}). If it marks a failed run, add it to the "
        f"problem as failure_codes: [{shown}]. If it is a result, add real_values: [{shown}].",
    )
