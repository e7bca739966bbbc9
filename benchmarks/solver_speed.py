"""The SVR trust region's own time for each call, over that of SciPy's COBYQA in the same run."""

import time
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from surrogate_core import svr_trust_region
from surrogate_core.core.arrays import Array
from surrogate_core.optimize.baselines.scipy import cobyqa
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.sources.formula import Formula

CASES = {
    "2 inputs": ["mw07_rosenbrock", "mw13_freudenstein_roth", "mw26_jennrich_sampson"],
    "6 inputs": ["mw19_watson", "mw29_chebyquad", "mw44_cube"],
    "12 inputs": ["mw23_watson", "mw42_bdqrtic", "mw50_mancino"],
    "12 inputs, constrained": [f"mw42_bdqrtic_in_{shape}" for shape in ("box", "polytope", "ball")],
    "30 inputs": ["broyden_tridiagonal_30", "linear_full_rank_30"],
}


def own_times(solver: Callable[..., Any], problem: Formula, noise: float, budget: int) -> Array:
    """The seconds between each call's end and the next one's start."""
    rng, marks = np.random.default_rng(0), []

    def timed(x: Array) -> float:
        marks.append(time.process_time())
        value = problem(x) * rng.normal(1, noise)
        marks.append(time.process_time())
        return value

    sets = {"bounds": problem.bounds, "constraints": problem.constraints}
    solver(timed, np.array(problem.start), maxfev=budget, **sets)
    return np.diff(marks)[1::2]


def main() -> None:
    for title, names in CASES.items():
        for noise in (0, 0.01):
            problems = [PROBLEMS[name] for name in names]
            ours, theirs = (
                np.concatenate(
                    [own_times(solver, p, noise, 100 * (p.inputs + 1)) for p in problems]
                )
                for solver in (svr_trust_region, partial(cobyqa, restarts=False))
            )
            ratio = ours.mean() / theirs.mean()
            print(f"{title}, noise {noise}: {1e3 * ours.mean():.2f} ms, {ratio:.2f} of COBYQA's")

    # A level that keeps falling keeps the solver going.
    calls = count(100)
    drifting = Formula(
        lambda x: 1 + np.sum((x - 1) ** 2) + 1e4 / next(calls), 6, 1, start=(0.0,) * 6
    )
    times = own_times(svr_trust_region, drifting, 0.01, 20_000)
    print(f"By fifths of {len(times) + 1:,} calls:", end=" ")
    print(*(f"{1e3 * part.mean():.2f} ms" for part in np.array_split(times, 5)), sep=", ")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
