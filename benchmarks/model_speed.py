"""Fitting times beside egobox's, as ratios of CPU time on one thread.

    python benchmarks/model_speed.py

Each model fits the same designs, of ten rows per input, of every function in two suites.
"""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from outside_models import EgoboxKriging
from threadpoolctl import threadpool_limits

from surrogate_core import AutoSurrogate, Kriging
from surrogate_core.core.arrays import Array
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.problems.registry import PROBLEMS, SUITES

FITS: dict[str, Callable[[Array, Array], Any]] = {
    "egobox": lambda X, y: EgoboxKriging().fit(X, y),
    "kriging": lambda X, y: Kriging().fit(X, y),
    "kriging, with deviations": lambda X, y: Kriging().fit(X, y).predict(X[:1], return_std=True),
    "auto": lambda X, y: AutoSurrogate().fit(X, y),
}


def cpu_seconds(name: str) -> dict[str, float]:
    problem = PROBLEMS[name]
    X = maximin_lhs(10 * problem.inputs, problem.inputs, np.random.default_rng(0))
    y, seconds = np.array([problem(x) for x in problem.space.from_unit_cube(X)]), {}
    for label, fit in FITS.items():
        started = time.process_time()
        fit(X, y)
        seconds[label] = time.process_time() - started
    return seconds


if __name__ == "__main__":
    os.environ["RAYON_NUM_THREADS"] = "1"  # egobox's threads
    with threadpool_limits(1):
        cpu_seconds("branin")  # the first call of each loads more of its library
        table = pd.DataFrame(map(cpu_seconds, (*SUITES["engineering"], *SUITES["rough"])))
    ratios = table.div(table.egobox, axis=0)
    summary = {
        "time over egobox's": np.exp(np.log(ratios).mean()),
        "at most": ratios.max(),
        "median seconds": table.median(),
    }
    print(pd.DataFrame(summary).to_string(float_format="{:.3f}".format))
