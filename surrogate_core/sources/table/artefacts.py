"""Finds numbers in a table that would pass for results, but are failure codes or totals.

A failure code is a number, such as -9999, that a program writes where a run gave no output. Totals
are the sums or means that a spreadsheet has under its rows.
"""

import re
from collections.abc import Sequence

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError
from surrogate_core.sources.table.sheet import Sheet

CODE_FACTOR = 100  # a code dwarfs the other outputs if it is this many times their size
NEIGHBOURS = 10  # a negative code is compared with the spread of so many of the lowest outputs
HUGE = 1e20  # from here on, codes such as the largest float need not be round
_NINES = re.compile(r"-99|-?9\.?9\.?9[9.]*(e\+\d+)?|-999\.25")

FOOTER_ROWS = 5
LEAST_ROWS_ABOVE = 3
_MEANS = {"mean", "average", "avg", "mittelwert", "moyenne", "media"}
_SUMS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "somme", "suma", "totale"}


def refuse_failure_code(
    sheet: Sheet, output: str, x: Array, y: Array, real_values: Sequence[float]
) -> None:
    """Raise an `InputError` for an output that may be a failure code; only the user can tell."""
    is_open = ~np.isnan(y) & ~np.isin(y, real_values)
    if (code := suspected_code(x[is_open], y[is_open])) is None:
        return
    others, found = y[is_open & (y != code)], np.array(list(sheet.rows))[y == code]
    shown = repr(code).removesuffix(".0")  # in full, so that the key matches it exactly
    raise sheet.error(
        int(found[0]),
        output,
        f"{shown} is in {len(found):,} row{'s' * (len(found) > 1)}, far from the other values "
        f"({others.min():g} to {others.max():g}). If it marks a failed run, add it to the "
        f"problem as failure_codes: [{shown}]. If it is a result, add real_values: [{shown}].",
    )


def suspected_code(x: Array, y: Array) -> float | None:
    """Return an output that looks like a failure code and lies far from all the others, or None.

    `x` (n, inputs) and `y` (n,) hold no NaN. Zeros, floors and caps are repeated too. They differ
    from codes in that the other outputs come close to them, or in that no one picks such a code.
    """
    # Replicates of one run repeat its output whatever that is, so they count once.
    values, counts = np.unique(
        np.unique(np.column_stack([x, y]), axis=0)[:, -1], return_counts=True
    )
    if len(values) < 3:
        return None
    # A code at one end must not hide a code at the other.
    is_ordinary = np.ones(len(values), bool)
    is_ordinary[[0, -1]] = [not (_is_nines(v) or abs(v) >= HUGE) for v in values[[0, -1]]]
    for end in (0, -1):
        others = values[is_ordinary & (values != values[end])]
        if len(others) > 1 and _is_code(float(values[end]), bool(counts[end] > 1), others):
            return float(values[end])
    return None


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{value:.12g}"))


def _is_code(value: float, is_repeated: bool, others: Array) -> bool:
    """Return whether the lowest or highest output is a code, given the sorted distinct `others`."""
    low, high = float(others[0]), float(others[-1])
    gap = max(low - value, value - high)
    is_far = gap > high - low
    dwarfs = abs(value) / CODE_FACTOR > max(abs(low), abs(high))
    if not is_repeated:
        return dwarfs and _is_nines(value)
    if dwarfs:
        # The peak of an output over many decades can be repeated too, but is not round.
        is_round = value.is_integer() and float(f"{value:.5g}") == value
        if is_round or abs(value) >= HUGE:
            return True
    if value < 0 <= low and (value.is_integer() or _is_nines(value)):
        # Under a positive output of wide range, only the lowest values show that -1 stands apart.
        return is_far or (len(others) >= NEIGHBOURS and gap > others[NEIGHBOURS - 1] - low)
    return is_far and (value == -1 or _is_nines(value))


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
