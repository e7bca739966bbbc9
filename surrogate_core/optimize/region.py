"""The trust region: an ellipsoid, in whose coordinates it is the unit ball."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.local_model import LocalModel

SHAPING = 0.19  # the share of the way to a round model that one step goes
LONGEST_RATIO = 1e6  # of two axes


class Region:
    """The points centre + axes @ u with ‖u‖ ≤ 1. It spans the feasible set's affine hull."""

    def __init__(self, centre: Array, basis: Array, radius: float) -> None:
        """`basis` (n, k) has orthogonal columns, which are the first half axes over the radius."""
        self.centre, self.radius, self._shape = centre, radius, np.ones(basis.shape[1])
        # The basis's lengths may differ by many decades, so they stay out of the SVD in `reshape`.
        self._basis, self._dual = basis, basis / (basis**2).sum(axis=0)
        self.hull = basis / np.linalg.norm(basis, axis=0)

    @property
    def dimension(self) -> int:
        return len(self._shape)

    @property
    def axes(self) -> Array:
        return self._basis * (self.radius * self._shape)

    @property
    def longest_axis(self) -> Array:
        """The unit vector of the longest axis, in the region's coordinates."""
        return np.eye(self.dimension)[self._shape.argmax()]

    @property
    def elongation(self) -> float:
        """The longest half axis, over the radius."""
        return float(self._shape.max())

    def point(self, u: Array) -> Array:
        return self.centre + self.axes @ u

    def local(self, points: Array) -> Array:
        return (points - self.centre) @ (self._dual / (self.radius * self._shape))

    def reshape(self, model: LocalModel, floor: float) -> Array:
        """Shorten the axes along which the model curves most, at the same volume.

        Curvature counts only beside `floor`. Returns the matrix that takes new coordinates to old.
        """
        curvatures, along = model.spectrum
        logs = np.log(np.abs(curvatures) + floor + 1e-300)
        logs = (logs - logs.mean()).clip(-3, 3)
        stretch = along * np.exp(-SHAPING / 2 * logs)
        turn, lengths, _ = np.linalg.svd(self._shape[:, None] * stretch)
        lengths = np.maximum(lengths, lengths[0] / LONGEST_RATIO)
        lengths /= np.exp(np.log(lengths).mean())
        to_old = turn * lengths / self._shape[:, None]
        self._basis, self._dual, self._shape = self._basis @ turn, self._dual @ turn, lengths
        return to_old
