"""SciPy's DIRECT and differential evolution, which search a whole box."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import optimize
from scipy.optimize import Bounds, NonlinearConstraint, OptimizeResult

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError, require_whole
from surrogate_core.optimize.baselines.blackbox import Blackbox, takes_design_problems

LEAST_POPULATION = 5  # that SciPy takes


def check_settings(popsize: object = 1, locally_biased: object = True, **_: object) -> None:
    """Raise a SettingError for a value that neither solver can use."""
    require_whole("popsize", popsize, 1, 1000)
    if not isinstance(locally_biased, bool):
        raise SettingError("locally_biased", f"must be true or false, not {locally_biased!r}.")


def direct(
    fun: Callable[[Array], float],
    x0: Array,
    *,
    blackbox: Blackbox,
    locally_biased: bool = True,
    **_: Any,
) -> OptimizeResult:
    """Return the best call of DIRECT, which begins at the centre of the box whatever the start."""
    budget = blackbox.calls_left

    def value(row: Array) -> float:
        return float(np.nan_to_num(blackbox.or_raise(row[None])[0, 0], nan=np.inf))

    def search(_: Array) -> None:
        if blackbox.calls_left == budget:  # a second search would repeat the first
            limits = {"maxfun": budget, "maxiter": budget, "vol_tol": 0.0, "len_tol": 0.0}
            ends = Bounds(blackbox.lower, blackbox.upper)
            optimize.direct(value, ends, locally_biased=locally_biased, **limits)

    return OptimizeResult(x=blackbox.restart(search, x0, 1, np.random.default_rng(0)))


direct.supports = {"space", "noisy"}  # type: ignore[attr-defined]


@takes_design_problems(most_in_flight=1)
def differential_evolution(
    fun: Callable[[Array], float],
    x0: Array,
    *,
    blackbox: Blackbox,
    seed: int,
    popsize: int = 15,
    **_: Any,
) -> OptimizeResult:
    """Return the best call of differential evolution, with `popsize` points for each input."""
    rng = np.random.default_rng(seed)
    size = max(popsize * len(blackbox.lower), LEAST_POPULATION)

    @lru_cache(
        maxsize=size if blackbox.limits else 0
    )  # SciPy asks for the value and the limits apart
    def outputs(row: bytes) -> Array:
        return np.nan_to_num(blackbox.or_raise(np.frombuffer(row)[None])[0], nan=np.inf)

    def search(design: Array) -> None:
        sets = NonlinearConstraint(lambda row: outputs(row.tobytes())[1:], -np.inf, 0)
        optimize.differential_evolution(
            lambda row: outputs(row.tobytes())[0],
            Bounds(blackbox.lower, blackbox.upper),
            init=np.resize(design, (size, design.shape[1])),
            constraints=sets if blackbox.limits else (),
            integrality=blackbox.is_discrete,
            maxiter=blackbox.calls_left,
            tol=0,  # its default is a share of the value, so an offset would end the search
            polish=False,  # which would take gradients
            rng=rng,
        )

    return OptimizeResult(x=blackbox.restart(search, x0, size, rng))
