"""Reading a study's table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.errors import InputError
from surrogate_core.tables.columns import Columns
from surrogate_core.tables.numbers import number
from surrogate_core.tables.sheet import Sheet, read_sheet
from surrogate_core.tables.table import Table, clusters_of

LEAST_CLUSTERS = 3  # one to test on, one to pick a setting by, and one to fit
FOOTER_ROWS = 5
_MEANS = {"mean", "average", "avg", "mittelwert", "moyenne", "media"}


def read_tables(
    path: Path,
    inputs: Sequence[str],
    outputs: Sequence[str],
    groups: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
) -> list[Table]:
    """One for each output."""
    cells = read_sheet(path, [*inputs, *outputs, *groups], sheet)
    places = [cells.column(name) for name in (*inputs, *outputs)]
    if len(set(places)) < len(places):
        twice = cells.header[max(places, key=places.count)]
        raise InputError(f"{cells.name}: The column {twice!r} is used twice, as input or output.")
    columns = Columns(cells, [*inputs, *outputs], decimal)
    values = {name: columns.values(name) for name in (*inputs, *outputs)}
    is_unused = np.isnan([values[name] for name in outputs]).all(axis=0)
    for name in inputs:
        columns.require(name, (is_unused | ~np.isnan(values[name])).tolist())
    _refuse_totals(cells, np.column_stack(list(values.values())))
    labels = [columns.texts(name) for name in groups]
    for name, texts in zip(groups, labels, strict=True):
        columns.require(name, (is_unused | (np.array(texts) != "")).tolist())

    def group(texts: Sequence[str]) -> tuple[object, ...]:
        """1 and 1.0 are one group, and so are 'Hull A' and 'hull a'."""
        found = ((number(text, columns.decimal), text) for text in texts)
        return tuple(text.casefold() if value is None else repr(value) for value, text in found)

    tables, x = [], np.column_stack([values[name] for name in inputs]) + 0.0
    for output in outputs:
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


def _refuse_totals(cells: Sheet, numbers: Array) -> None:
    """A spreadsheet's row of sums or means would pass for a run.

    A design's centre point can equal the means too, so those count only with their label.
    """
    rows = list(cells.rows.items())
    for index in range(max(len(rows) - FOOTER_ROWS, LEAST_CLUSTERS), len(rows)):
        (row, texts), sums = rows[index], np.nansum(numbers[:index], axis=0)
        is_labelled = any(text.casefold().rstrip(":") in _MEANS for text in texts)
        means = sums / np.isfinite(numbers[:index]).sum(axis=0).clip(min=1)
        expected, tolerance = (means, 0.05) if is_labelled else (sums, 1e-3)
        # In a design that is symmetric about 0, the centre point equals the sums as well.
        if np.allclose(numbers[index], expected, tolerance, 0) and (is_labelled or sums.all()):
            what = "means" if is_labelled else "sums"
            raise InputError(
                f"{cells.name}, row {row}: This holds the {what} of the rows above. Remove it."
            )
