"""Ranking methods across problems."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from surrogate_core.analysis import paired
from surrogate_core.core.arrays import Array

ENDS = ("", "_low", "_high")
PAIR_COLUMNS = [
    *("first", "second", "cases", "ties", "statistic", "p", "p_holm", "better"),
    *(f"{name}{end}" for name in ("ratio", "difference", "p_beats") for end in ENDS),
    "cases_needed",
]


class Contrast(NamedTuple):
    """One method against another, on the same cases."""

    gaps: Array  # below 0 where the first is better, and 0 for a tie
    test: paired.Test
    log_ratio: paired.Estimate = paired.UNKNOWN  # of errors
    difference: paired.Estimate = paired.UNKNOWN  # of values, in the output's units
    is_independent: bool = True  # folds are not


Contrasts = Mapping[tuple[int, int], Contrast]  # by the two methods' positions


class Friedman(NamedTuple):
    """The outcome of Friedman's test that the methods differ at all."""

    statistic: float
    pvalue: float


@dataclass(frozen=True)
class Ranking:
    """The order of some methods, and the tests between them.

    Attributes
    ----------
    mean_ranks : Series
        Each method's mean rank, where 1 is the best.
    friedman : (statistic, pvalue) or None
        Friedman's test across problems. Within one problem it is None.
    pairs : DataFrame
        A row for each two methods. The manual's page on statistics gives its columns.

    Examples
    --------
    >>> ranking = rank_methods({"ours": range(1, 9), "theirs": range(11, 19)})
    >>> ranking.order, ranking.beaten_by("ours")
    (['ours', 'theirs'], ['theirs'])
    """

    mean_ranks: pd.Series
    friedman: Friedman | None
    pairs: pd.DataFrame

    @cached_property
    def order(self) -> list[Any]:
        """The methods from the best mean rank to the worst."""
        return self.mean_ranks.sort_values(kind="stable").index.tolist()

    def pair(self, first: Any, second: Any) -> pd.Series:
        """Return two methods' row of `pairs`, turned so that `first` is first."""
        a, b = self.pairs["first"], self.pairs["second"]
        row = self.pairs[((a == first) & (b == second)) | ((a == second) & (b == first))].iloc[0]
        if row["first"] == first:
            return row
        turned = {"first": first, "second": second}
        for one, other in (("", ""), ("_low", "_high"), ("_high", "_low")):
            turned[f"ratio{one}"] = 1 / row[f"ratio{other}"]
            turned[f"difference{one}"] = -row[f"difference{other}"]
            turned[f"p_beats{one}"] = 1 - row[f"p_beats{other}"]
        return pd.Series(dict(row) | turned)

    def beaten_by(self, method: Any) -> list[Any]:
        """Return the methods that the tests put behind this one."""
        return [other for other in self.order if (method, other) in self._wins]

    @cached_property
    def _wins(self) -> set[tuple[Any, Any]]:
        """The pairs that the tests separate, each with its better method first."""
        columns = (self.pairs[name].tolist() for name in ("first", "second", "better"))
        return {
            (a, b) if better == a else (b, a)
            for a, b, better in zip(*columns, strict=True)
            if better in (a, b)
        }

    @property
    def winner(self) -> Any:
        """The method that the tests put ahead of every other, or None."""
        others = len(self.mean_ranks) - 1
        return next((m for m in self.order if others and len(self.beaten_by(m)) == others), None)

    def cliques(self) -> list[Sequence[Any]]:
        """Return the longest runs of the order in which no two methods are separated."""
        apart = set(map(frozenset, self._wins))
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
    """Rank methods across problems, by Friedman's test and Wilcoxon's with Holm's correction.

    Parameters
    ----------
    scores : DataFrame
        A row for each problem and a column for each method. NaN is a failure, and ranks last.
    higher_is_better : bool
        Whether the scores are to be maximised.
    logs : bool
        Whether the scores are log₁₀ of errors. The tests then do not depend on a problem's units.
    pool : int
        The number of methods that these were picked from by their scores, which the correction
        allows for.

    Examples
    --------
    >>> ranking = rank_methods({"ours": range(1, 9), "theirs": range(11, 19)})
    >>> ranking.winner, float(ranking.pair("ours", "theirs").p_holm)
    ('ours', 0.0078125)
    """
    scores = pd.DataFrame(scores).astype(float)
    if scores.empty or not scores.columns.is_unique:
        raise ValueError("Give at least one problem, and methods with different names.")
    losses = (-scores if higher_is_better else scores).fillna(np.inf).to_numpy()
    contrasts = {}
    with np.errstate(all="ignore"):
        logarithms = scores.to_numpy() if logs else np.log10(scores.to_numpy())
        for a, b in combinations(range(scores.shape[1]), 2):
            gaps = paired.differences(losses[:, a], losses[:, b])
            ratio = paired.median_gap(logarithms[:, a] - logarithms[:, b])
            contrasts[a, b] = Contrast(gaps, paired.signed_rank(gaps), ratio)
    return rank_across(contrasts, scores.columns.tolist(), len(scores), pool)


def rank_across(contrasts: Contrasts, methods: list[Any], problems: int, pool: int) -> Ranking:
    """Return the ranking whose cases are problems. No pair passes unless Friedman's test does."""
    ranks = case_ranks({pair: c.gaps for pair, c in contrasts.items()}, problems, len(methods))
    tests, friedman = family_size(max(pool, len(methods))), _friedman(ranks)
    pairs = corrected(list(pair_rows(contrasts, methods, tests)), tests)
    if len(methods) > 2 and friedman.pvalue >= paired.LEVEL:
        pairs["better"] = None
    return Ranking(pd.Series(ranks.mean(axis=0), methods, name="mean rank"), friedman, pairs)


def case_ranks(gaps: Mapping[tuple[int, int], Array], cases: int, methods: int) -> Array:
    """Return ranks (cases, methods): 1, plus one for each better method and a half for a tie.

    These are the usual mid-ranks, which sorting could not give: near ties are not transitive.
    """
    ranks = np.full((cases, methods), (methods + 1) / 2)
    for (a, b), each in gaps.items():
        ranks[:, a] += np.sign(each) / 2
        ranks[:, b] -= np.sign(each) / 2
    return ranks


def family_size(methods: int) -> int:
    return max(methods * (methods - 1) // 2, 1)


def pair_rows(contrasts: Contrasts, methods: list[Any], tests: int) -> Iterator[dict[str, Any]]:
    """Return the rows of `Ranking.pairs`, before the correction for a family of `tests`."""
    fewest = paired.fewest_cases(tests)
    for (a, b), (gaps, test, log_ratio, difference, is_independent) in contrasts.items():
        wins = paired.share_of_wins(gaps)
        effects = {
            "ratio": 10 ** np.clip(log_ratio, -300, 300),
            "difference": difference,
            "p_beats": wins if is_independent else paired.UNKNOWN._replace(value=wins.value),
        }
        yield {
            "first": methods[a],
            "second": methods[b],
            "cases": len(gaps),
            "ties": np.count_nonzero(gaps == 0),
            "statistic": test.statistic,
            "p": test.p,
            "better": methods[a if test.lead > 0 else b],
            "cases_needed": fewest if is_independent and len(gaps) < fewest else np.nan,
        } | {
            name + end: value
            for name, estimate in effects.items()
            for end, value in zip(ENDS, estimate, strict=True)
        }


def corrected(rows: list[dict[str, Any]], tests: int, *further: str) -> pd.DataFrame:
    """Return the table of pairs with Holm's correction, and with `better` only where that holds."""
    pairs = pd.DataFrame(rows, columns=[*further, *PAIR_COLUMNS])
    pairs["p_holm"] = paired.holm(pairs["p"].to_numpy(float), tests)
    pairs["better"] = pairs["better"].astype(object).where(pairs["p_holm"] < paired.LEVEL, None)
    return pairs


def _friedman(ranks: Array) -> Friedman:
    """Return Friedman's test with ties. SciPy's refuses two methods, and is NaN if all tie."""
    centred = ranks - (ranks.shape[1] + 1) / 2
    if not centred.any():
        return Friedman(0.0, 1.0)
    statistic = (ranks.shape[1] - 1) * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2)
    return Friedman(float(statistic), float(stats.chi2.sf(statistic, ranks.shape[1] - 1)))
