"""Ranking methods across problems."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from surrogate_core.analysis import paired
from surrogate_core.arrays import Array

PAIR_COLUMNS = [
    *("first", "second", "cases", "ties", "statistic", "p", "p_holm", "better"),
    *(f"{name}{end}" for name in ("ratio", "p_beats") for end in ("", "_low", "_high")),
    "cases_needed",
]


class Friedman(NamedTuple):
    statistic: float
    pvalue: float


@dataclass(frozen=True)
class Ranking:
    """`pairs` has a row for each two methods; docs/statistics.md gives its columns."""

    mean_ranks: pd.Series
    friedman: Friedman | None  # None within one problem
    pairs: pd.DataFrame

    @property
    def order(self) -> list[Any]:
        return self.mean_ranks.sort_values(kind="stable").index.tolist()

    def pair(self, first: Any, second: Any) -> pd.Series:
        """Their row, turned so that `first` is first."""
        a, b = self.pairs["first"], self.pairs["second"]
        row = self.pairs[((a == first) & (b == second)) | ((a == second) & (b == first))].iloc[0]
        if row["first"] == first:
            return row
        turned = {"first": first, "second": second}
        for one, other in (("", ""), ("_low", "_high"), ("_high", "_low")):
            turned[f"ratio{one}"] = 1 / row[f"ratio{other}"]
            turned[f"p_beats{one}"] = 1 - row[f"p_beats{other}"]
        return pd.Series(dict(row) | turned)

    def beaten_by(self, method: Any) -> list[Any]:
        won = self.pairs[self.pairs["better"] == method]
        return [
            other
            for other in self.order
            if other != method and other in won[["first", "second"]].to_numpy()
        ]

    @property
    def winner(self) -> Any:
        """The method that the tests put ahead of every other, or None."""
        others = len(self.mean_ranks) - 1
        return next((m for m in self.order if others and len(self.beaten_by(m)) == others), None)

    def cliques(self) -> list[Sequence[Any]]:
        """The longest runs of the order in which no two methods are separated."""
        decided = self.pairs.dropna(subset="better")
        apart = set(map(frozenset, decided[["first", "second"]].to_numpy()))
        order, found, reached = self.order, list[Sequence[Any]](), 0
        for start in range(len(order)):
            end = start + 1
            while end < len(order) and not any({m, order[end]} in apart for m in order[start:end]):
                end += 1
            if end > max(reached, start + 1):
                found.append(order[start:end])
            reached = max(reached, end)
        return found


def rank_methods(
    scores: pd.DataFrame, higher_is_better: bool = False, *, logs: bool = False, pool: int = 0
) -> Ranking:
    """Mean ranks, Friedman's test, and Wilcoxon's for each pair with Holm's correction.

    Parameters
    ----------
    scores : a row for each problem and a column for each method. NaN is a failure, and ranks last.
    logs : the scores are log₁₀ of errors. The tests then do not depend on a problem's units.
    pool : how many methods these were picked from by their scores, which the correction allows for.
    """
    scores = pd.DataFrame(scores).astype(float)
    if scores.empty or not scores.columns.is_unique:
        raise ValueError("Give at least one problem, and methods with different names.")
    losses = (-scores if higher_is_better else scores).fillna(np.inf).to_numpy()
    ranks, methods = stats.rankdata(losses, axis=1), scores.columns.tolist()
    with np.errstate(all="ignore"):
        logarithms = scores.to_numpy() if logs else np.log10(scores.to_numpy())
    friedman, tests = _friedman(ranks), family_size(max(pool, len(methods)))

    rows = []
    for a, b in combinations(range(len(methods)), 2):
        gaps = paired.differences(losses[:, a], losses[:, b])
        both = np.isfinite(logarithms[:, [a, b]]).all(axis=1)
        ratio = paired.mean_with_interval(logarithms[both, a] - logarithms[both, b])
        test = paired.signed_rank(gaps)
        needed = paired.cases_needed(gaps, test.lead, tests)
        rows.append(pair_row(methods[a], methods[b], gaps, test, ratio, needed))
    pairs = corrected(rows, tests)
    if len(methods) > 2 and friedman.pvalue >= paired.LEVEL:
        pairs["better"] = None
    return Ranking(pd.Series(ranks.mean(axis=0), scores.columns, name="mean rank"), friedman, pairs)


def family_size(methods: int) -> int:
    return max(methods * (methods - 1) // 2, 1)


def pair_row(
    first: Any, second: Any, gaps: Array, test: paired.Test, ratio: paired.Estimate, needed: float
) -> dict[str, Any]:
    return paired.effects(gaps, ratio) | {
        "first": first,
        "second": second,
        "cases": len(gaps),
        "ties": np.count_nonzero(gaps == 0),
        "statistic": test.statistic,
        "p": test.p,
        "better": first if test.lead > 0 else second,
        "cases_needed": needed,
    }


def corrected(rows: list[dict[str, Any]], tests: int, *further: str) -> pd.DataFrame:
    """With Holm's correction, and `better` only where it holds."""
    pairs = pd.DataFrame(rows, columns=[*further, *PAIR_COLUMNS])
    pairs["p_holm"] = paired.holm(pairs["p"].to_numpy(float), tests)
    pairs["better"] = pairs["better"].astype(object).where(pairs["p_holm"] < paired.LEVEL, None)
    return pairs


def _friedman(ranks: Array) -> Friedman:
    """Corrected for ties, as SciPy's is. That refuses two methods, and gives NaN for all ties."""
    centred = ranks - (ranks.shape[1] + 1) / 2
    if not centred.any():
        return Friedman(0.0, 1.0)
    statistic = (ranks.shape[1] - 1) * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2)
    return Friedman(float(statistic), float(stats.chi2.sf(statistic, ranks.shape[1] - 1)))
