"""Picking a batch, point by point, by the variance that each removes from the whole space.

This is Cohn's criterion for active learning. Unlike the largest variance, it does not crowd the
faces of the box. A process's variance knows nothing of where the output is rough, so each part of
the space counts by the error that is expected there.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.covariance import Covariance

LEAST_VARIANCE = 1e-12


class Posterior:
    """A process's variance over a cloud of points, given the points that have been called."""

    def __init__(self, covariance: Covariance, called: Array, cloud: Array) -> None:
        self._covariance, self._called, self._cloud = covariance, called, cloud
        self._factor = covariance.factor(called)
        self._whitened_cloud = self._whitened(cloud)
        self.variances = np.maximum(1 - (self._whitened_cloud**2).sum(axis=0), LEAST_VARIANCE)

    def covariances(self, points: Array) -> tuple[Array, Array]:
        """Return the points' covariances with the cloud, and those of calls at them."""
        between, whitened = self._covariance.between, self._whitened(points)
        noise = (self._covariance.nugget + LEAST_VARIANCE) * np.eye(len(points))
        with_cloud = between(points, self._cloud) - whitened.T @ self._whitened_cloud
        return with_cloud, between(points, points) - whitened.T @ whitened + noise

    def _whitened(self, points: Array) -> Array:
        cross = self._covariance.between(self._called, points)
        return solve_triangular(self._factor, cross, trans="T", check_finite=False)


def pick(
    views: Sequence[tuple[Posterior, Array]], points: Array, chances: Array, fixed: int, count: int
) -> list[int]:
    """Return the rows of `count` of the points, which start with the first `fixed`.

    A view is a process with a weight for its variance at each point of the cloud. A point's gain
    counts by its entry in `chances`.
    """
    states = [(*posterior.covariances(points), weights) for posterior, weights in views]
    picked: list[int] = []
    for row in range(min(count, len(points))):
        if row >= fixed:
            gains = chances * sum(
                with_cloud**2 @ weights / np.maximum(own.diagonal(), LEAST_VARIANCE)
                for with_cloud, own, weights in states
            )
            gains[picked] = -1
        picked.append(best := row if row < fixed else int(gains.argmax()))
        for with_cloud, own, _ in states:  # a call shrinks the variance, whatever its value
            slopes = own[:, best] / max(own[best, best], LEAST_VARIANCE)
            with_cloud -= np.outer(slopes, with_cloud[best])
            own -= np.outer(slopes, own[best])
    return picked
