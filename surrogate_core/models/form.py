"""Kinds of Gaussian process: which hyperparameters each may change, and their priors."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.correlation import GAUSSIAN, MATERN32, MATERN52
from surrogate_core.models.warps import NOISE, SKEW, TIE

NO_NOISE = -60.0  # as a logarithm
_SHAPE_NAMES = {GAUSSIAN: "Gaussian", MATERN52: "Matérn 5/2", MATERN32: "Matérn 3/2"}


class Slices(NamedTuple):
    """Of the vector that `warps` describes."""

    theta: slice
    warp: slice
    ridge: slice
    mix: slice


class Prior(NamedTuple):
    """As `likelihood.descend` takes it."""

    steps: Array
    limits: Array
    precision: Array


@dataclass(frozen=True)
class Form:
    shape: int = GAUSSIAN
    mixed: bool = False  # a kernel between additive and product, rather than a radial one
    warped: bool = False  # each input
    skewed: bool = False  # the output
    logged: bool = False  # the output's transform is its logarithm or, if `skewed`, starts as that
    ridges: int = 0
    noisy: bool = True  # whether the noise is estimated
    pooled: bool = True  # whether the length scales are believed to be alike

    def describe(self) -> str:
        extras = {
            "additive to product": self.mixed,
            "warped inputs": self.warped,
            "transformed output": self.skewed and not self.logged,
            "log output": self.logged,
            "rotated": self.ridges,
        }
        return ", ".join([f"{_SHAPE_NAMES[self.shape]} GP", *filter(extras.get, extras)])

    def slices(self, d: int) -> Slices:
        ridge_end = (2 + self.ridges) * d
        return Slices(slice(d), slice(d, 2 * d), slice(2 * d, ridge_end), slice(ridge_end, SKEW))

    def inputs(self, hyper: Array) -> int:
        return (len(hyper) - self.ridges + SKEW) // (3 + self.ridges)

    def start(self, log_theta: Array, log_noise: float, mix: float = 2, skew: float = 0) -> Array:
        """Hyperparameters that warp no input."""
        at = self.slices(len(log_theta))
        hyper = np.zeros(at.ridge.stop + len(log_theta) + self.ridges - SKEW)
        hyper[at.theta], hyper[at.mix], hyper[SKEW:] = log_theta, mix, (skew, 0.5, log_noise)
        return hyper


@cache
def prior_of(form: Form, d: int) -> Prior:
    """Mild beliefs: inputs are about equally important, and warps are slight."""
    at, means = form.slices(d), form.start(np.zeros(d), 0, mix=0)
    steps, precision = np.zeros(len(means)), np.zeros((len(means), len(means)))
    lower, upper = np.full(len(means), -np.inf), np.full(len(means), np.inf)

    def free(
        where: slice | int, step: float, walls: tuple[float, float], spread: float = np.inf
    ) -> None:
        steps[where], (lower[where], upper[where]) = step, walls
        chosen = np.atleast_1d(np.arange(len(means))[where])
        precision[chosen, chosen] += spread**-2

    def pool(where: slice, spread: float = 2.5, spread_of_mean: float = 7.0) -> None:
        size = len(means[where])
        about_mean = (np.eye(size) - 1 / size) / spread**2
        precision[where, where] += about_mean + (size * spread_of_mean) ** -2

    free(at.theta, 0.7, (-18, 7))
    if form.pooled:
        pool(at.theta)
    if form.mixed:
        free(at.mix, 0.7, (-12, 8))
        pool(at.mix)
    if form.warped:
        free(at.warp, 0.2, (-7, 7), spread=1.0)
    if form.skewed:
        free(SKEW, 0.2, (-5, 5), spread=1.5)
        free(TIE, 0.2, (0, 1), spread=0.5)
    if form.ridges:
        free(at.ridge, 0.1, (-30, 30), spread=2.0)
    if form.noisy:
        free(NOISE, 1.5, (-32, 2))
    return Prior(steps, np.array([means, lower, upper]), precision)
