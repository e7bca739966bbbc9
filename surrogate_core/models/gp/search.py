"""The search for a Gaussian process's most probable hyperparameters."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.likelihood import SINGULAR, Inputs, bfgs, screen
from surrogate_core.models.gp.process import GaussianProcess
from surrogate_core.models.gp.specification import Prior, Spec, default_prior
from surrogate_core.models.gp.warps import NOISE, NOISE_POWER, SKEW
from surrogate_core.models.levels import Grid

# A likelihood costs n³, so starts are tried on a sample, and the best is refined on a larger one.
SEARCH_ROWS, REFINING_ROWS = 250, 1600
EVALUATIONS, REFINING_EVALUATIONS = 100, 20
STEP_ROWS = 20  # the number of rows that the hyperparameters' natural steps suit
PLATEAU_ROWS, PLATEAU_SHARE = 4, 0.1  # a floor or a ceiling needs this many rows, and this share
GRID_POOLING = 1.0  # the prior's precision, per row, of differences between a coarse grid's inputs


class Mode(NamedTuple):
    """A mode of the posterior, which is a locally most probable vector of hyperparameters."""

    spec: Spec
    hyper: Array
    loss: float  # the negative log posterior

    def process(self, X: Array, v: Array) -> GaussianProcess:
        return GaussianProcess(self.spec, self.hyper, X, v)

    def warm_start(self, spec: Spec, shorter: float = 0.0, ridge: Array | None = None) -> Array:
        """Return a start for another `spec` from these values, with log θ raised by `shorter`.

        A value that has run off to where its gradient vanishes is drawn back, so that it can move.
        """
        d = (len(self.hyper) - self.spec.ridges + SKEW) // (3 + self.spec.ridges)
        old, new = self.spec.slices(d), spec.slices(d)
        log_noise = max(self.hyper[NOISE], -16 if ridge is None else -10)
        start = spec.start(np.maximum(self.hyper[old.theta], -9) + shorter, log_noise)
        if self.spec.warped and spec.warped:
            start[new.warp], start[SKEW:NOISE] = self.hyper[old.warp], self.hyper[SKEW:NOISE]
        if self.spec.anova and spec.anova:
            mix = self.hyper[old.mix]
            start[new.mix] = np.append(mix, [mix.mean()] * spec.ridges)
        if ridge is not None:
            start[new.ridge] = ridge
        return start


class SearchData(NamedTuple):
    """The training rows on which hyperparameters are searched for."""

    columns: Array  # (d, n), the inputs in the unit cube
    v: Array  # (n,), the outputs in [0, 1]
    grid: Grid = Grid()  # of all the training rows, also where these are a sample
    log_skew: float = 0.0  # the skew that gives the outputs' logarithm, where they have one

    @classmethod
    def sample(cls, X: Array, v: Array, log_skew: float = 0.0, most: int = SEARCH_ROWS) -> Self:
        """Return all the rows, or a fixed random sample if there are more than `most`."""
        chosen = np.arange(len(v))
        if len(v) > most:
            chosen = np.sort(np.random.default_rng(0).permutation(chosen)[:most])
        return cls(np.array(X[chosen].T, order="C"), v[chosen], Grid.of(X), log_skew)

    def packed(self, spec: Spec) -> Inputs:
        """Return the data and the kernel as the compiled likelihood takes them."""
        return self.columns, self.v, spec.kernel, spec.anova

    def plateaus(self, v: Array) -> tuple[bool, bool]:
        """Return whether the outputs `v` have a floor, and whether they have a ceiling.

        Either is an extreme value that many rows share. On levels, symmetry could explain that.
        """
        many = np.inf if self.grid.inputs else max(PLATEAU_ROWS, PLATEAU_SHARE * len(v))
        return bool((v == 0).sum() >= many), bool((v == 1).sum() >= many)

    def prior(self, spec: Spec) -> Prior:
        """Return the default prior, restricted to what these rows can show.

        A few levels cannot show a length scale below their spacing, or a warp between them, yet
        the likelihood often prefers one. So both are ruled out. On a coarse grid it can also gain
        without bound by ignoring an input, where symmetry then makes rows coincide. So there the
        inputs are held to be alike.
        """
        prior = default_prior(spec, d := len(self.columns))
        is_frozen = spec.skewed and any(self.plateaus(self.v))
        if not (self.grid.inputs or spec.logged or is_frozen):
            return prior
        steps, limits, precision = (part.copy() for part in prior)
        if is_frozen:  # stretching a plateau's end of the outputs would gain without bound
            steps[SKEW] = steps[NOISE_POWER] = 0
        if spec.logged:
            limits[:, SKEW] += self.log_skew
        for each in self.grid.inputs:
            limits[2, each.column] = np.log(each.most_theta)
            steps[d + each.column] *= len(each.shared) > 3
        if self.grid.is_coarse:
            at = spec.slices(d)
            for part in (at.theta, at.mix) if spec.anova else (at.theta,):
                size = len(steps[part])
                precision[part, part] += len(self.v) * GRID_POOLING * (np.eye(size) - 1 / size)
        return Prior(steps, limits, precision)

    def search(self, spec: Spec, log_noises: Iterable[float], descents: int) -> Mode:
        """Return the best mode that is reached from the few most likely of some fixed starts."""
        starts = _fixed_starts(spec, len(self.columns), tuple(log_noises))
        order = np.argsort(screen(starts, self.packed(spec)), kind="stable")
        return self.descend(spec, starts[order[:descents]])

    def descend(self, spec: Spec, starts: Iterable[Array], evaluations: int = EVALUATIONS) -> Mode:
        """Return the best mode that is reached from the given starts."""
        prior = self.prior(spec)
        modes = (Mode(spec, *bfgs(each, *prior, self.packed(spec), evaluations)) for each in starts)
        return min(modes, key=lambda mode: mode.loss)

    def refine(self, mode: Mode, evaluations: int = REFINING_EVALUATIONS) -> Mode:
        """Return a mode from fewer rows after a descent on these, or as it is if that fails."""
        spec, start = mode.spec, mode.hyper.copy()
        if spec.noisy:  # more rows can make the matrix singular
            start[NOISE] = max(start[NOISE], -25)
        steps, *prior = self.prior(spec)
        steps = steps * min(STEP_ROWS / len(self.v), 1) ** 0.5  # more rows narrow the minimum
        better = Mode(spec, *bfgs(start, steps, *prior, self.packed(spec), evaluations))
        return better if better.loss < SINGULAR else mode


@lru_cache(maxsize=64)
def _fixed_starts(spec: Spec, d: int, log_noises: tuple[float, ...]) -> Array:
    """Return starts with some equal and some scattered length scales, at each noise."""
    equal = np.log(np.outer([0.3, 1, 3, 10, 30, 300], np.ones(d)) / d)
    log_thetas = [*equal, *np.random.default_rng(0).uniform(-4, 4, (8, d)) - np.log(d) / 2]
    return np.array([spec.start(each, noise) for noise in log_noises for each in log_thetas])
