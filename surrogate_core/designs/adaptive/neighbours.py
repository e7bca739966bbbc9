"""Distances between a design's points in which each input counts by how much it matters."""

import numpy as np
from scipy.spatial.distance import cdist

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.correlation import MATERN32
from surrogate_core.models.gp.search import SearchData
from surrogate_core.models.gp.specification import Spec

LEAST_ROWS = 4  # with values, for any model
LEAST_RELEVANCE = 0.01  # of the first input's θ, since an idle input may matter somewhere unseen
PRIOR_COUNT = 0.5  # of the cloud's points, so that no call counts for nothing


def can_be_modelled(y: Array) -> bool:
    values = y[np.isfinite(y)]
    return len(values) >= LEAST_ROWS and bool(np.ptp(values) > 1e-12 * np.abs(values).max())


def input_scales(X: Array, y: Array) -> Array:
    """Return each column's factor in distances: the inverse length scale of a rough process."""
    if not can_be_modelled(y):
        return np.ones(X.shape[1])
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    mode = SearchData.sample(X, (y - y.min()) / np.ptp(y)).search(Spec(MATERN32), [-9], descents=1)
    theta = np.exp(mode.hyper[: X.shape[1]])
    theta = np.maximum(theta, LEAST_RELEVANCE * theta.max())
    return np.sqrt(theta / min(theta.sum(), 1))


def cell_shares(X: Array, y: Array, cloud: Array) -> Array:
    """Return, for each point, the share of the space that is nearer to it than to any other.

    A mean over an adaptive design's points with these weights is a mean over the space.
    """
    scales, worked = input_scales(X, y), np.isfinite(y)
    if can_be_modelled(y):  # an input that acts linearly has a long length scale, but it matters
        slopes = np.linalg.lstsq(X[worked] - X[worked].mean(axis=0), y[worked] / np.ptp(y[worked]))[
            0
        ]
        scales = np.hypot(scales / np.linalg.norm(scales), slopes / (np.linalg.norm(slopes) or 1))
    nearest = cdist(cloud * scales, X * scales, "sqeuclidean").argmin(axis=1)
    counts = np.bincount(nearest, minlength=len(X)) + PRIOR_COUNT
    return counts / counts.sum()
