"""A failure code is a number, such as -9999, that a program writes where a run gave no output."""

import re

import numpy as np

from surrogate_core.core.arrays import Array

DWARFING = 100  # times the size of every other output
NEIGHBOURS = 10
HUGE = 1e20  # from here on, codes such as the largest float need not be round
_NINES = re.compile(r"-99|-?9\.?9\.?9[9.]*(e\+\d+)?|-999\.25")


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
    """Judge the lowest or highest output by the `others`, which are distinct and sorted."""
    low, high = float(others[0]), float(others[-1])
    gap = max(low - value, value - high)
    is_far = gap > high - low
    dwarfs = abs(value) / DWARFING > max(abs(low), abs(high))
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
