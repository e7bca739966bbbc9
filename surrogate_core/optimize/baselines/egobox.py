"""egobox's efficient global optimisation, with the trust regions of TREGO."""

import os
from collections.abc import Callable
from typing import Any

import egobox as library
import numpy as np
from scipy.optimize import OptimizeResult

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError
from surrogate_core.optimize.baselines.blackbox import Blackbox, takes_design_problems

# egobox accepts a point this far beyond its bound, so it aims as far inside each limit.
TOLERANCE = 1e-6


def check_settings(trego: object = True, **_: object) -> None:
    if not isinstance(trego, bool):
        raise SettingError("trego", f"must be true or false, not {trego!r}.")


@takes_design_problems()
def egobox(
    fun: Callable[[Array], float],
    x0: Array,
    *,
    blackbox: Blackbox,
    seed: int,
    trego: bool = True,
    **_: Any,
) -> OptimizeResult:
    """Return the best call of egobox's `Egor`, which starts afresh whenever it has converged.

    Its `suggest` takes no TREGO steps, so it makes the calls itself, in batches of `parallel`.
    """
    os.environ.setdefault("EGOBOX_LOG", "off")  # it logs the end of every run as an error
    rng = np.random.default_rng(seed)
    ends = blackbox.lower, blackbox.upper
    size = -(-2 * (len(blackbox.lower) + 1) // blackbox.parallel) * blackbox.parallel

    def search(design: Array) -> None:
        # With a category, egobox crashes on any design but its own.
        initial = {"n_doe": size} if blackbox.is_category.any() else {"x_doe": design}
        library.Egor(
            list(map(_input, *ends, blackbox.is_discrete, blackbox.is_category)),
            cstr_specs=[library.CstrSpec.leq(-TOLERANCE, tol=TOLERANCE)] * blackbox.limits or None,
            qei_config=library.QEiConfig(batch=blackbox.parallel),
            trego=trego,
            failsafe_strategy=library.FailsafeStrategy.IMPUTATION,  # VIABILITY crashes TREGO
            **initial,
        ).minimize(
            blackbox.or_raise,
            max_iters=blackbox.calls_left,
            seed=int(rng.integers(2**31)),
            stop_on_error=True,
        )

    return OptimizeResult(x=blackbox.restart(search, x0, size, rng))


def _input(low: float, high: float, is_discrete: bool, is_category: bool) -> Any:
    if is_category:
        return library.XSpec(library.XType.ENUM, [high + 1])
    return library.XSpec(library.XType.INT if is_discrete else library.XType.FLOAT, [low, high])
