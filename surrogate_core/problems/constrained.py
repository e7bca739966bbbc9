"""Moré–Wild problems in a box, a polytope or a ball that keeps them from their free minimum."""

from dataclasses import replace

import numpy as np
from scipy.optimize import LinearConstraint

from surrogate_core.core.constraints import Ball
from surrogate_core.problems.more_wild import MORE_WILD
from surrogate_core.sources.formula import Formula

# The problem, the reach of its sets from the start, and the lowest known value in each. The reach
# is 0.6 of the distance to the free minimum. SLSQP finds the same lowest value from 12 starts.
_TABLE: list[tuple[str, float, tuple[float, float, float]]] = [
    ("mw01_linear_full_rank", 3.6, (41.76, 59.03746939, 41.76)),
    ("mw07_rosenbrock", 1.3, (1.640723379, 2.458583688, 1.636813483)),
    ("mw11_powell_singular", 2.0, (7.1965843, 9.089386127, 1.862977832)),
    ("mw15_bard", 0.98, (2.93588421, 7.807295807, 2.188965406)),
    ("mw17_kowalik_osborne", 0.26, (0.0003911546685, 0.0004955054956, 0.0003558508591)),
    ("mw19_watson", 1.5, (0.007855961901, 0.01007585805, 0.004175504865)),
    ("mw21_watson", 3.7, (6.861807848e-06, 5.924814375e-06, 2.488645181e-06)),
    ("mw25_box_3d", 11.0, (262.5357709, 145.9858237, 101.0044136)),
    ("mw26_jennrich_sampson", 0.089, (461.2473337, 132.2352482, 384.6155562)),
    ("mw27_brown_dennis", 23.0, (937944.6697, 564357.3481, 278175.7924)),
    ("mw29_chebyquad", 0.083, (0.01649161742, 0.01794805386, 0.01022395302)),
    ("mw39_bdqrtic", 1.4, (62.38636849, 186.1531993, 37.99677719)),
    ("mw42_bdqrtic", 1.6, (156.6807716, 413.2132244, 91.96942222)),
    ("mw43_cube", 0.67, (7.699467851, 23.47183431, 2.583794035)),
    ("mw48_mancino", 25.0, (588766376.6, 2079356956.0, 547098165.8)),
    ("mw52_heart8", 0.15, (0.03361447877, 0.04073346748, 0.01396323179)),
]


def confined(problem: Formula, shape: str, reach: float, minimum: float) -> Formula:
    """Return the problem in a box, a polytope or a ball of size `reach` around its start."""
    start, n = np.array(problem.start), problem.inputs
    problem, side = replace(problem, minimum=minimum), reach / np.sqrt(n)
    if shape == "ball":
        return replace(problem, constraints=(Ball(start, reach),))
    if shape == "box":
        return replace(problem, bounds=tuple((x - side, x + side) for x in start.tolist()))
    # 2n slabs in scattered directions.
    rows = np.cos(np.outer(np.arange(1, 2 * n + 1) ** 2, np.arange(1, n + 1)))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    slabs = LinearConstraint(rows, rows @ start - side, rows @ start + side)
    return replace(problem, constraints=(slabs,))


CONSTRAINED = {
    f"{name}_in_{shape}": confined(MORE_WILD[name], shape, reach, minimum)
    for name, reach, minima in _TABLE
    for shape, minimum in zip(("box", "polytope", "ball"), minima, strict=True)
}
