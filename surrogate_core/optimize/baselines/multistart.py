"""SciPy's COBYQA as a global search, restarted from anywhere in the box."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, NonlinearConstraint, OptimizeResult, minimize

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.baselines.blackbox import Blackbox, takes_design_problems

RADIUS = 0.2  # of each descent at its start, as a share of the box's sides
MARGIN = 1e-7  # inside the limits, which COBYQA approaches from either side
PENALTY = 10  # on the violations, to pick the first descent's start


@takes_design_problems(most_in_flight=1)
def cobyqa_multistart(
    fun: Callable[[Array], float],
    x0: Array,
    *,
    blackbox: Blackbox,
    seed: int,
    **_: Any,
) -> OptimizeResult:
    """Return the best call of descents from the best of a design, and then from random points.

    Integers and categories are rounded. Outputs are scaled by their spread in the design.
    """
    rng = np.random.default_rng(seed)
    unit_box, options = Bounds(0, np.ones_like(blackbox.lower)), {"initial_tr_radius": RADIUS}
    options["final_tr_radius"] = 1e-6 if blackbox.limits else 1e-4

    def descend(start: Array, scales: Array) -> None:
        known: dict[bytes, Array] = {}  # SciPy asks for the value and the limits apart

        def outputs(unit: Array) -> Array:
            if unit.tobytes() not in known:
                row = blackbox.lower + unit * (blackbox.upper - blackbox.lower)
                known[unit.tobytes()] = blackbox.or_raise(row[None])[0] / scales
            return known[unit.tobytes()]

        sets = [NonlinearConstraint(lambda unit: outputs(unit)[1:], -np.inf, -MARGIN)]
        given = {
            "bounds": unit_box,
            "constraints": sets if blackbox.limits else (),
            "options": options,
        }
        minimize(lambda unit: outputs(unit)[0], start, method="COBYQA", **given)

    def search(design: Array) -> None:
        values = blackbox(design)
        if not (worked := np.isfinite(values[:, 0])).any():
            return
        design, values = design[worked], values[worked]
        scales = np.median(abs(values - np.median(values, axis=0)), axis=0)
        scales[scales == 0] = 1
        scaled = values / scales
        best = design[np.argmin(scaled[:, 0] + PENALTY * scaled[:, 1:].clip(min=0).sum(axis=1))]
        start, before = (best - blackbox.lower) / (blackbox.upper - blackbox.lower), None
        while (left := blackbox.calls_left) not in (0, before):
            descend(start, scales)
            start, before = rng.random(len(start)), left

    return OptimizeResult(x=blackbox.restart(search, x0, 2 * (len(blackbox.lower) + 1), rng))
