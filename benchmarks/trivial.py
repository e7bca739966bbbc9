"""Plug-ins whose own cost is nothing, or is known, so that the pipeline's can be measured."""

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array


def stay(fun: Callable[[Array], float], x0: Array, level: int = 0, **_: Any) -> Any:
    fun(x0)
    return SimpleNamespace(x=x0)


def spin(fun: Callable[[Array], float], x0: Array, seconds: float, level: int = 0, **_: Any) -> Any:
    """Uses `seconds` of processor time, so that sharing a core with the pipeline shows."""
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass
    return stay(fun, x0)


def uneven(fun: Callable[[Array], float], x0: Array, level: int, **_: Any) -> Any:
    """Mostly quick, with slow trials among them. Logs when it was busy."""
    started = time.time()
    time.sleep({0: 4.0, 5: 1.5, 6: 1.5}.get(level % 17, 0.01))
    with open("busy.log", "a") as log:  # noqa: PTH123
        print(started, time.time(), file=log)
    return stay(fun, x0)


def scatter(fun: Callable[[Array], float], x0: Array, bounds: Any, maxfev: int, **_: Any) -> Any:
    """Random search with its points drawn in blocks, as in COCO's example."""
    best, lowest = x0, np.inf
    for done in range(0, maxfev, 5000):
        points = np.random.uniform(*np.transpose(bounds), (min(5000, maxfev - done), len(x0)))
        values = [fun(x) for x in points]
        if values[row := np.argmin(values)] < lowest:
            best, lowest = points[row], values[row]
    return SimpleNamespace(x=best)


class Mean:
    def __init__(self, level: int = 0) -> None:
        self.level = level

    def fit(self, X: Array, y: Array) -> None:
        self.mean_ = y.mean()

    def predict(self, X: Array) -> Array:
        return np.full(len(X), self.mean_)
