"""Tests and effect sizes for two methods that met the same cases."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from surrogate_core.arrays import Array

LEVEL = 0.05
POWER = 0.8  # that an estimate of the cases needed aims at
RESAMPLES = 2000
LEAST_FOR_INTERVAL, MOST_FOR_BOOTSTRAP = 5, 500  # cases; with more, a mean is as good as normal
EXACT_UP_TO = 13  # cases; SciPy enumerates these too, but slowly


class Test(NamedTuple):
    statistic: float
    p: float
    lead: float  # in standard errors; above 0 if the first method's scores are lower


class Estimate(NamedTuple):
    value: float
    low: float  # of the 95% interval
    high: float


def differences(first: Array, second: Array) -> Array:
    """Two failures, which score inf, are a tie."""
    return np.subtract(first, second, out=np.zeros(len(first)), where=first != second)


def signed_rank(gaps: Array) -> Test:
    """Wilcoxon's two-sided test. Zeros are ranked and shared out, as in Demšar (2006)."""
    ranks, signs = stats.rankdata(np.abs(gaps)), np.sign(gaps)
    balance, counted = float(ranks @ signs), ranks[signs != 0]
    statistic = (ranks.sum() - abs(balance)) / 2
    if not len(counted):
        return Test(statistic, 1.0, 0.0)
    lead = -balance / float(np.linalg.norm(counted))
    if len(gaps) > EXACT_UP_TO:
        # Ranks in place of gaps, so that inf is only the largest.
        return Test(statistic, float(stats.wilcoxon(ranks * signs, zero_method="zsplit")[1]), lead)
    totals = np.zeros(1)
    for rank in counted:
        totals = np.concatenate([totals - rank, totals + rank])
    return Test(statistic, float(np.mean(np.abs(totals) >= abs(balance))), lead)


def corrected_t(gaps: Array, overlap: float) -> tuple[Test, Estimate]:
    """The t test of Nadeau and Bengio (2003), for splits of one table.

    `overlap` is the size of a test set over that of a training set.
    """
    mean, error = float(gaps.mean()), float(gaps.std(ddof=1)) * math.sqrt(1 / len(gaps) + overlap)
    t = mean / error if error else math.copysign(math.inf, mean) if mean else 0.0
    margin = stats.t.isf(LEVEL / 2, len(gaps) - 1) * error
    p = float(2 * stats.t.sf(abs(t), len(gaps) - 1))
    return Test(t, p, -t), Estimate(mean, mean - margin, mean + margin)


def holm(p: Array, tests: int = 0) -> Array:
    """Adjusted p-values. `tests` counts a larger family that these were picked from."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((max(tests, len(p)) - np.arange(len(p))) * p[order])
    return adjusted.clip(max=1)


def mean_with_interval(values: Array) -> Estimate:
    """By the percentile bootstrap."""
    mean = float(values.mean()) if len(values) else math.nan
    if len(values) < LEAST_FOR_INTERVAL:
        return Estimate(mean, math.nan, math.nan)
    if len(values) > MOST_FOR_BOOTSTRAP:
        margin = stats.norm.isf(LEVEL / 2) * stats.sem(values)
        return Estimate(mean, mean - margin, mean + margin)
    draws = np.random.default_rng(0).integers(len(values), size=(RESAMPLES, len(values)))
    return Estimate(mean, *np.quantile(values[draws].mean(axis=1), [LEVEL / 2, 1 - LEVEL / 2]))


def effects(gaps: Array, log_ratio: Estimate) -> dict[str, float]:
    """The first's error over the second's, and its chance of being the lower, ties as halves."""
    wins = mean_with_interval((1 - np.sign(gaps)) / 2)
    if wins.low == wins.high != 0.5:  # resampling a clean sweep shows no doubt; the binomial does
        sure = (LEVEL / 2) ** (1 / len(gaps))
        wins = Estimate(1.0, sure, 1.0) if wins.value else Estimate(0.0, 0.0, 1 - sure)
    names = [f"{name}{end}" for name in ("ratio", "p_beats") for end in ("", "_low", "_high")]
    return dict(zip(names, [*10 ** np.clip(log_ratio, -300, 300), *wins], strict=True))


def fewest_cases(tests: int) -> int:
    """With fewer, not even a clean sweep passes the signed-rank test and Holm's correction."""
    return math.floor(1 + math.log2(tests / LEVEL)) + 1


def cases_needed(gaps: Array, lead: float, tests: int) -> float:
    """About how many in all would separate the two, if the lead so far is real."""
    if len(gaps) and ((gaps < 0).all() or (gaps > 0).all()):
        return max(fewest_cases(tests), len(gaps) + 1)
    wanted = stats.norm.isf(LEVEL / tests / 2) + stats.norm.ppf(POWER)
    return max(math.ceil(len(gaps) * (wanted / lead) ** 2), len(gaps) + 1) if lead else math.inf


def splits_needed(gaps: Array, overlap: float, tests: int) -> float:
    """The fewest splits at which the same mean and spread would pass. There may be none."""
    splits = len(gaps) * np.arange(2, 200)
    errors = gaps.std(ddof=1) * np.sqrt(1 / splits + overlap)
    passes = abs(gaps.mean()) > stats.t.isf(LEVEL / tests / 2, splits - 1) * errors
    return float(splits[passes.argmax()]) if passes.any() else math.inf
