"""The two functions of the SVR+GP paper."""

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.problems.problem import Problem


def branin(x: Array) -> float:
    valley = x[1] - 5.1 * x[0] ** 2 / (4 * np.pi**2) + 5 * x[0] / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def friedman(x: Array) -> float:
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


ANALYTIC = {
    "branin": Problem(branin, 2, minimum=5 / (4 * np.pi), bounds=((-5.0, 10.0), (0.0, 15.0))),
    "friedman": Problem(friedman, 5, minimum=0.0, bounds=((0.0, 1.0),) * 5),
}
