"""Times of predicting 100,000 points beside egobox's, as ratios of CPU time on one thread.

    python benchmarks/predict_speed.py [FUNCTION ...]

Each model fits the same design, of ten rows per input, of every function in two suites. It also
times `sensitivity()` at 10 inputs and 200 rows, and measures the memory that predicting needs.
"""

import os
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import egobox
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from surrogate_core import AutoSurrogate, Kriging, Surrogate
from surrogate_core.core.arrays import Array
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.final_model.recipe import Recipe
from surrogate_core.problems.registry import PROBLEMS, SUITES
from surrogate_core.sources.facts import ProblemFacts
from surrogate_core.study.registry import BUILT_IN

POINTS = 100_000


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def design(name: str, rows: int) -> tuple[Array, Array]:
    problem = PROBLEMS[name]
    X = maximin_lhs(rows, problem.inputs, np.random.default_rng(0))
    return X, np.array([problem(x) for x in problem.space.from_unit_cube(X)])


def predicting(name: str) -> dict[str, float]:
    X, y = design(name, 10 * PROBLEMS[name].inputs)
    points = np.random.default_rng(1).random((POINTS, X.shape[1]))
    models = {"egobox": egobox.Gpx.builder(seed=0), "kriging": Kriging(), "auto": AutoSurrogate()}
    return {k: cpu_seconds(partial(model.fit(X, y).predict, points)) for k, model in models.items()}


def sensitivity_seconds(name: str) -> float:
    """For `auto`, where a run has not stored the indices."""
    X, y = design(name, 200)
    facts = ProblemFacts("function", [f"x{k}" for k in range(10)], bounds=[[0, 1]] * 10)
    model = Surrogate(
        Recipe("auto", BUILT_IN["auto"].target, {}, "y", facts, X, y, X[:0], 200, 0.0)
    )
    return cpu_seconds(model.sensitivity)


def megabytes_beyond_the_result(model: AutoSurrogate, count: int) -> float:
    points = np.random.default_rng(1).random((count, model.n_features_in_))
    tracemalloc.start()
    size = model.predict(points).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - size) / 1e6


if __name__ == "__main__":
    os.environ["RAYON_NUM_THREADS"] = "1"  # egobox's threads
    names = sys.argv[1:] or [*SUITES["engineering"], *SUITES["rough"]]
    with threadpool_limits(1):
        predicting("branin")  # the first call of each loads more of its library
        table = pd.DataFrame(map(predicting, names), names)
        ratios = table.div(table.egobox, axis=0)
        summary = {
            "time over egobox's": np.exp(np.log(ratios).mean()),
            "at most": ratios.max(),
            "on": ratios.idxmax(),
            "slower on": (ratios > 1).sum(),
            "median seconds": table.median(),
        }
        print(f"{len(names)} functions\n{pd.DataFrame(summary).to_string(float_format='%.3f')}")
        for name in ("wing_weight", "sparse_peak"):
            print(f"sensitivity() on {name}: {sensitivity_seconds(name):.2f} s")
        model = AutoSurrogate().fit(*design("borehole", 80))
        for count in (10_000, 300_000):
            extra = megabytes_beyond_the_result(model, count)
            print(f"Memory for {count:,} points, beyond the result: {extra:.1f} MB")
