"""Mathematical test functions from the literature on emulation."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.sources.formula import Formula

# fmt: off
_HARTMANN = {  # by inputs: each well's steepness, and its centre times 10,000
    3: (
        [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
    ),
    6: (
        [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14],
         [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]],
        [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
         [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]],
    ),
}
_WELCH_SLOPES = [
    0, 0.05, 0.08, 0, 1, -0.03, 0.03, 0, -0.09, -0.01,
    -0.07, 0, 0, -0.04, 0.06, 0, -0.01, -0.03, -5, 0,
]
# fmt: on


def branin(x: Array) -> float:
    """Return Branin's function, which has three equally low minima."""
    valley = x[1] - 5.1 * x[0] ** 2 / (4 * np.pi**2) + 5 * x[0] / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def friedman(x: Array) -> float:
    """Return Friedman's function: one interaction, one parabola and two slopes."""
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def hartmann(x: Array) -> float:
    """Return Hartmann's function in three or six inputs, a sum of four Gaussian wells."""
    steepness, centres = map(np.array, _HARTMANN[len(x)])
    return -np.exp(-(steepness * (x - centres / 1e4) ** 2).sum(axis=1)) @ [1, 1.2, 3, 3.2]


def ishigami(x: Array) -> float:
    """Return Ishigami's function, whose third input acts only together with the first."""
    return (1 + 0.1 * x[2] ** 4) * np.sin(x[0]) + 7 * np.sin(x[1]) ** 2


def camel(x: Array) -> float:
    """Return the six-hump camel function."""
    a, b = x
    return 4 * a**2 - 2.1 * a**4 + a**6 / 3 + a * b - 4 * b**2 + 4 * b**4


def franke(x: Array) -> float:
    """Return Franke's function, a surface with two hills and a dip."""
    a, b = 9 * x
    hills = 0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
    hills += 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
    slope = 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
    return hills + slope - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)


def cliff(x: Array) -> float:
    """Return the second function of Franke (1979), a steep front along the diagonal."""
    return (np.tanh(9 * (x[1] - x[0])) + 1) / 9


def dette_curved(x: Array) -> float:
    """Return the curved function of Dette and Pepelyshev (2010)."""
    a, b, c = x
    valley = 4 * (a - 2 + 8 * b - 8 * b**2) ** 2
    return valley + (3 - 4 * b) ** 2 + 16 * np.sqrt(c + 1) * (2 * c - 1) ** 2


def dette_exponential(x: Array) -> float:
    """Return the exponential function of Dette and Pepelyshev (2010)."""
    return 100 * np.exp(-2 / x ** [1.75, 1.5, 1.25]).sum()


def lim(x: Array) -> float:
    """Return the non-polynomial function of Lim, Sacks, Studden and Welch (2002)."""
    return ((30 + 5 * x[0] * np.sin(5 * x[0])) * (4 + np.exp(-5 * x[1])) - 100) / 6


def welch(x: Array) -> float:
    """Return the function of Welch and others (1992), in which few of the 20 inputs matter."""
    curved = 5 * x[11] / (1 + x[0]) + 5 * (x[3] - x[19]) ** 2 + 40 * x[18] ** 3 + x[12] ** 2 / 4
    return curved + x @ _WELCH_SLOPES


def sobol_g(x: Array) -> float:
    """Return Sobol's g function, with a kink in every input, each less important than the last."""
    damping = np.arange(len(x))
    return float(np.prod((np.abs(4 * x - 2) + damping) / (1 + damping)))


def genz_wave(x: Array) -> float:
    """Return an oscillatory function of Genz (1984), a wave across all the axes."""
    return float(np.cos(np.pi + x @ [1, 1.5, 2, 2.5]))


def genz_corner(x: Array) -> float:
    """Return a corner peak function of Genz (1984)."""
    return float((1 + x @ np.arange(1, 7) / 10) ** -7)


def genz_cusp(x: Array) -> float:
    """Return a continuous function of Genz (1984), which has a cusp at its peak."""
    return np.exp(-2 * np.abs(x - 0.4).sum())


_UNIT = [(0, 1)]
ANALYTIC = {
    "branin": Formula.on_box(branin, 5 / (4 * np.pi), [(-5, 10), (0, 15)]),
    "friedman": Formula.on_box(friedman, 0.0, _UNIT * 5),
    "hartmann3": Formula.on_box(hartmann, -3.86277978733, _UNIT * 3),
    "hartmann6": Formula.on_box(hartmann, -3.32236801142, _UNIT * 6),
    "ishigami": Formula.on_box(ishigami, -1 - np.pi**4 / 10, [(-np.pi, np.pi)] * 3),
    "camel": Formula.on_box(camel, -1.03162845349, [(-2, 2), (-1, 1)]),
    "franke": Formula.on_box(franke, 0.00111528244318, _UNIT * 2),
    "cliff": Formula.on_box(cliff, (1 - np.tanh(9)) / 9, _UNIT * 2),
    "dette_curved": Formula.on_box(dette_curved, 0.0, _UNIT * 3),
    "dette_exponential": Formula.on_box(dette_exponential, 0.0, _UNIT * 3),
    "lim": Formula.on_box(lim, 0.15196986803, _UNIT * 2),
    "welch": Formula.on_box(welch, -8.25, [(-0.5, 0.5)] * 20),
    "sobol_g": Formula.on_box(sobol_g, 0.0, _UNIT * 4),
    "genz_wave": Formula.on_box(genz_wave, -1.0, _UNIT * 4),
    "genz_corner": Formula.on_box(genz_corner, 3.1**-7, _UNIT * 6),
    "genz_cusp": Formula.on_box(genz_cusp, np.exp(-3.6), _UNIT * 3),
}
