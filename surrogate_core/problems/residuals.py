"""The 22 residual vectors of the Moré–Wild benchmark.

J. J. Moré and S. M. Wild, SIAM J. Optim. 20(1), 172–191, 2009. The first 18, with their data, are
from J. J. Moré, B. S. Garbow and K. E. Hillstrom, ACM Trans. Math. Software 7(1), 17–41, 1981; the
last four are from the CUTEr collection.
"""

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from surrogate_core.core.arrays import Array

# fmt: off
BARD_Y = np.array([
    0.14, 0.18, 0.22, 0.25, 0.29, 0.32, 0.35, 0.39, 0.37, 0.58, 0.73, 0.96, 1.34, 2.10, 4.39])
KOWALIK_U = np.array([4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625])
KOWALIK_Y = np.array([
    0.1957, 0.1947, 0.1735, 0.1600, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246])
MEYER_Y = np.array([
    34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744, 8261, 7030, 6005, 5147, 4427, 3820,
    3307, 2872])
OSBORNE_1_Y = np.array([
    0.844, 0.908, 0.932, 0.936, 0.925, 0.908, 0.881, 0.850, 0.818, 0.784, 0.751,
    0.718, 0.685, 0.658, 0.628, 0.603, 0.580, 0.558, 0.538, 0.522, 0.506, 0.490,
    0.478, 0.467, 0.457, 0.448, 0.438, 0.431, 0.424, 0.420, 0.414, 0.411, 0.406])
OSBORNE_2_Y = np.array([
    1.366, 1.191, 1.112, 1.013, 0.991, 0.885, 0.831, 0.847, 0.786, 0.725, 0.746, 0.679, 0.608,
    0.655, 0.616, 0.606, 0.602, 0.626, 0.651, 0.724, 0.649, 0.649, 0.694, 0.644, 0.624, 0.661,
    0.612, 0.558, 0.533, 0.495, 0.500, 0.423, 0.395, 0.375, 0.372, 0.391, 0.396, 0.405, 0.428,
    0.429, 0.523, 0.562, 0.607, 0.653, 0.672, 0.708, 0.633, 0.668, 0.645, 0.632, 0.591, 0.559,
    0.597, 0.625, 0.739, 0.710, 0.729, 0.720, 0.636, 0.581, 0.428, 0.292, 0.162, 0.098, 0.054])
# fmt: on
HEART_MOMENTS = np.array([-0.69 - 0.044j, -1.57 - 1.31j, -2.65 + 2j, -12.6 + 9.48j])


def _one_to(last: int) -> Array:
    return np.arange(1.0, last + 1)


def linear_full_rank(x: Array) -> Array:
    return np.append(x, np.zeros(45 - len(x))) - 2 * x.sum() / 45 - 1


def linear_rank_1(x: Array) -> Array:
    return _one_to(35) * (_one_to(len(x)) @ x) - 1


def linear_rank_1_zeros(x: Array) -> Array:
    inner_sum = _one_to(len(x))[1:-1] @ x[1:-1]
    return np.append(np.arange(34) * inner_sum - 1, -1.0)


def rosenbrock(x: Array) -> Array:
    return np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]])


def helical_valley(x: Array) -> Array:
    # Not arctan2: the benchmark cuts the circle along the negative x₂ axis.
    if x[0] == 0:
        turn = 0.25 if x[1] else 0.0
    else:
        turn = np.arctan(x[1] / x[0]) / (2 * np.pi) + (0.5 if x[0] < 0 else 0.0)
    return np.array([10 * (x[2] - 10 * turn), 10 * (np.hypot(x[0], x[1]) - 1), x[2]])


def powell_singular(x: Array) -> Array:
    a, b, c, d = x
    return np.array([a + 10 * b, 5**0.5 * (c - d), (b - 2 * c) ** 2, 10**0.5 * (a - d) ** 2])


def freudenstein_roth(x: Array) -> Array:
    a, b = x
    return np.array([a - 13 - 2 * b + 5 * b**2 - b**3, a - 29 - 14 * b + b**2 + b**3])


def bard(x: Array) -> Array:
    i = _one_to(15)
    return BARD_Y - x[0] - i / ((16 - i) * x[1] + np.minimum(i, 16 - i) * x[2])


def kowalik_osborne(x: Array) -> Array:
    u = KOWALIK_U
    return KOWALIK_Y - x[0] * (u**2 + u * x[1]) / (u**2 + u * x[2] + x[3])


def meyer(x: Array) -> Array:
    return x[0] * np.exp(x[1] / (45 + 5 * _one_to(16) + x[2])) - MEYER_Y


def watson(x: Array) -> Array:
    powers = np.vander(_one_to(29) / 29, len(x), increasing=True)
    slope = powers[:, :-1] @ (_one_to(len(x) - 1) * x[1:])
    return np.append(slope - (powers @ x) ** 2 - 1, [x[0], x[1] - x[0] ** 2 - 1])


def box_3d(x: Array) -> Array:
    t = _one_to(10) / 10
    return np.exp(-t * x[0]) - np.exp(-t * x[1]) - x[2] * (np.exp(-t) - np.exp(-10 * t))


def jennrich_sampson(x: Array) -> Array:
    i = _one_to(10)
    return 2 + 2 * i - np.exp(i * x[0]) - np.exp(i * x[1])


def brown_dennis(x: Array) -> Array:
    t = _one_to(20) / 5
    return (x[0] + t * x[1] - np.exp(t)) ** 2 + (x[2] + x[3] * np.sin(t) - np.cos(t)) ** 2


def chebyquad(x: Array) -> Array:
    means = chebvander(2 * x - 1, len(x))[:, 1:].mean(axis=0)
    means[1::2] += 1 / (_one_to(len(x))[1::2] ** 2 - 1)
    return means


def brown_almost_linear(x: Array) -> Array:
    return np.append(x[:-1] + x.sum() - (len(x) + 1), x.prod() - 1)


def osborne_1(x: Array) -> Array:
    t = 10.0 * np.arange(33)
    return OSBORNE_1_Y - x[0] - x[1] * np.exp(-t * x[3]) - x[2] * np.exp(-t * x[4])


def osborne_2(x: Array) -> Array:
    t = np.arange(65) / 10
    peaks = np.exp(-x[5:8] * (t[:, None] - x[8:11]) ** 2) @ x[1:4]
    return OSBORNE_2_Y - x[0] * np.exp(-t * x[4]) - peaks


def bdqrtic(x: Array) -> Array:
    squares = x**2
    bands = np.correlate(squares[:-1], _one_to(4)) + 5 * squares[-1]
    return np.append(3 - 4 * x[:-4], bands)


def cube(x: Array) -> Array:
    return np.append(x[0] - 1, 10 * (x[1:] - x[:-1] ** 3))


def mancino(x: Array) -> Array:
    i = _one_to(len(x))
    v = np.sqrt(x[:, None] ** 2 + i[:, None] / i)
    ripples = v * (np.sin(np.log(v)) ** 5 + np.cos(np.log(v)) ** 5)
    return 1400 * x + (i - 50) ** 3 + ripples.sum(axis=1)


def heart8(x: Array) -> Array:
    weights, nodes = x[0:2] + 1j * x[2:4], x[4:6] + 1j * x[6:8]
    misses = weights @ np.vander(nodes, 4, increasing=True) - HEART_MOMENTS
    return np.column_stack([misses.real, misses.imag]).ravel()
