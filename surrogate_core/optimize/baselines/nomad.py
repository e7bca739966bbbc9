"""NOMAD's mesh adaptive direct search, through PyNomadBBO."""

from collections.abc import Callable
from typing import Any

import numpy as np
import PyNomad
from scipy.optimize import OptimizeResult

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.baselines.blackbox import Blackbox, takes_design_problems

SEEDS = 1000  # NOMAD's start-up time grows with the value of its seed


@takes_design_problems()
def nomad(
    fun: Callable[[Array], float],
    x0: Array,
    *,
    blackbox: Blackbox,
    seed: int,
    **_: Any,
) -> OptimizeResult:
    """Return the best call of NOMAD, which starts afresh whenever it has converged.

    Limits get the progressive barrier. Categories are integers, as this interface has no others.
    """
    rng = np.random.default_rng(seed)
    # NOMAD crashes on a lone integer, which is therefore real here and rounded for its calls.
    types = np.where(blackbox.is_discrete & (len(blackbox.lower) > 1), "I", "R")

    def evaluate(points: list[Any]) -> list[bool]:
        found = blackbox(np.array([[p.get_coord(k) for k in range(p.size())] for p in points]))
        for point, outputs in zip(points, found, strict=True):
            point.setBBO(_text(outputs).encode())
        return np.isfinite(found[:, 0]).tolist()

    def callback(asked: Any) -> Any:
        if blackbox.parallel == 1:
            return evaluate([asked])[0]
        return evaluate([asked.get_x(k) for k in range(asked.size())])

    def search(design: Array) -> None:
        starts = design[np.isfinite(blackbox(design)[:, 0])]
        if not len(starts) or not blackbox.calls_left:
            return
        parameters = [
            f"DIMENSION {len(blackbox.lower)}",
            f"BB_INPUT_TYPE ( {' '.join(types)} )",
            "BB_OUTPUT_TYPE OBJ" + " PB" * blackbox.limits,
            f"BB_MAX_BLOCK_SIZE {blackbox.parallel}",
            f"MAX_BB_EVAL {len(starts) + blackbox.calls_left}",
            f"SEED {rng.integers(1, SEEDS)}",
            "DISPLAY_DEGREE 0",
            *(f"X0 {k} ( {_text(z)} )" for k, z in enumerate(starts)),
        ]
        # NOMAD skips seeding if its last run in this process had the same seed.
        PyNomad.setSeed(0)
        PyNomad.optimize(callback, [], blackbox.lower.tolist(), blackbox.upper.tolist(), parameters)

    return OptimizeResult(x=blackbox.restart(search, x0, 2 * (len(blackbox.lower) + 1), rng))


def _text(numbers: Array) -> str:
    return " ".join(map(repr, numbers.tolist()))
