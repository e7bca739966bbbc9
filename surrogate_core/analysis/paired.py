"""Tests and effect sizes for two methods that met the same cases."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from surrogate_core.core.arrays import Array

LEVEL = 0.05
LEAST_FOR_INTERVAL = 6  # cases; the whole range of five holds their median only 94% of the time
EXACT_UP_TO = 100  # cases that differ
# Further splits of one table add no rows. With all the degrees of freedom that they seem to bring,
# the corrected t interval covers too little; benchmarks/intervals.py measures both.
MOST_DEGREES_OF_FREEDOM = 9


class Test(NamedTuple):
    """The outcome of a two-sided test between two methods."""

    statistic: float
    p: float
    lead: float  # in standard errors; above 0 if the first method's scores are lower


class Estimate(NamedTuple):
    """An effect size with its 95% interval."""

    value: float
    low: float  # of the 95% interval
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def differences(first: Array, second: Array) -> Array:
    """Return the first scores less the second. Two failures, which score inf, are a tie."""
    return np.subtract(first, second, out=np.zeros(len(first)), where=first != second)


def mean_gaps(gaps: Array, groups: NDArray[np.intp]) -> Array:
    """Return the mean difference in each group, for groups that are numbered from 0.

    Where only some of a group's differences are failures, each counts as the largest finite one.
    """
    largest = np.abs(gaps[np.isfinite(gaps)]).max(initial=1.0)
    sizes = np.bincount(groups)
    means = np.bincount(groups, gaps.clip(-largest, largest)) / sizes
    is_failure = np.abs(np.bincount(groups, np.sign(gaps) * np.isinf(gaps))) == sizes
    return np.where(is_failure, np.copysign(np.inf, means), means)


def signed_rank(gaps: Array) -> Test:
    """Return Wilcoxon's two-sided test, on the cases that differ.

    A tie says nothing about which method is better. Ranking ties too, as Demšar (2006) does, lets
    many of them hide a clean sweep of the rest.
    """
    gaps = gaps[gaps != 0]
    if not len(gaps):
        return Test(0.0, 1.0, 0.0)
    ranks = stats.rankdata(np.abs(gaps))
    statistic = float(min(ranks[gaps > 0].sum(), ranks[gaps < 0].sum()))
    deviation = float(np.linalg.norm(ranks)) / 2
    # Shared ranks end in a half. In units of `step`, every possible sum is a whole number.
    step = np.gcd.reduce((2 * ranks).astype(int)) / 2
    if len(gaps) > EXACT_UP_TO:
        tail = special.ndtr((statistic + step / 2 - ranks.sum() / 2) / deviation)
    else:
        tail = _chance_of_sum_up_to(round(statistic / step), (ranks / step).astype(int).tolist())
    lead = -float(ranks @ np.sign(gaps)) / 2 / deviation
    return Test(statistic, min(2 * float(tail), 1.0), lead)


def _chance_of_sum_up_to(limit: int, weights: list[int]) -> float:
    """Return the chance that a sum is at most `limit`, if a fair coin decides on each term."""
    chances = np.zeros(limit + 1)
    chances[0] = 1.0
    for weight in weights:
        chances[weight:] += chances[:-weight].copy()
        chances /= 2
    return float(chances.sum())


def corrected_t(
    gaps: Array, overlap: float, most_freedom: float = MOST_DEGREES_OF_FREEDOM
) -> tuple[Test, Estimate]:
    """Return the t test of Nadeau and Bengio (2003) for splits of one table, and its mean.

    `overlap` is the size of a test set over that of a training set.
    """
    mean, error = float(gaps.mean()), float(gaps.std(ddof=1)) * math.sqrt(1 / len(gaps) + overlap)
    t = mean / error if error else math.copysign(math.inf, mean) if mean else 0.0
    freedom = min(len(gaps) - 1, most_freedom)
    margin = float(special.stdtrit(freedom, 1 - LEVEL / 2)) * error
    p = float(2 * special.stdtr(freedom, -abs(t)))
    return Test(t, p, -t), Estimate(mean, mean - margin, mean + margin)


def holm(p: Array, tests: int = 0) -> Array:
    """Return Holm's adjusted p-values. `tests` counts a larger family that they came from."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((max(tests, len(p)) - np.arange(len(p))) * p[order])
    return adjusted.clip(max=1)


def median_gap(gaps: Array) -> Estimate:
    """Return the median of the differences that are neither ties nor failures.

    Its interval runs between two of the sorted differences, and so holds for any distribution.
    Intervals for a mean do not: solvers' scores are too skewed.
    """
    gaps = np.sort(gaps[np.isfinite(gaps) & (gaps != 0)])
    if len(gaps) < LEAST_FOR_INTERVAL:
        return UNKNOWN._replace(value=float(np.median(gaps))) if len(gaps) else UNKNOWN
    outside = _left_outside(len(gaps))
    return Estimate(float(np.median(gaps)), gaps[outside], gaps[-1 - outside])


@cache
def _left_outside(cases: int) -> int:
    """Return how many sorted cases may lie beyond each end of an interval for their median."""
    return int(stats.binom.ppf(LEVEL / 2, cases, 0.5)) - 1


def share_of_wins(gaps: Array) -> Estimate:
    """Return the share of cases with a lower first score, and its Clopper–Pearson interval.

    A tie counts as half a win.
    """
    wins = float(np.sum(1 - np.sign(gaps))) / 2
    losses = len(gaps) - wins
    if len(gaps) < LEAST_FOR_INTERVAL:
        return UNKNOWN._replace(value=wins / len(gaps))
    low = special.betaincinv(wins, losses + 1, LEVEL / 2) if wins else 0.0
    high = special.betaincinv(wins + 1, losses, 1 - LEVEL / 2) if losses else 1.0
    return Estimate(wins / len(gaps), float(low), float(high))


def fewest_cases(tests: int) -> int:
    """Return the fewest cases in which a clean sweep passes, after Holm's correction."""
    return math.floor(1 + math.log2(tests / LEVEL)) + 1
