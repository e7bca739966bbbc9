"""All the tests on one experiment."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from surrogate_core.analysis import paired
from surrogate_core.analysis.contenders import at_largest_size, leading_contenders
from surrogate_core.analysis.counts import Counts, count_trials
from surrogate_core.analysis.measures import (
    GAP,
    NRMSE,
    Measure,
    log_ratios,
    value_differences,
    without_ties,
)
from surrogate_core.analysis.ranking import (
    Contrast,
    Ranking,
    case_ranks,
    corrected,
    family_size,
    pair_rows,
    rank_across,
)
from surrogate_core.analysis.scores import GAP_VARIABLES, gap_left, is_value, quantile, summary_of
from surrogate_core.analysis.testbeds import Testbed, testbeds_of
from surrogate_core.core.arrays import Array
from surrogate_core.results.view import StoredExperiment
from surrogate_core.sources.facts import ProblemFacts

MOST_CONTENDERS = 24  # if sweeps of solvers make more, each solver's best are compared
SEEDS_OVER_FOLDS = 8  # from so many independent designs on, their folds are not needed
SEEDS_FOR_SCALE = 100  # whose histories give an output's values their scale
FOLD_DIGITS = 4  # of a log score; folds that agree so far are the same fold


class Cases(NamedTuple):
    """The scores that one problem's tests work on: a row for each seed, or for each fold."""

    scores: Array  # (cases, methods)
    measure: Measure
    varies: Array  # (methods,): whether another seed gives another run
    overlap: float  # test rows over training rows, where the cases are folds; otherwise 0
    per_seed: int


@dataclass(frozen=True)
class Comparison:
    """An experiment's methods, compared at the largest training size.

    The verdict, the tables and the figures all take their numbers from here. A seed counts once
    every method has finished it.
    """

    experiment: StoredExperiment

    @cached_property
    def facts(self) -> dict[str, ProblemFacts]:
        return self.experiment.problems

    @property
    def is_fit(self) -> bool:
        return self.experiment.is_fit

    @property
    def has_own_problems(self) -> bool:
        return any(each.is_own for each in self.facts.values())

    @cached_property
    def _summary(self) -> xr.Dataset:
        return at_largest_size(summary_of(self.experiment)).load()

    @cached_property
    def contenders(self) -> dict[str, xr.Dataset]:
        """The trials of the methods that are shown, by label."""
        each = max(MOST_CONTENDERS // len(self.experiment.methods), 1)
        most = MOST_CONTENDERS if self._summary.sizes["label"] <= MOST_CONTENDERS else each
        return leading_contenders(self.experiment, self._summary.score, most)

    @property
    def left_out(self) -> int:
        return self._summary.sizes["label"] - len(self.contenders)

    @cached_property
    def shown(self) -> xr.Dataset:
        """The summary of the methods that are shown."""
        positions = np.flatnonzero(np.isin(self._summary.label.values, list(self.contenders)))
        return self._summary.isel(label=positions)

    @cached_property
    def _begun(self) -> xr.Dataset:
        return self.shown.isel(label=self.shown.score.notnull().any(["problem", "seed"]).values)

    @cached_property
    def labels(self) -> list[str]:
        """The methods that have any result."""
        return self._begun.label.values.tolist()

    @cached_property
    def is_compared(self) -> xr.DataArray:
        """Whether each seed of each problem counts."""
        return self._begun.score.notnull().all("label").reset_coords(drop=True)

    @cached_property
    def scores(self) -> xr.DataArray:
        """Errors, not their logarithms, or values: (problem, seed, label). A failure is inf."""
        stored, as_is = self._begun.score.where(self.is_compared), is_value(self._begun.measure)
        scores = stored.where(as_is, 10 ** stored.where(~as_is))
        return scores.transpose("problem", "seed", "label")

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """What the score is, on each problem."""
        if self.is_fit:
            return dict.fromkeys(self.facts, NRMSE)
        measures = dict.fromkeys(self.facts, GAP)
        if (by_value := is_value(self._summary.measure).values).any():
            curves = [
                runs.best.isel(problem=by_value, seed=slice(SEEDS_FOR_SCALE)).values
                for runs in self.contenders.values()
            ]
            lowest = self.shown.score.fillna(np.inf).min(["label", "seed"]).values[by_value]
            for row, (name, facts) in enumerate(compress(self.facts.items(), by_value)):
                best = np.vstack([each[row] for each in curves])
                measure = Measure.of_values(facts.output or "value", best, lowest[row])
                measures[name] = measure._replace(sign=facts.sign)
        return {n: m._replace(has_limits=bool(self.facts[n].limits)) for n, m in measures.items()}

    @cached_property
    def medians(self) -> pd.DataFrame:
        """Median scores by problem and method. Problems with no finished seed are left out."""
        if not self.labels:
            return pd.DataFrame()
        return pd.DataFrame(quantile(self.scores, 0.5, ["seed"]).to_pandas()).dropna()

    @cached_property
    def with_errors(self) -> list[str]:
        """The compared problems that have errors: all but those without a known minimum."""
        return [name for name in self.medians.index if self.measures[name].is_error]

    @cached_property
    def against_best_found(self) -> list[str]:
        """A suite's problems with no known minimum, on which rivals show what can be reached."""
        has_rivals = not self.is_fit and len(self.labels) > 1
        names = [name for name in self.medians.index if not self.measures[name].is_error]
        return [name for name in names if has_rivals and self.facts[name].is_from_a_suite]

    @cached_property
    def solvable(self) -> list[str]:
        """The compared problems on which a run can count as solved."""
        return self.with_errors + self.against_best_found

    @cached_property
    def gaps_left(self) -> Array:
        """The gap left by each compared run on a solvable problem: (runs, methods)."""
        gaps, names = self.scores.sel(problem=self.solvable), self.against_best_found
        is_compared = self.is_compared.sel(problem=self.solvable).transpose("problem", "seed")
        table = gaps.values.copy()
        for column, label in enumerate(self.labels if names else ()):
            runs = self.contenders[label][[*GAP_VARIABLES, "status"]].load().sel(problem=names)
            table[-len(names) :, :, column] = gap_left(runs).transpose("problem", "seed").values
        return table[is_compared.values]

    @cached_property
    def functions(self) -> pd.Series:
        """The function of each compared problem. Its instances, sizes and settings share one."""
        return self.experiment.coordinates["function"].loc[self.medians.index].astype(str)

    @cached_property
    def unit(self) -> str:
        """The word for a case of the tests across problems."""
        return "problem" if self.functions.is_unique else "function"

    @cached_property
    def testbeds(self) -> list[Testbed]:
        return testbeds_of(self.experiment)

    @cached_property
    def outside_testbeds(self) -> list[str]:
        """The problems that belong to no testbed."""
        inside = {name for each in self.testbeds for name in each.problems.index}
        return [name for name in self.facts if name not in inside]

    def _mean_over_functions(self, table: pd.DataFrame) -> pd.Series:
        return table.groupby(self.functions[table.index].to_numpy()).mean().mean()

    @cached_property
    def overall(self) -> tuple[Measure, pd.Series] | None:
        """One score for each method, or None where the problems share no unit."""
        return self.overall_of(self.medians)

    def overall_of(self, medians: pd.DataFrame) -> tuple[Measure, pd.Series] | None:
        """Return `overall` for some rows of `medians`."""
        measures = [self.measures[name] for name in medians.index]
        if len(medians) == 1:
            return measures[0], medians.iloc[0]
        if medians.empty or not all(each.is_error for each in measures):
            return None
        # The geometric mean, in which a failure counts as the worst error there, or as 1.
        worked = np.log10(medians.where(np.isfinite(medians)))
        filled = worked.mask(worked.isna(), worked.max(axis=1).fillna(0).clip(lower=0), axis=0)
        means = (10 ** self._mean_over_functions(filled)).where(worked.notna().any(), np.inf)
        return measures[0], means

    @cached_property
    def across(self) -> Ranking:
        """The tests whose cases are the functions, each of which may be several problems."""
        contrasts, are_errors = {}, len(self.with_errors) == len(self.medians)
        for pair, gaps in self._gaps_by_function(self.medians).items():
            ratio = paired.median_gap(gaps) if are_errors else paired.UNKNOWN
            contrasts[pair] = Contrast(gaps, paired.signed_rank(gaps), ratio)
        pool = len(self.labels) + self.left_out
        return rank_across(contrasts, self.labels, self.functions.nunique(), pool)

    def mean_ranks_of(self, medians: pd.DataFrame) -> pd.Series:
        """Return the mean ranks that `across` would give for a table like `medians`."""
        shape = self.functions[medians.index].nunique(), len(self.labels)
        ranks = case_ranks(self._gaps_by_function(medians), *shape)
        return pd.Series(ranks.mean(axis=0), self.labels)

    def _gaps_by_function(self, medians: pd.DataFrame) -> dict[tuple[int, int], Array]:
        """Return each pair's differences, with one for each function."""
        measures, found = [self.measures[name] for name in medians.index], {}
        is_error = np.array([each.is_error for each in measures])
        errors, values = medians.to_numpy()[is_error], medians.to_numpy()[~is_error]
        descents, floors = np.array([(m.descent, m.floor) for m in measures])[~is_error].T
        groups, _ = pd.factorize(self.functions[medians.index])
        for a, b in self._pairs:
            gaps = np.empty(len(medians))
            gaps[is_error] = log_ratios(errors[:, a], errors[:, b])
            gaps[~is_error] = value_differences(values[:, a], values[:, b], descents, floors)
            # Values in different units can only be lower or higher. This leaves the sign test.
            if is_error.all():
                found[a, b] = without_ties(paired.mean_gaps(gaps, groups))
            else:
                found[a, b] = np.sign(paired.mean_gaps(np.sign(gaps), groups))
        return found

    @property
    def fewest_problems(self) -> int:
        """The number of functions from which a test across them can pass."""
        return paired.fewest_cases(self._family)

    @property
    def is_across(self) -> bool:
        """Whether the verdict rests on the tests across problems."""
        return self.functions.nunique() >= self.fewest_problems

    @cached_property
    def within(self) -> dict[str, Ranking]:
        """Each problem's own tests. Holm's correction covers all pairs on all problems together."""
        tests, rows, ranks = self._family * len(self.medians), list[dict[str, Any]](), {}
        for problem, cases in self.cases.items():
            gaps = {
                pair: cases.measure.differences(*cases.scores[:, pair].T) for pair in self._pairs
            }
            ranks[problem] = case_ranks(gaps, *cases.scores.shape).mean(axis=0)
            contrast = _over_folds if cases.overlap else _over_seeds
            contrasts = {pair: contrast(cases, pair) for pair in self._pairs}
            rows += [row | {"problem": problem} for row in pair_rows(contrasts, self.labels, tests)]
        pairs, size = corrected(rows, tests, "problem"), len(self._pairs)
        return {
            problem: Ranking(pd.Series(means, self.labels), None, pairs[n * size : (n + 1) * size])
            for n, (problem, means) in enumerate(ranks.items())
        }

    @cached_property
    def cases(self) -> dict[str, Cases]:
        rows = {name: row for row, name in enumerate(self.facts)}
        return {name: self._cases(name, rows[name]) for name in self.medians.index}

    def leader(self, problem: str) -> str:
        """Return the winner of a problem's tests or, without one, the lowest median's method."""
        ranking, medians = self.within[problem], self.medians.loc[problem]
        return ranking.winner or min(self.labels, key=lambda m: (medians[m], ranking.mean_ranks[m]))

    def leaders(self, problem: str) -> list[str]:
        """Return the leader, then the methods that it does not beat and whose medians tie."""
        leader, medians = self.leader(problem), self.medians.loc[problem]
        level = np.full(len(medians), medians[leader])
        gaps = self.measures[problem].differences(medians.to_numpy(), level)
        others = {leader, *self.within[problem].beaten_by(leader)}
        return [leader, *(m for m in medians.index[gaps == 0] if m not in others)]

    @cached_property
    def mean_ranks(self) -> pd.Series:
        """Mean ranks over whatever the verdict counts: problems, or their seeds or folds."""
        if self.is_across:
            return self.across.mean_ranks
        return self._mean_over_functions(
            pd.DataFrame({p: r.mean_ranks for p, r in self.within.items()}).T
        )

    @cached_property
    def order(self) -> list[str]:
        """The methods from best to worst: by median on a single problem, else by mean rank."""
        if self.medians.empty:
            return []
        ranks, scores = self.mean_ranks, self.overall[1] if self.overall else self.mean_ranks
        if len(self.medians) == 1:
            leader = self.leader(self.medians.index[0])
            return sorted(self.labels, key=lambda m: (m != leader, scores[m], ranks[m]))
        winner = self.across.winner if self.is_across else None
        return sorted(self.labels, key=lambda m: (m != winner, ranks[m], scores[m]))

    @cached_property
    def counts(self) -> dict[str, Counts]:
        return {label: count_trials(group, [])[0] for label, group in self.contenders.items()}

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.labels)), 2))

    @property
    def _family(self) -> int:
        return family_size(len(self.labels) + self.left_out)

    def _cases(self, problem: str, row: int) -> Cases:
        facts, measure, done = self.facts[problem], self.measures[problem], self.is_compared.values
        varies = self._begun.varies.values[row]
        has_one_design = facts.rows or facts.scored_on_grid
        is_independent = not has_one_design and done[row].sum() >= SEEDS_OVER_FOLDS
        if facts.test_points != 0 or is_independent:
            return Cases(self.scores.values[row, done[row]], measure, varies, 0.0, 1)

        folds = self._begun.fold_score[row].transpose("seed", "fold", "label").values[done[row]]
        folds = folds[:, np.isfinite(folds).any(axis=(0, 2)) | ~np.isfinite(folds).any()]
        overlap = 1 / ((count := folds.shape[1]) - 1)
        if self.experiment.is_subsampled(problem):
            overlap = max(overlap, facts.rows / count / self.experiment.training_rows(problem))
        errors = 10 ** folds.reshape(-1, folds.shape[2]).round(FOLD_DIGITS)
        return Cases(errors, measure, varies, overlap, count)


def _over_seeds(cases: Cases, pair: tuple[int, int]) -> Contrast:
    """Return Wilcoxon's test of a pair. Seeds that change nothing are one observation."""
    scores = cases.scores[: None if cases.varies[list(pair)].any() else 1, pair]
    gaps = cases.measure.differences(*scores.T)
    test, effect = paired.signed_rank(gaps), paired.median_gap(gaps)
    if cases.measure.is_error:
        return Contrast(gaps, test, log_ratio=effect)
    if cases.measure.sign < 0:
        effect = paired.Estimate(-effect.value, -effect.high, -effect.low)
    return Contrast(gaps, test, difference=effect)


def _over_folds(cases: Cases, pair: tuple[int, int]) -> Contrast:
    """Return the corrected t test of a pair."""
    # With few groups, seeds repeat the same folds, and those are no new evidence.
    distinct = np.unique(cases.scores[:, pair], axis=0)
    errors = distinct if len(distinct) >= cases.per_seed else cases.scores[: cases.per_seed, pair]
    # A t test needs numbers: a failure counts as ten times the worst error.
    worst = cases.scores[np.isfinite(cases.scores)].max(initial=1.0)
    gaps = log_ratios(*errors.clip(max=10 * worst).T)
    test, ratio = paired.corrected_t(gaps, cases.overlap)
    has_ratio = np.isfinite(errors).all() and gaps.any()
    return Contrast(gaps, test, ratio if has_ratio else paired.UNKNOWN, is_independent=False)
