"""What it costs the trust region to resume from calls that it would not repeat.

Each run is cut short, and one of its early points is moved by a rounding error, as on another
processor. The resumed run is compared with the uninterrupted one. About a minute.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import OptimizeResult

from surrogate_core import svr_trust_region
from surrogate_core.core.arrays import Array
from surrogate_core.problems.more_wild import MORE_WILD
from surrogate_core.sources.formula import Formula

PROBLEMS = [each for each in MORE_WILD.values() if each.inputs <= 6]
GRADIENTS = {"practical": 40, "paper": 100}  # the budgets, over inputs + 1
CUTS = (0.25, 0.5, 0.9)
FLOOR = 1e-9


def solve(
    problem: Formula,
    variant: str,
    noise: float,
    seed: int,
    resume: tuple[Array, Array] | None = None,
) -> tuple[OptimizeResult, float]:
    """Return the result, and the number of digits of the starting gap that it has closed."""
    rng, start = np.random.default_rng(seed), np.array(problem.start)
    result = svr_trust_region(
        lambda x: problem(x) * (1 + noise * rng.normal()),
        start,
        variant=variant,
        maxfev=GRADIENTS[variant] * (problem.inputs + 1),
        resume=resume,
    )
    gap = (problem(result.x) - problem.minimum) / (problem(start) - problem.minimum)
    return result, -np.log10(max(gap, FLOOR))


def compare(problem: Formula, variant: str, noise: float) -> Iterator[tuple[float, ...]]:
    """Yield, for each cut, the digits without and with it, and the ratio of the calls."""
    whole, digits = solve(problem, variant, noise, seed=0)
    for cut in CUTS:
        points = whole.history_x[: int(cut * whole.nfev)].copy()
        points[min(2 * problem.inputs + 7, len(points) - 1)] *= 1 + 1e-15
        calls = points, whole.history_fun[: len(points)]
        resumed, resumed_digits = solve(problem, variant, noise, 1, calls)
        yield digits, resumed_digits, resumed.nfev / whole.nfev


if __name__ == "__main__":
    print(f"{len(PROBLEMS)} problems. Variant, noise, mean digits whole and resumed, calls' ratio:")
    for variant, noise in (("practical", 0), ("practical", 0.01), ("paper", 0)):
        rows = [row for problem in PROBLEMS for row in compare(problem, variant, noise)]
        print(variant, noise, *(f"{mean:.2f}" for mean in np.mean(rows, axis=0)), flush=True)
