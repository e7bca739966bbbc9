"""The merging of training rows that repeat each other, exactly or nearly."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from surrogate_core.core.arrays import Array
from surrogate_core.models.scaling import Scaling, column_spans


def merge_repeats(X: Array, y: Array, noisy: bool) -> tuple[Array, Array, NDArray[np.intp]]:
    """Return the mean inputs and output of each set of repeats, and the set that each row is in.

    X is in the unit cube. No smooth function passes through two values at one point, and a repeat
    would predict its twin when that is left out. If the model is `noisy`, repeats whose outputs
    disagree stay apart, since they show the noise.
    """
    radius = min(1e-3, 0.01 * len(y) ** (-1 / (int(np.count_nonzero(column_spans(X))) or 1)))
    places = np.column_stack([X, Scaling.to_unit_interval(y).apply(y) / 10]) if noisy else X
    if not _has_close_rows(places, radius):
        return X, y, np.arange(len(y))
    # Rounding first keeps the pairs few, however tightly the rows crowd.
    cells, cell_of = np.unique(np.round(places / radius * 4), axis=0, return_inverse=True)
    first, second = KDTree(cells).query_pairs(4, p=np.inf, output_type="ndarray").T
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(cells), len(cells)))
    set_of = connected_components(links, directed=False)[1][cell_of]
    leaders, sizes = np.unique(set_of, return_index=True, return_counts=True)[1:]
    rows = np.column_stack([X, y])
    # Averaging the offsets from each set's first row lets exact repeats keep their exact values.
    offsets = [np.bincount(set_of, column) for column in (rows - rows[leaders][set_of]).T]
    means = rows[leaders] + np.transpose(offsets) / sizes[:, None]
    return means[:, :-1], means[:, -1], set_of


def _has_close_rows(places: Array, radius: float) -> bool:
    if len(places) <= 100:  # where a tree costs more than it saves
        return bool((cdist(places, places, "chebyshev") < radius).sum() > len(places))
    nearest = KDTree(places).query(places, k=[2], p=np.inf, distance_upper_bound=radius)[0]
    return bool((nearest < 1).any())
