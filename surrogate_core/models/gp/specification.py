"""The structure of a Gaussian process: its kernel, its free hyperparameters and their priors."""

from functools import cache
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.correlation import GAUSSIAN, MATERN32, MATERN52
from surrogate_core.models.gp.warps import NOISE, NOISE_POWER, SKEW

NO_NOISE = -60.0  # the log noise that stands for none
KERNEL_NAMES = {GAUSSIAN: "Gaussian", MATERN52: "Matérn 5/2", MATERN32: "Matérn 3/2"}


class Slices(NamedTuple):
    """The places of the parts of the hyperparameter vector, which `warps` describes."""

    theta: slice
    warp: slice
    ridge: slice
    mix: slice


class Prior(NamedTuple):
    """A normal prior on the hyperparameters, with soft bounds."""

    steps: Array  # each one's natural scale, or 0 to keep it fixed
    limits: Array  # three rows: the means, the lower bounds and the upper bounds
    precision: Array


class Spec(NamedTuple):
    """The specification of a process, which is all but the values of its hyperparameters."""

    kernel: int = GAUSSIAN
    anova: bool = False  # whether the kernel lies between additive and product, or else is radial
    warped: bool = False  # whether a warp of each input is estimated
    skewed: bool = False  # whether a transform of the output is estimated
    logged: bool = False  # whether that transform is the logarithm or, if `skewed`, starts as it
    ridges: int = 0  # the number of extra features, each an estimated combination of the inputs
    noisy: bool = True  # whether the noise is estimated
    pooled: bool = True  # whether the prior draws the length scales towards each other

    def describe(self) -> str:
        """Return the name under which `AutoSurrogate` lists such a process."""
        extras = {
            "additive to product": self.anova,
            "warped inputs": self.warped,
            "transformed output": self.skewed and not self.logged,
            "log output": self.logged,
            "rotated": self.ridges,
        }
        return ", ".join([f"{KERNEL_NAMES[self.kernel]} GP", *filter(extras.get, extras)])

    def slices(self, d: int) -> Slices:
        ridge_end = (2 + self.ridges) * d
        return Slices(slice(d), slice(d, 2 * d), slice(2 * d, ridge_end), slice(ridge_end, SKEW))

    def start(self, log_theta: Array, log_noise: float, mix: float = 2, skew: float = 0) -> Array:
        """Return hyperparameters to start a search from, which warp no input."""
        at = self.slices(len(log_theta))
        hyper = np.zeros(at.ridge.stop + len(log_theta) + self.ridges - SKEW)
        hyper[at.theta], hyper[at.mix], hyper[SKEW:] = log_theta, mix, (skew, 0.5, log_noise)
        return hyper


@cache
def default_prior(spec: Spec, d: int) -> Prior:
    """Return a weak prior that the d inputs are about equally important, and warps are slight."""
    at, means = spec.slices(d), spec.start(np.zeros(d), 0, mix=0)
    steps, precision = np.zeros(len(means)), np.zeros((len(means), len(means)))
    lower, upper = np.full(len(means), -np.inf), np.full(len(means), np.inf)

    def free(where: slice | int, step: float, low: float, high: float, std: float = np.inf) -> None:
        steps[where], lower[where], upper[where] = step, low, high
        chosen = np.atleast_1d(np.arange(len(means))[where])
        precision[chosen, chosen] += std**-2

    def pool(where: slice, std: float = 2.5, std_of_mean: float = 7.0) -> None:
        size = len(means[where])
        precision[where, where] += (np.eye(size) - 1 / size) / std**2 + (size * std_of_mean) ** -2

    free(at.theta, 0.7, -18, 7)
    if spec.pooled:
        pool(at.theta)
    if spec.anova:
        free(at.mix, 0.7, -12, 8)
        pool(at.mix)
    if spec.warped:
        free(at.warp, 0.2, -7, 7, std=1.0)
    if spec.skewed:
        free(SKEW, 0.2, -5, 5, std=1.5)
        free(NOISE_POWER, 0.2, 0, 1, std=0.5)
    if spec.ridges:
        free(at.ridge, 0.1, -30, 30, std=2.0)
    if spec.noisy:
        free(NOISE, 1.5, -32, 2)
    return Prior(steps, np.array([means, lower, upper]), precision)
