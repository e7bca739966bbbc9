"""Counts, lists and numbers, as sentences and tables write them."""

import math
from collections.abc import Sequence

MOST_NAMED = 5

BEST_FOUND = (
    "Where a suite gives no minimum, the gap is measured to the lowest value that any run found."
)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = MOST_NAMED) -> str:
    names = [*names[: most - 1], f"{len(names) - most + 1} others"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def rounded(ratio: float) -> str:
    """Return a ratio to two digits, or to three where two would hide which side of 1 it is."""
    return f"{float(f'{ratio:.{3 if 0.95 < ratio < 1.2 else 2}g}'):g}"


def three_digits(value: float) -> str:
    """Return a measurement, where inf stands for a failure and NaN for one that is pending."""
    if not math.isfinite(value):
        return "pending" if math.isnan(value) else "failed"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def percentage(share: float) -> str:
    """Return a share in whole percent, in which 0% means none and 100% means all."""
    return "> 99%" if 0.99 < share < 1 else "< 1%" if 0 < share < 0.01 else f"{share:.0%}"
