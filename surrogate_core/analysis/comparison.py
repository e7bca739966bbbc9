"""All the tests on one experiment."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import rankdata

from surrogate_core.analysis import paired
from surrogate_core.analysis.contenders import at_largest_size, leading_contenders, problem_facts
from surrogate_core.analysis.ranking import Ranking, corrected, family_size, pair_row, rank_methods
from surrogate_core.analysis.scores import quantile
from surrogate_core.arrays import Array

MOST_CONTENDERS = 24  # if sweeps of solvers make more, each solver's best are compared
DIGITS = 4  # of a log score: errors within about 0.02% tie, however reliably one is lower
SEEDS_OVER_FOLDS = 8  # from so many independent designs on, their folds are not needed


class Cases(NamedTuple):
    """What one problem's tests work on."""

    scores: Array  # (cases, methods)
    varies: Array  # (methods,): whether another seed gives another run
    overlap: float  # test rows over training rows, where the cases are folds; otherwise 0
    per_seed: int


@dataclass(frozen=True)
class Comparison:
    """At the largest training size. A seed counts once every method has finished it."""

    experiment: xr.DataTree

    @cached_property
    def _summary(self) -> xr.Dataset:
        return at_largest_size(self.experiment.children["summary"].to_dataset()).load()

    @cached_property
    def contenders(self) -> dict[str, xr.Dataset]:
        """Those that are shown, by label."""
        each = max(MOST_CONTENDERS // len(self.experiment.attrs["methods"]), 1)
        everyone = self._summary.sizes["label"] <= MOST_CONTENDERS
        return leading_contenders(self.experiment, MOST_CONTENDERS if everyone else each)

    @property
    def left_out(self) -> int:
        return self._summary.sizes["label"] - len(self.contenders)

    @cached_property
    def shown(self) -> xr.Dataset:
        positions = np.flatnonzero(np.isin(self._summary.label.values, list(self.contenders)))
        return self._summary.isel(label=positions)

    @cached_property
    def _finished(self) -> xr.Dataset:
        begun = self.shown.isel(label=self.shown.score.notnull().any(["problem", "seed"]).values)
        scores = begun.score.where(begun.score.notnull().all("label")).round(DIGITS)
        return begun.assign(score=scores)

    @property
    def labels(self) -> list[str]:
        return self._finished.label.values.tolist()

    @cached_property
    def medians(self) -> pd.DataFrame:
        """Log scores, by problem and method. Problems with no finished seed are left out."""
        if not self.labels:
            return pd.DataFrame()
        return pd.DataFrame(quantile(self._finished.score, 0.5, ["seed"]).to_pandas()).dropna()

    @cached_property
    def typical_errors(self) -> pd.Series:
        """Geometric means over problems. A failure counts as the worst error there, or as 1."""
        worked = self.medians.where(np.isfinite(self.medians))
        filled = worked.T.fillna(worked.max(axis=1).fillna(0).clip(lower=0)).T
        return (10 ** filled.mean()).where(worked.notna().any(), np.inf)

    @cached_property
    def across(self) -> Ranking:
        return rank_methods(self.medians, logs=True, pool=len(self.labels) + self.left_out)

    @property
    def is_across(self) -> bool:
        """Whether there are enough problems for tests across them to find anything."""
        return len(self.medians) >= paired.fewest_cases(self._pairs)

    @cached_property
    def within(self) -> dict[str, Ranking]:
        """Holm's correction covers all pairs on all problems together."""
        tests, rows = self._pairs * len(self.medians), []
        for problem, cases in self.cases.items():
            for a, b in combinations(range(len(self.labels)), 2):
                outcome = _test_pair(cases, a, b, tests)
                rows.append(
                    pair_row(self.labels[a], self.labels[b], *outcome) | {"problem": problem}
                )
        pairs = corrected(rows, tests, "problem")
        by_folds = pairs["problem"].isin(
            [name for name, each in self.cases.items() if each.overlap]
        )
        pairs.loc[by_folds, ["p_beats_low", "p_beats_high"]] = np.nan  # folds are not independent
        return {
            problem: Ranking(
                pd.Series(rankdata(cases.scores, axis=1).mean(axis=0), self.labels),
                None,
                pairs[pairs["problem"] == problem],
            )
            for problem, cases in self.cases.items()
        }

    @cached_property
    def cases(self) -> dict[str, Cases]:
        facts = problem_facts(self.experiment)
        return {name: self._cases(name, facts[name]) for name in self.medians.index}

    def leader(self, problem: str) -> str:
        """On one problem: the winner of its tests or, without one, the best mean rank."""
        ranking, medians = self.within[problem], self.medians.loc[problem]
        return ranking.winner or min(self.labels, key=lambda m: (ranking.mean_ranks[m], medians[m]))

    @cached_property
    def mean_ranks(self) -> pd.Series:
        """Over whatever the verdict counts: problems, or each problem's seeds or folds."""
        if self.is_across:
            return self.across.mean_ranks
        return pd.DataFrame([each.mean_ranks for each in self.within.values()]).mean()

    def failures(self) -> pd.DataFrame:
        """Counts by method, of the trials that are compared."""
        status = self.shown.status.transpose("label", ...).values.reshape(len(self.contenders), -1)
        pending = (status == "pending").sum(axis=1)
        counts = {"failed": (status != "ok").sum(axis=1) - pending, "pending": pending}
        return pd.DataFrame(counts | {"trials": status.shape[1]}, list(self.contenders))

    @property
    def _pairs(self) -> int:
        return family_size(len(self.labels) + self.left_out)

    def _cases(self, problem: str, facts: dict[str, Any]) -> Cases:
        here = self._finished.sel(problem=problem)
        scores = here.score.transpose("seed", "label").values
        done = ~np.isnan(scores[:, 0])
        is_independent = facts["kind"] != "table" and done.sum() >= SEEDS_OVER_FOLDS
        if facts.get("test_points", 1) or is_independent:
            return Cases(scores[done], here.varies.values, 0.0, 1)

        folds = here.fold_score.transpose("seed", "fold", "label").values[done].round(DIGITS)
        folds = folds[:, np.isfinite(folds).any(axis=(0, 2)) | ~np.isfinite(folds).any()]
        count, attributes = folds.shape[1], self.experiment.attrs
        overlap = 1 / (count - 1)
        if facts["kind"] == "table" and not attributes["train_is_default"]:
            factor = len(facts["inputs"]) if "per input" in attributes["train_units"] else 1
            overlap = max(overlap, facts["rows"] / count / (factor * max(attributes["train"])))
        return Cases(folds.reshape(-1, folds.shape[2]), here.varies.values, overlap, count)


def _test_pair(
    cases: Cases, a: int, b: int, tests: int
) -> tuple[Array, paired.Test, paired.Estimate, float]:
    scores = cases.scores[:, [a, b]]
    if cases.overlap:
        # With few groups, seeds repeat the same folds, and those are no new evidence.
        distinct = np.unique(scores, axis=0)
        scores = distinct if len(distinct) >= cases.per_seed else scores[: cases.per_seed]
        # A t test needs numbers: a failure counts as ten times the worst error.
        worst = cases.scores[np.isfinite(cases.scores)].max(initial=0.0)
        gaps = paired.differences(*scores.clip(max=worst + 1).T)
        test, ratio = paired.corrected_t(gaps, cases.overlap)
        if not np.isfinite(scores).all():
            ratio = paired.Estimate(np.nan, np.nan, np.nan)
        return gaps, test, ratio, paired.splits_needed(gaps, cases.overlap, tests)

    is_repeatable = not cases.varies[[a, b]].any() and len(scores) > 1
    gaps = paired.differences(*scores[: 1 if is_repeatable else None].T)
    test, both = paired.signed_rank(gaps), np.isfinite(scores[: len(gaps)]).all(axis=1)
    needed = np.inf if is_repeatable else paired.cases_needed(gaps, test.lead, tests)
    return gaps, test, paired.mean_with_interval(gaps[both]), needed
