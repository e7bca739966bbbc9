"""A simulator's design points. Once stored they stay, whatever a later version would draw."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator

from surrogate_core.arrays import Array
from surrogate_core.problems.growing_designs import GROWING_DESIGNS
from surrogate_core.simulators.ledger import write_whole
from surrogate_core.simulators.signals import unheard


def design_points(
    path: Path, design: str, shape: tuple[int, int], rng: Callable[[], Generator], keep: bool
) -> Array:
    """In the unit cube. A larger design starts with the points of a smaller one."""
    with unheard():
        stored = _stored(path, path.stat().st_size) if path.exists() else np.empty((0, shape[1]))
        if len(stored) >= shape[0]:
            return stored[: shape[0]]
        points = np.vstack([stored, GROWING_DESIGNS[design](*shape, rng())[len(stored) :]])
        if keep:
            write_whole(path, points.tolist())
    return points


@lru_cache(maxsize=8)
def _stored(path: Path, _size: int) -> Array:
    return np.array(json.loads(path.read_bytes()))
