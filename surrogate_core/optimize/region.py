"""The trust region: an ellipsoid, in whose coordinates it is the unit ball."""

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.optimize.local_model import LocalModel

SHAPING = 0.19  # the share of the way to a round model that one step goes
LONGEST_RATIO = 1e6  # of two axes
SLOPE_WEIGHT = 0.62  # curvature counts only beside this share of the slope


class Region:
    """The points centre + axes @ u with ‖u‖ ≤ 1. It spans the feasible set's affine hull."""

    def __init__(self, centre: Array, directions: Array, lengths: Array) -> None:
        """`directions` (n, k) are orthonormal, and `lengths` (k,) are the half axes along them."""
        self.radius = float(np.exp(np.log(lengths).mean()))
        self.centre, self.directions, self._shape = centre, directions, lengths / self.radius

    @property
    def dimension(self) -> int:
        return len(self._shape)

    @property
    def axes(self) -> Array:
        return self.directions * (self.radius * self._shape)

    def point(self, u: Array) -> Array:
        return self.centre + self.axes @ u

    def local(self, points: Array) -> Array:
        return (points - self.centre) @ (self.directions / (self.radius * self._shape))

    def reshape(self, model: LocalModel, slope: float) -> Array:
        """Shorten the axes along which the model curves most, at the same volume.

        Returns the matrix that takes new coordinates to old.
        """
        curvatures, along = model.spectrum
        logs = np.log(np.abs(curvatures) + SLOPE_WEIGHT * slope + 1e-300)
        logs = (logs - logs.mean()).clip(-3, 3)
        stretch = along * np.exp(-SHAPING / 2 * logs)
        turn, lengths, _ = np.linalg.svd(self._shape[:, None] * stretch)
        lengths = np.maximum(lengths, lengths[0] / LONGEST_RATIO)
        lengths /= np.exp(np.log(lengths).mean())
        to_old = turn * lengths / self._shape[:, None]
        self.directions, self._shape = self.directions @ turn, lengths
        return to_old
