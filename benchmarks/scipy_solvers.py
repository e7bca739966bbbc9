"""Three of SciPy's solvers, as they are, in a form that both a study and OptiProfiler take."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize

CALLS_PER_INPUT = 100
Function = Callable[[Any], float]


def _solve(method: str, fun: Function, x0: Any) -> Any:
    x = minimize(fun, x0, method=method, options={"maxfev": CALLS_PER_INPUT * len(x0)}).x
    return x if np.isfinite(x).all() else x0


def cobyqa(fun: Function, x0: Any) -> Any:
    return _solve("COBYQA", fun, x0)


def nelder_mead(fun: Function, x0: Any) -> Any:
    return _solve("Nelder-Mead", fun, x0)


def powell(fun: Function, x0: Any) -> Any:
    return _solve("Powell", fun, x0)


def in_a_study(fun: Function, x0: Any, name: str, **_: Any) -> OptimizeResult:
    return OptimizeResult(x=globals()[name](fun, x0))
