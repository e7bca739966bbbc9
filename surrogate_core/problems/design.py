"""Design problems with known optima: boxes with many minima, limited outputs and mixed inputs.

A function with limits returns its value and then the quantities that must be 0 or less. The names
G01 to G24 are those of Liang and others (2006). Optima that would lie at a box's centre are moved.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import cos, pi, sin, sqrt

from surrogate_core.core.arrays import Array
from surrogate_core.core.space import Space
from surrogate_core.problems.analytic import branin, camel, hartmann
from surrogate_core.sources.formula import Formula

Outputs = list[float]

# Density (kg/m³), price per kg, Young's modulus and allowed stress (MPa).
_MATERIALS = {
    "steel": (7850, 1.0, 210e3, 235),
    "aluminium": (2700, 2.6, 70e3, 240),
    "titanium": (4430, 18.0, 114e3, 830),
    "glass_fibre": (1900, 4.5, 30e3, 200),
}


def tilted_branin(x: Array) -> float:
    """Return Branin's function on a slope, so that its three minima differ (Forrester, 2008)."""
    return branin(x) + (x[0] + 5) / 3


def shekel(x: Array) -> float:
    """Return Shekel's function with five narrow wells in a plateau."""
    centres = np.array([[4] * 4, [1] * 4, [8] * 4, [6] * 4, [3, 7, 3, 7]])
    return -np.sum(1 / (((x - centres) ** 2).sum(axis=1) + np.array([0.1, 0.2, 0.2, 0.4, 0.4])))


def ackley(x: Array) -> float:
    """Return Ackley's function, a funnel with a dimple at every whole step."""
    z = x - [3.1, -4.3, 1.7, 5.2, -2.6]
    return 20 * (1 - np.exp(-sqrt(np.mean(z**2)) / 5)) + np.e - np.exp(np.mean(cos(2 * pi * z)))


def levy(x: Array) -> float:
    """Return Levy's function, a bowl with waves that grow away from its bottom."""
    z = (x - [3.3, -4.1, 2.2, 5.4, -2.7, -5.6, 4.5, -1.9]) / 4
    waves = np.append(10 * sin(pi * z[:-1] + 1) ** 2, sin(2 * pi * z[-1]) ** 2)
    return sin(pi * z[0]) ** 2 + z**2 @ (1 + waves)


def rastrigin(x: Array) -> float:
    """Return Rastrigin's function, turned so that its grid of minima follows no axis."""
    z = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) @ (x - [1.7, -2.4, 0.9]) / 3
    return np.sum(z**2 + 10 * (1 - cos(2 * pi * z)))


def goldstein_price(x: Array) -> float:
    """Return the function of Goldstein and Price (1971), whose values span six decades."""
    s, t = x[0] + x[1], 2 * x[0] - 3 * x[1]
    return (1 + (s + 1) ** 2 * (19 - 14 * s + 3 * s**2)) * (30 + t**2 * (18 - 16 * t + 3 * t**2))


def styblinski_tang(x: Array) -> float:
    """Return the function of Styblinski and Tang (1990), with two minima along each input."""
    return np.sum(x**4 - 16 * x**2 + 5 * x) / 2


def michalewicz(x: Array) -> float:
    """Return Michalewicz's function, whose narrow valleys cross a plateau."""
    return -sin(x) @ sin(np.arange(1, len(x) + 1) * x**2 / pi) ** 20


def gramacy(x: Array) -> Outputs:
    """Return the toy problem of Gramacy and others (2016), whose feasible set has a wavy edge."""
    u, v = x
    return [u + v, 1.5 - u - 2 * v - sin(2 * pi * (u**2 - 2 * v)) / 2, u**2 + v**2 - 1.5]


def spring(x: Array) -> Outputs:
    """Return a coil spring's weight, and its deflection, shear, surge and size (Arora, 1989)."""
    wire, coil, turns = x
    shear = (4 * coil**2 - wire * coil) / (12566 * wire**3 * (coil - wire)) + 1 / (5108 * wire**2)
    deflection, surge = coil**3 * turns / (71785 * wire**4), 140.45 * wire / (coil**2 * turns)
    weight = (turns + 2) * coil * wire**2
    return [weight, 1 - deflection, shear - 1, 1 - surge, (coil + wire) / 1.5 - 1]


def weld(x: Array) -> Outputs:
    """Return a welded beam's cost, and its stresses, deflection and buckling (Coello, 2000)."""
    throat, length, depth, width = x
    arm, area = np.hypot(length, throat + depth) / 2, sqrt(2) * throat * length
    polar = 2 * area * (length**2 / 12 + (throat + depth) ** 2 / 4)
    direct, twisting = 6000 / area, 6000 * (14 + length / 2) * arm / polar
    shear = sqrt(direct**2 + direct * twisting * length / arm + twisting**2)
    buckling = 4.013 * 30e6 * depth * width**3 / (6 * 14**2) * (1 - depth / 28 * sqrt(30 / 48))
    return [
        1.10471 * throat**2 * length + 0.04811 * depth * width * (14 + length),
        shear / 13600 - 1,
        16.8 / (width * depth**2) - 1,
        throat - width,
        8.7808 / (width * depth**3) - 1,
        1 - buckling / 6000,
    ]


def g01(x: Array) -> Outputs:
    """Return G01, a concave quadratic whose minimum is at a vertex of nine linear limits."""
    first, flows = x[:4], x[9:12]
    pairs = [2 * (x[i] + x[j]) + flows[i] + flows[j] - 10 for i, j in [(0, 1), (0, 2), (1, 2)]]
    value = 5 * np.sum(first - first**2, axis=0) - np.sum(x[4:], axis=0)
    return [value, *pairs, *(flows - 8 * x[:3]), *(flows - 2 * x[3:9:2] - x[4:9:2])]


def g02(x: Array) -> Outputs:
    """Return G02, which is Keane's bump."""
    squares, n = cos(x) ** 2, len(x)
    bumps = abs(np.sum(squares**2, axis=0) - 2 * np.prod(squares, axis=0))
    value = -bumps / sqrt(np.arange(1, n + 1) @ x**2)
    return [value, 0.75 - np.prod(x, axis=0), np.sum(x, axis=0) - 7.5 * n]


def g04(x: Array) -> Outputs:
    """Return G04, Himmelblau's problem, in which three quadratics each have two limits."""
    x1, x2, x3, x4, x5 = x
    u = 85.334407 + 0.0056858 * x2 * x5 + 0.0006262 * x1 * x4 - 0.0022053 * x3 * x5
    v = 80.51249 + 0.0071317 * x2 * x5 + 0.0029955 * x1 * x2 + 0.0021813 * x3**2
    w = 9.300961 + 0.0047026 * x3 * x5 + 0.0012547 * x1 * x3 + 0.0019085 * x3 * x4
    value = 5.3578547 * x3**2 + 0.8356891 * x1 * x5 + 37.293239 * x1 - 40792.141
    return [value, u - 92, -u, v - 110, 90 - v, w - 25, 20 - w]


def g06(x: Array) -> Outputs:
    """Return G06, a cubic on the thin crescent between two circles."""
    u, v = x
    outer, inner = (u - 6) ** 2 + (v - 5) ** 2 - 82.81, 100 - (u - 5) ** 2 - (v - 5) ** 2
    return [(u - 10) ** 3 + (v - 20) ** 3, inner, outer]


def g07(x: Array) -> Outputs:
    """Return G07, a convex quadratic with eight limits, six of them active."""
    x1, x2, x3, x4, x5, x6, x7, x8, x9, x10 = x
    squares = np.array([1, 4, 1, 2, 5, 7, 2, 1]) @ (x[2:].T - [10, 5, 3, 1, 0, 11, 10, 7]).T ** 2
    return [
        x1**2 + x2**2 + x1 * x2 - 14 * x1 - 16 * x2 + squares + 45,
        4 * x1 + 5 * x2 - 3 * x7 + 9 * x8 - 105,
        10 * x1 - 8 * x2 - 17 * x7 + 2 * x8,
        -8 * x1 + 2 * x2 + 5 * x9 - 2 * x10 - 12,
        3 * (x1 - 2) ** 2 + 4 * (x2 - 3) ** 2 + 2 * x3**2 - 7 * x4 - 120,
        5 * x1**2 + 8 * x2 + (x3 - 6) ** 2 - 2 * x4 - 40,
        x1**2 + 2 * (x2 - 2) ** 2 - 2 * x1 * x2 + 14 * x5 - 6 * x6,
        (x1 - 8) ** 2 / 2 + 2 * (x2 - 4) ** 2 + 3 * x5**2 - x6 - 30,
        -3 * x1 + 6 * x2 + 12 * (x9 - 8) ** 2 - 7 * x10,
    ]


def g08(x: Array) -> Outputs:
    """Return G08, which has many sharp peaks and a small feasible set."""
    u, v = x
    value = -(sin(2 * pi * u) ** 3) * sin(2 * pi * v) / (u**3 * (u + v))
    return [value, u**2 - v + 1, 1 - u + (v - 4) ** 2]


def g09(x: Array) -> Outputs:
    """Return G09, a polynomial of degree six with four limits."""
    x1, x2, x3, x4, x5, x6, x7 = x
    separate = (x1 - 10) ** 2 + 5 * (x2 - 12) ** 2 + x3**4 + 3 * (x4 - 11) ** 2 + 10 * x5**6
    return [
        separate + 7 * x6**2 + x7**4 - 4 * x6 * x7 - 10 * x6 - 8 * x7,
        2 * x1**2 + 3 * x2**4 + x3 + 4 * x4**2 + 5 * x5 - 127,
        7 * x1 + 3 * x2 + 10 * x3**2 + x4 - x5 - 282,
        23 * x1 + x2**2 + 6 * x6**2 - 8 * x7 - 196,
        4 * x1**2 + x2**2 - 3 * x1 * x2 + 2 * x3**2 + 5 * x6 - 11 * x7,
    ]


def g10(x: Array) -> Outputs:
    """Return G10, the area of three heat exchangers, whose six limits are all active."""
    x1, x2, x3, x4, x5, x6, x7, x8 = x
    return [
        x1 + x2 + x3,
        (x4 + x6) / 400 - 1,
        (x5 + x7 - x4) / 400 - 1,
        (x8 - x5) / 100 - 1,
        833.33252 * x4 + x1 * (100 - x6) - 83333.333,
        1250 * (x5 - x4) + x2 * (x4 - x7),
        1250000 - 2500 * x5 + x3 * (x5 - x8),
    ]


def g24(x: Array) -> Outputs:
    """Return G24, a plane over a feasible set in two parts."""
    u, v = x
    return [-u - v, v - 2 * (u * (u - 2)) ** 2 - 2, v - 4 * ((u - 1) * (u - 3)) ** 2]


def vessel(x: Array) -> Outputs:
    """Return the cost of a pressure vessel whose plates come in sixteenths (Sandgren, 1990)."""
    shell, head, radius, length = x[0] / 16, x[1] / 16, x[2], x[3]
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    volume = pi * radius**2 * (length + 4 * radius / 3)
    cost = material + shell**2 * (3.1661 * length + 19.84 * radius)
    return [cost, 0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / 1296000]


def gears(x: Array) -> float:
    """Return the error in the ratio of a train of four gears (Sandgren, 1990)."""
    return abs(x[0] * x[1] / (x[2] * x[3]) - 1 / 6.931)


def reducer(x: Array) -> Outputs:
    """Return the weight of Golinski's speed reducer, and its eleven limits."""
    face, module, teeth, span1, span2, shaft1, shaft2 = x
    pitch, wheels = module * teeth, 3.3333 * teeth**2 + 14.9334 * teeth - 43.0934
    shafts = 7.4777 * (shaft1**3 + shaft2**3) + 0.7854 * (span1 * shaft1**2 + span2 * shaft2**2)
    ratios = [
        27 / (face * module * pitch),
        397.5 / (face * pitch**2),
        1.93 * span1**3 / (pitch * shaft1**4),
        1.93 * span2**3 / (pitch * shaft2**4),
        sqrt((745 * span1 / pitch) ** 2 + 16.9e6) / (110 * shaft1**3),
        sqrt((745 * span2 / pitch) ** 2 + 157.5e6) / (85 * shaft2**3),
        pitch / 40,
        5 * module / face,
        face / (12 * module),
        (1.5 * shaft1 + 1.9) / span1,
        (1.1 * shaft2 + 1.9) / span2,
    ]
    weight = face * (0.7854 * module**2 * wheels - 1.508 * (shaft1**2 + shaft2**2)) + shafts
    return [weight, *(ratio - 1 for ratio in ratios)]


def hartmann_choices(x: Array) -> float:
    """Return Hartmann's function with its last two inputs at levels that are in no order."""
    fifth, sixth = (0.35, 0.257, 0.477, 0.312, 0.657), (0.15, 0.657, 0.512, 0.741)
    return hartmann(np.array([*x[:4], fifth[round(x[4])], sixth[round(x[5])]]))


def column(x: Array) -> Outputs:
    """Return the cost of a braced tube, 6 m under 80 kN, and its three ways of failing."""
    diameter, wall, braces = x[:3]
    density, price, modulus, strength = list(_MATERIALS.values())[round(x[3])]
    area = pi * diameter * wall
    euler = pi**2 * modulus * diameter**2 / 8 * ((braces + 1) / 6000) ** 2
    cost = 6e-6 * area * density * price + 2.5 * braces
    failing = (strength, euler, 0.1 * modulus * wall / diameter)
    return [cost, *(80e3 / area / stress - 1 for stress in failing)]


def kinetics(x: Array) -> float:
    """Return the misfit of a delayed rise and a decay, from two rates, a gain and an order."""
    times = np.geomspace(0.01, 100, 25)

    def response(rise: float, decay: float, gain: float, order: float) -> Array:
        return gain * (1 - np.exp(-rise * times)) ** order * np.exp(-decay * times)

    return float(np.mean((response(*x) - response(4.0, 0.15, 1.7, 3)) ** 2))


def coil(x: Array) -> Outputs:
    """Return `spring` with whole turns, in one of three wires that trade price for strength."""
    price, strength = [(1.0, 1.0), (0.9, 0.8), (1.12, 1.3)][round(x[3])]
    weight, deflection, shear, *others = spring(x[:3])
    return [price * weight, deflection, (shear + 1) / strength - 1, *others]


def camel_choices(x: Array) -> float:
    """Return the six-hump camel function, moved by a choice and tilted by a whole number."""
    shift, lift = [(0.6, 0.3), (-0.5, 0.0), (0.0, 0.6), (0.3, 0.15)][round(x[3])]
    return camel(x[:2] - [shift, shift / 2]) + lift + (x[2] - 3) * (x[2] - 3 + x[0]) / 10


def stepped_beam(x: Array) -> Outputs:
    """Return the volume of a cantilever in three steps, with its stresses, shapes and sag."""
    widths, heights = x[:3], x[3:]
    stresses = (np.array([3, 2, 1]) / (widths * heights**2).T).T * 3e7
    sag = np.array([19, 7, 1]) @ (1e4 / (widths * heights**3))
    volume = 100 * np.sum(widths * heights, axis=0)
    return [volume, *(stresses / 14000 - 1), *(heights / (20 * widths) - 1), sag / 0.9 - 1]


def _whole(low: int, high: int) -> dict[str, Any]:
    return {"range": [low, high], "integer": True}


def _log(low: float, high: float) -> dict[str, Any]:
    return {"range": [low, high], "log": True}


def _choices(count: int) -> dict[str, Any]:
    return {"choices": list("abcde"[:count])}


def _formula(
    function: Callable[[Array], Any], inputs: list[Any], minimum: float, start_value: float
) -> Formula:
    space = Space.of({str(number): each for number, each in enumerate(inputs)})
    limits = np.size(function(space.from_unit_cube(np.full(space.inputs, 0.4)))) - 1
    further: dict[str, Any] = {"types": space.types, "limits": limits, "start_value": start_value}
    return Formula(function, space.inputs, minimum, space.bounds, **further)


# Each row: the function, its inputs, its minimum, and the best decile of random feasible values.
# fmt: off
_TUNING: dict[str, Any] = {
    "box_branin": (tilted_branin, [(-5, 10), (0, 15)], 1.0115701282, 8.561),
    "box_rastrigin": (rastrigin, [(-5, 5)] * 3, 0.0, 33.5),
    "box_shekel": (shekel, [(0, 11), (-2, 9), (0.5, 11.5), (-1, 10)], -10.153199679, -0.226),
    "box_ackley": (ackley, [(-10, 10)] * 5, 0.0, 13.04),
    "box_hartmann": (hartmann, [(0, 1)] * 6, -3.3223680114, -0.7245),
    "box_levy": (levy, [(-10, 10)] * 8, 0.0, 52.3),
    "limited_gramacy": (gramacy, [(0, 1)] * 2, 0.5997880520, 0.9054),
    "limited_spring": (spring, [(0.05, 0.2), (0.25, 1.3), (2, 15)], 0.012665232788, 0.03034),
    "limited_weld": (weld, [(0.125, 2), (0.1, 10), (0.1, 10), (0.1, 2)], 1.7248523086, 6.563),
    "limited_g01": (g01, [(0, 1)] * 9 + [(0, 100)] * 3 + [(0, 1)], -15.0, -4.155),
    "limited_g07": (g07, [(-10, 10)] * 10, 24.306209068, 420.5),
    "limited_g08": (g08, [(0.01, 10)] * 2, -0.095825041418, -0.02843),
    "limited_g09": (g09, [(-10, 10)] * 7, 680.63005737, 3290.0),
    "limited_g10": (g10, [(100, 1e4), (1e3, 1e4), (1e3, 1e4)] + [(10, 1e3)] * 5,
                    7049.2480205, 15404.0),
    "mixed_vessel": (vessel, [_whole(1, 99)] * 2 + [(10, 200)] * 2, 6059.7143350, 50160.0),
    "mixed_gears": (gears, [_whole(12, 60)] * 4, 1.6434284739e-06, 0.1668),
    "mixed_reducer": (reducer, [(2.6, 3.6), (0.7, 0.8), _whole(17, 28), (7.3, 8.3), (7.3, 8.3),
                                (2.9, 3.9), (5, 5.5)], 2994.4710661, 3434.0),
    "mixed_hartmann": (hartmann_choices, [(0, 1)] * 4 + [_choices(5), _choices(4)],
                       -3.3223598356, -1.163),
    "mixed_column": (column, [_log(10, 500), _log(0.2, 20), _whole(0, 6),
                              {"choices": list(_MATERIALS)}], 18.534042553, 56.85),
    "mixed_kinetics": (kinetics, [_log(0.01, 100), _log(0.001, 10), _log(0.1, 10), _whole(1, 6)],
                       0.0, 0.2333),
}
# No choice in `surrogate_search` was made by looking at these.
_HELD_BACK: dict[str, Any] = {
    "box_goldstein_price": (goldstein_price, [(-2, 2)] * 2, 3.0, 242.1),
    "box_michalewicz": (michalewicz, [(0, pi)] * 3, -2.76039468, -0.9041),
    "box_styblinski_tang": (styblinski_tang, [(-5, 5)] * 5, -195.83082852, -101.9),
    "limited_g02": (g02, [(0.01, 10)] * 5, -0.63444868695, -0.1465),
    "limited_g04": (g04, [(78, 102), (33, 45)] + [(27, 45)] * 3, -30665.538672, -28650.0),
    "limited_g06": (g06, [(13, 100), (0, 100)], -6961.8138756, -5322.0),
    "limited_g24": (g24, [(0, 3), (0, 4)], -5.5080132716, -3.975),
    "mixed_coil": (coil, [_log(0.03, 0.2), _log(0.25, 1.3), _whole(2, 15), _choices(3)],
                   0.008563981021, 0.02264),
    "mixed_camel": (camel_choices, [(-3, 3), (-2, 2), _whole(0, 9), _choices(4)],
                    -1.0316284535, 1.284),
    "mixed_cantilever": (stepped_beam, [_whole(1, 6)] * 3 + [_log(10, 100)] * 3,
                         34826.620121, 57370.0),
}
# Where each minimum lies, to four or five digits.
MINIMISERS: dict[str, tuple[float, ...]] = {
    "box_ackley": (3.1, -4.3, 1.7, 5.2, -2.6),
    "box_branin": (-3.1763, 12.359),
    "box_goldstein_price": (0, -1),
    "box_hartmann": (0.20169, 0.15001, 0.47687, 0.27533, 0.31165, 0.6573),
    "box_levy": (3.3, -4.1, 2.2, 5.4, -2.7, -5.6, 4.5, -1.9),
    "box_michalewicz": (2.2029, 1.5708, 1.285),
    "box_rastrigin": (1.7, -2.4, 0.9),
    "box_shekel": (4, 4.0001, 4, 4.0001),
    "box_styblinski_tang": (-2.9035, -2.9035, -2.9035, -2.9035, -2.9035),
    "limited_g01": (1, 1, 1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 1),
    "limited_g02": (3.0758, 2.992, 1.4758, 0.23669, 0.23331),
    "limited_g04": (78, 33, 29.995, 45, 36.776),
    "limited_g06": (14.095, 0.84296),
    "limited_g07": (2.172, 2.364, 8.774, 5.096, 0.9907, 1.431, 1.322, 9.829, 8.28, 8.376),
    "limited_g08": (1.228, 4.2454),
    "limited_g09": (2.3305, 1.9514, -0.47754, 4.3657, -0.62449, 1.0381, 1.5942),
    "limited_g10": (579.31, 1360, 5109.9, 182.02, 295.6, 217.98, 286.42, 395.6),
    "limited_g24": (2.3295, 3.1785),
    "limited_gramacy": (0.19512, 0.40467),
    "limited_spring": (0.051689, 0.35671, 11.289),
    "limited_weld": (0.20573, 3.4705, 9.0366, 0.20573),
    "mixed_cantilever": (3, 3, 2, 52.986, 41.281, 32.733),
    "mixed_camel": (-0.58984, 0.46266, 3, 1),
    "mixed_coil": (0.044606, 0.29562, 11, 2),
    "mixed_column": (93.47, 1.1593, 1, 0),
    "mixed_gears": (16, 19, 43, 49),
    "mixed_hartmann": (0.20166, 0.15001, 0.47692, 0.27532, 3, 1),
    "mixed_kinetics": (4, 0.15, 1.7, 3),
    "mixed_reducer": (3.5, 0.7, 17, 7.3, 7.7153, 3.3502, 5.2867),
    "mixed_vessel": (13, 7, 42.098, 176.64),
}
# fmt: on
DESIGN = {name: _formula(*row) for name, row in sorted((_TUNING | _HELD_BACK).items())}
HELD_BACK = frozenset(_HELD_BACK)
