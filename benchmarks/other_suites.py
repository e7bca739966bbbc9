"""The solvers on BBOB and CUTEst, two suites beyond the built-in problems.

    pip install ".[peers]" coco-experiment optiprofiler
    python benchmarks/other_suites.py bbob|cutest [SOLVER ...]

Every score is taken at the returned point. docs/optimisers.md has the results.
"""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module, resources
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import OptimizeResult
from threadpoolctl import threadpool_limits

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import Budget
from surrogate_core.core.evaluation import Evaluation
from surrogate_core.core.method import is_optimizer_class
from surrogate_core.core.optimizer import drive
from surrogate_core.core.targets import load
from surrogate_core.study.registry import registered

DEFAULT_SOLVERS = ("svr_trust_region", "cobyqa", "bobyqa", "nelder_mead")
BBOB_INSTANCES = range(71, 81)  # constants were tuned on instances below 60
BBOB_TARGETS = np.logspace(2, -8, 51)
# Four have thousands of data points, and four have branches, which our compiled copies lack.
LEFT_OUT = {"FBRAIN3LS", "VESUVIALS", "VESUVIOLS", "VESUVIOULS"}
LEFT_OUT |= {"DJTL", "ENSOLS", "HELIX", "ROSZMAN1LS"}


def solve(solver: str, function: Callable[[Array], float], x0: Array, **options: Any) -> Any:
    method, budget = load(registered("solver")[solver].target), Budget(options["maxfev"])
    if not is_optimizer_class(method):
        return method(function, x0, **options)

    def evaluate(points: Sequence[Array]) -> list[Evaluation]:
        return [Evaluation(budget.spend() - 1, x, function(x)) for x in points]

    return OptimizeResult(x=drive(method(x0, **options), evaluate, budget))


def bbob(solvers: tuple[str, ...]) -> None:
    """Print the share of targets reached in 5 inputs and 500 calls, from the centre of the box."""
    cocoex = import_module("cocoex")
    for solver in solvers:
        shares, ripples = np.zeros((24, len(BBOB_INSTANCES))), 0
        for row, column in np.ndindex(shares.shape):
            function = cocoex.BareProblem("bbob", row + 1, 5, BBOB_INSTANCES[column])
            result = solve(
                solver, function, np.zeros(5), bounds=[(-5, 5)] * 5, radius=2, maxfev=500
            )
            shares[row, column] = np.mean(
                function(result.x) - function.best_value() <= BBOB_TARGETS
            )
            ripples += result.get("ripple", 0) > 0
        error = shares.mean(axis=0).std(ddof=1) / np.sqrt(len(BBOB_INSTANCES))
        print(f"{solver}: {shares.mean():.3f} ± {error:.3f}, a ripple reported in {ripples} runs")
        print(*(f"f{row + 1} {share:.2f}" for row, share in enumerate(shares.mean(axis=1))))


def cutest(solvers: tuple[str, ...]) -> None:
    """Print the share of unconstrained problems, of up to 10 inputs, solved in 50·(n + 1) calls.

    The minimum is taken to be the lowest value that any of the solvers returned.
    """
    package = "optiprofiler.problem_libs.s2mpj"
    table = pd.read_csv(str(resources.files(package) / "probinfo_python.csv"))
    names = table.query("ptype == 'u' and dim <= 10 and isfeasibility == 0").problem_name
    gaps = []
    for name in names[~names.isin(LEFT_OUT)]:
        problem = import_module(package).s2mpj_load(name)
        ends = [
            solve(each, problem.fun, problem.x0, maxfev=50 * (problem.n + 1)) for each in solvers
        ]
        values = np.array([problem.fun(end.x) for end in ends])
        lowest = np.nanmin(values)
        gaps.append((values - lowest) / ((problem.fun(problem.x0) - lowest) or 1.0))
    for solver, solved in zip(solvers, np.transpose(gaps) <= 1e-5, strict=True):
        halves = f"tuned on {solved[::2].mean():.1%}, held back {solved[1::2].mean():.1%}"
        print(f"{solver}: {solved.mean():.1%} of {len(solved)}; {halves}")


if __name__ == "__main__":
    with threadpool_limits(1):
        {"bbob": bbob, "cutest": cutest}[sys.argv[1]](tuple(sys.argv[2:]) or DEFAULT_SOLVERS)
