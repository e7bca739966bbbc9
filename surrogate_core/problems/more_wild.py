"""The 53 problems of Moré and Wild (2009): unconstrained sums of squares, in the standard order."""

from collections.abc import Sequence

import numpy as np

from surrogate_core.problems import residuals
from surrogate_core.sources.formula import Formula, Residuals

# A problem starts from its function's standard point, or from ten times that point.
NEAR, BOTH = (1,), (1, 10)


def _evenly_spaced(n: int) -> list[float]:
    return [j / (n + 1) for j in range(1, n + 1)]


def _mancino_start(n: int) -> list[float]:
    return (-8.710996e-4 * residuals.mancino(np.zeros(n))).tolist()


# Residuals, standard point, lowest known value, starts. Freudenstein–Roth has the local minimum
# that local methods reach from its starts; a run that finds the global one, 0, counts as solved.
_FAMILIES: list[tuple[Residuals, Sequence[float], float, tuple[int, ...]]] = [
    (residuals.linear_full_rank, [1] * 9, 36.0, BOTH),
    (residuals.linear_rank_1, [1] * 7, 8.38028169, BOTH),
    (residuals.linear_rank_1_zeros, [1] * 7, 9.88059701, BOTH),
    (residuals.rosenbrock, [-1.2, 1], 0.0, BOTH),
    (residuals.helical_valley, [-1, 0, 0], 0.0, BOTH),
    (residuals.powell_singular, [3, -1, 0, 1], 0.0, BOTH),
    (residuals.freudenstein_roth, [0.5, -2], 48.9842537, BOTH),
    (residuals.bard, [1, 1, 1], 0.00821487731, BOTH),
    (residuals.kowalik_osborne, [0.25, 0.39, 0.415, 0.39], 0.000307505604, NEAR),
    (residuals.meyer, [0.02, 4000, 250], 87.9458552, NEAR),
    (residuals.watson, [0.5] * 6, 0.00228767005, BOTH),
    (residuals.watson, [0.5] * 9, 1.39976014e-06, BOTH),
    (residuals.watson, [0.5] * 12, 4.72238345e-10, BOTH),
    (residuals.box_3d, [0, 10, 20], 0.0, NEAR),
    (residuals.jennrich_sampson, [0.3, 0.4], 124.362182, NEAR),
    (residuals.brown_dennis, [25, 5, -5, -1], 85822.2016, BOTH),
    (residuals.chebyquad, _evenly_spaced(6), 0.0, NEAR),
    (residuals.chebyquad, _evenly_spaced(7), 0.0, NEAR),
    (residuals.chebyquad, _evenly_spaced(8), 0.00351687373, NEAR),
    (residuals.chebyquad, _evenly_spaced(9), 0.0, NEAR),
    (residuals.chebyquad, _evenly_spaced(10), 0.0047727137, NEAR),
    (residuals.chebyquad, _evenly_spaced(11), 0.00279976155, NEAR),
    (residuals.brown_almost_linear, [0.5] * 10, 0.0, NEAR),
    (residuals.osborne_1, [0.5, 1.5, 1, 0.01, 0.02], 5.4648947e-05, NEAR),
    (residuals.osborne_2, [1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5], 0.0401377363, BOTH),
    (residuals.bdqrtic, [1] * 8, 10.2389734, NEAR),
    (residuals.bdqrtic, [1] * 10, 18.2811618, NEAR),
    (residuals.bdqrtic, [1] * 11, 22.2605917, NEAR),
    (residuals.bdqrtic, [1] * 12, 26.2727664, NEAR),
    (residuals.cube, [0.5] * 5, 0.0, NEAR),
    (residuals.cube, [0.5] * 6, 0.0, NEAR),
    (residuals.cube, [0.5] * 8, 0.0, NEAR),
    (residuals.mancino, _mancino_start(5), 0.0, BOTH),
    (residuals.mancino, _mancino_start(8), 0.0, NEAR),
    (residuals.mancino, _mancino_start(10), 0.0, NEAR),
    (residuals.mancino, _mancino_start(12), 0.0, BOTH),
    (residuals.heart8, [-0.3, -0.39, 0.3, -0.344, -1.2, 2.69, 1.59, -1.5], 0.0, BOTH),
]


def _problems() -> dict[str, Formula]:
    problems: dict[str, Formula] = {}
    for vector, point, minimum, factors in _FAMILIES:
        for factor in factors:
            name, start = f"mw{len(problems) + 1:02d}_{vector.__name__}", np.multiply(factor, point)
            problems[name] = Formula.of_squares(vector, minimum, start.tolist())
    return problems


MORE_WILD = _problems()
