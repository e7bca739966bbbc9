"""Fitting times beside SMT's and scikit-learn's, on one thread.

    python benchmarks/model_speed.py

scikit-learn's GP makes one descent here, with no restarts, which is its fastest setting.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from surrogate_core import AutoSurrogate, Kriging
from surrogate_core.arrays import Array
from surrogate_core.models.peers import ScikitGP
from surrogate_core.models.smt_peer import SMTKriging
from surrogate_core.problems.designs import maximin_lhs
from surrogate_core.problems.registry import PROBLEMS

# Ten rows for each input, but for the last.
CASES = {
    "sobol_g": 40,
    "friedman": 50,
    "hartmann6": 60,
    "borehole": 80,
    "wing_weight": 100,
    "torsion_vibration": 150,
    "piston": 200,
}
SEEDS = 2
MODELS: dict[str, Callable[[], Any]] = {
    "smt": SMTKriging,
    "sklearn": lambda: ScikitGP(restarts=0),
    "kriging": Kriging,
    "auto": AutoSurrogate,
}


def sample(name: str, rows: int, seed: int) -> tuple[Array, Array]:
    problem = PROBLEMS[name]
    X = maximin_lhs(rows, problem.inputs, np.random.default_rng(seed))
    return X, np.array([problem(x) for x in problem.from_unit_cube(X)])


def compare(name: str, rows: int, seed: int) -> dict[str, float]:
    (X, y), (points, truth) = sample(name, rows, seed), sample(name, 500, 99)
    seconds, errors = {}, {}
    for label, make in MODELS.items():
        started = time.perf_counter()
        model = make().fit(X, y)
        seconds[label] = time.perf_counter() - started
        errors[label] = np.linalg.norm(model.predict(points) - truth)
    return {
        "SMT's seconds": seconds["smt"],
        "kriging: × SMT": seconds["smt"] / seconds["kriging"],
        "kriging: × sklearn": seconds["sklearn"] / seconds["kriging"],
        "kriging: error / SMT's": errors["kriging"] / errors["smt"],
        "auto: × SMT": seconds["smt"] / seconds["auto"],
    }


if __name__ == "__main__":
    with threadpool_limits(1):
        compare("branin", 20, 0)  # the first call of each loads more of its library
        logs = {
            f"{name}, {rows} rows": np.log(
                pd.DataFrame(compare(name, rows, seed) for seed in range(SEEDS))
            ).mean()
            for name, rows in CASES.items()
        }
    table = pd.DataFrame(logs).T
    table.loc["geometric mean"] = table.mean()
    print(np.exp(table).to_string(float_format="{:.2f}".format))
