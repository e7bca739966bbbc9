"""Predicting a few rows at a time, so that memory does not grow with the number of points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array

BLOCK_ROWS = 4096
BLOCK_PAIRS = 2**14  # of a point and a training row; so many stay in the processor's cache


def in_blocks(function: Callable[[Any], Any], X: Any, rows: int = BLOCK_ROWS) -> Any:
    """Return function(X), which is worked out for so many rows of X at a time."""
    first = function(X[:rows])
    if len(X) <= rows:
        return first
    values = np.empty((len(X), *first.shape[1:]), first.dtype)
    values[:rows] = first
    for start in range(rows, len(X), rows):
        values[start : start + rows] = function(X[start : start + rows])
    return values


def in_cache(function: Callable[[Array], Array], X: Array, partners: int) -> Array:
    """Return function(X), for a function that pairs each row of X with so many training rows."""
    return in_blocks(function, X, max(BLOCK_PAIRS // partners, 1))
