"""Finding a Gaussian process's most probable hyperparameters."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.form import Form, Prior, prior_of
from surrogate_core.models.levels import Grid
from surrogate_core.models.likelihood import SINGULAR, descend, evaluate, misfits
from surrogate_core.models.warps import NOISE, SKEW, TIE

# A likelihood costs n³, so starts are tried on a sample, and the best is refined on a larger one.
SEARCH_ROWS, REFINING_ROWS = 250, 1600
EVALUATIONS, REFINING_EVALUATIONS = 100, 20
STEP_ROWS = 20  # the size that the hyperparameters' natural steps suit
TOLERANCE = 0.02  # of the log likelihood; differences below 1 mean nothing
PLATEAU_ROWS, PLATEAU_SHARE = 4, 0.1
ALIKE = 1.0  # the prior's precision for each row, of differences between a coarse grid's inputs


def plateaus(v: Array, grid: Grid) -> tuple[bool, bool]:
    """Whether outputs in [0, 1] have a floor, and a ceiling: an extreme that many rows share.

    On levels, symmetry could explain that.
    """
    many = np.inf if grid.inputs else max(PLATEAU_ROWS, PLATEAU_SHARE * len(v))
    return bool((v == 0).sum() >= many), bool((v == 1).sum() >= many)


class Rows(NamedTuple):
    """Training data as the compiled code takes it."""

    columns: Array  # (d, n), in the unit cube
    v: Array  # (n,), in [0, 1]
    grid: Grid = Grid()
    log_skew: float = 0.0  # the skew that gives the outputs' logarithm, where they have one

    @classmethod
    def sample(cls, X: Array, v: Array, most: int, log_skew: float = 0.0) -> Self:
        chosen = np.arange(len(v))
        if len(v) > most:
            chosen = np.sort(np.random.default_rng(0).permutation(chosen)[:most])
        return cls(np.array(X[chosen].T, order="C"), v[chosen], Grid.of(X), log_skew)

    def prior(self, form: Form) -> Prior:
        """The form's prior, for these rows.

        A few levels cannot show a length scale below their spacing, or a warp between them, yet
        the likelihood often prefers one. So both are ruled out. On a coarse grid it can also gain
        without bound by ignoring an input, where symmetry then makes rows coincide. So there the
        inputs are held to be alike.
        """
        prior = prior_of(form, d := len(self.columns))
        is_frozen = form.skewed and any(plateaus(self.v, self.grid))
        if not (self.grid.inputs or form.logged or is_frozen):
            return prior
        steps, limits = prior.steps.copy(), prior.limits.copy()
        if is_frozen:  # stretching a plateau's end of the outputs would gain without bound
            steps[SKEW] = steps[TIE] = 0
        if form.logged:
            limits[:, SKEW] += self.log_skew
        for each in self.grid.inputs:
            limits[2, each.column] = np.log(each.most_theta)
            steps[d + each.column] *= len(each.shared) > 3
        precision = prior.precision.copy()
        if self.grid.is_coarse:
            at = form.slices(d)
            for part in (at.theta, at.mix) if form.mixed else (at.theta,):
                size = len(steps[part])
                precision[part, part] += len(self.v) * ALIKE * (np.eye(size) - 1 / size)
        return Prior(steps, limits, precision)


class Found(NamedTuple):
    form: Form
    hyper: Array
    misfit: float  # the negative log posterior

    def evaluate(self, rows: Rows, in_full: bool = True) -> tuple[float, Array, Array]:
        return evaluate(self.hyper, *_data(self.form, rows), in_full)


def _data(form: Form, rows: Rows) -> tuple[Array, Array, int, bool]:
    return rows.columns, rows.v, form.shape, form.mixed


def most_probable(
    form: Form, starts: Iterable[Array], rows: Rows, evaluations: int = EVALUATIONS
) -> Found:
    prior = rows.prior(form)
    descents = (
        descend(start, *prior, *_data(form, rows), evaluations, TOLERANCE) for start in starts
    )
    return Found(form, *min(descents, key=lambda descent: descent[1]))


def refined(found: Found, rows: Rows, evaluations: int = REFINING_EVALUATIONS) -> Found:
    """On more rows than it was found with, which can make its matrix singular."""
    start = found.hyper.copy()
    if found.form.noisy:
        start[NOISE] = max(start[NOISE], -25)
    steps, *prior = rows.prior(form := found.form)
    steps = steps * min(STEP_ROWS / len(rows.v), 1) ** 0.5  # more rows make the minimum narrower
    better = Found(form, *descend(start, steps, *prior, *_data(form, rows), evaluations, TOLERANCE))
    return better if better.misfit < SINGULAR else found


def likely_starts(form: Form, rows: Rows, log_noises: Iterable[float], count: int) -> list[Array]:
    """The best `count` of some even and some scattered length scales."""
    starts = _starts(form, len(rows.columns), tuple(log_noises))
    order = np.argsort(misfits(starts, *_data(form, rows)), kind="stable")
    return list(starts[order[:count]])


@lru_cache(maxsize=64)
def _starts(form: Form, d: int, log_noises: tuple[float, ...]) -> Array:
    even = np.log(np.outer([0.3, 1, 3, 10, 30, 300], np.ones(d)) / d)
    scattered = np.random.default_rng(0).uniform(-4, 4, (8, d)) - np.log(d) / 2
    return np.array(
        [form.start(theta, noise) for noise in log_noises for theta in (*even, *scattered)]
    )
