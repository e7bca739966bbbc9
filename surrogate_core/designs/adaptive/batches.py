"""The sizes of an adaptive design's batches. Planning needs these, and none of the models."""

import math

ADAPTIVE = "adaptive"
FIRST_DESIGN = "maximin_lhs"  # whose first points make the first batch
DEFAULT_PARALLEL = 4
LEAST_BATCH = 4  # fewer calls would say too little of the model that they test
MOST_ADAPTIVE_POINTS = 2000
GROWTH = 0.15  # of the points so far; so all the fits together cost only a few times the last


def first_batch(inputs: int) -> int:
    return max(16, 2 * inputs + 2)


def next_batch(points: int, parallel: int) -> int:
    """Return the size of the batch that follows so many points, as a multiple of `parallel`."""
    return parallel * max(round(GROWTH * points / parallel), math.ceil(LEAST_BATCH / parallel))
