"""A spreadsheet's row of sums or means would pass for a run, so it is refused."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.sheet import Sheet

FOOTER_ROWS = 5
LEAST_ROWS_ABOVE = 3
_MEANS = {"mean", "average", "avg", "mittelwert", "moyenne", "media"}
_SUMS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "somme", "suma", "totale"}


def refuse_totals(sheet: Sheet, numbers: Array, *, has_outputs: bool) -> None:
    """Raise an `InputError` if one of the last rows holds the sums or means of those above.

    `numbers` (rows, columns) holds the columns in use. A design's centre point can equal the
    means, so those count only with their label. So do sums of inputs alone: the last corner of
    the unit square is the sum of the other three.
    """
    rows = list(sheet.rows.items())
    for index in range(max(len(rows) - FOOTER_ROWS, 2), len(rows)):
        (row, texts), sums = rows[index], np.nansum(numbers[:index], axis=0)
        labels = {text.casefold().rstrip(":") for text in texts}
        has_enough = index >= LEAST_ROWS_ABOVE
        if labels & _MEANS and has_enough:
            counts = np.isfinite(numbers[:index]).sum(axis=0).clip(min=1)
            what, expected, tolerance = "means", sums / counts, 0.05
        # In a design that is symmetric about 0, the centre point equals the sums as well.
        elif labels & _SUMS or (has_outputs and has_enough and sums.all()):
            what, expected, tolerance = "sums", sums, 1e-3
        else:
            continue
        # Under its label, a row of totals may leave some columns empty.
        is_compared = ~np.isnan(numbers[index]) | (not labels & (_MEANS | _SUMS))
        is_close = np.isclose(numbers[index], expected, tolerance, 0)
        if is_compared.any() and is_close[is_compared].all():
            raise InputError(
                f"{sheet.name}, row {row}: This holds the {what} of the rows above. Remove it."
            )
