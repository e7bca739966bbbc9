"""Solvers that make the same calls in a study as under COCO's own observer."""

import numpy as np
from scipy.optimize import OptimizeResult


def compass(fun, x0, maxfev, smallest=1e-6, **_):
    """Step along each axis, and stop early once the steps are small."""
    x, best, step, calls = x0, fun(x0), 1.0, 1
    while step > smallest:
        before = best
        for move in np.vstack([np.eye(len(x)), -np.eye(len(x))]):
            if calls < maxfev:
                calls += 1
                if (value := fun(trial := np.clip(x + step * move, -5, 5))) < best:
                    x, best = trial, value
        step /= 1 if best < before else 2
    return OptimizeResult(x=x)


def darts(fun, x0, maxfev, **_):
    """Throw at random around the best point, ever closer, until the budget is spent."""
    x, best, rng = x0, fun(x0), np.random.default_rng(1)
    for step in np.geomspace(3, 1e-5, maxfev - 1):
        if (value := fun(trial := np.clip(x + step * rng.normal(size=len(x)), -5, 5))) < best:
            x, best = trial, value
    return OptimizeResult(x=x)


def fragile(fun, x0, maxfev, **_):
    """Fail on the instances whose values are negative."""
    if fun(x0) < 0:
        raise ValueError("negative")
    return compass(fun, x0, maxfev - 1)
