"""Closed-form models of engineering devices, as the literature on emulation uses them."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.sources.formula import Formula


def borehole(x: Array) -> float:
    """Return the flow of water through a borehole between two aquifers (Harper and Gupta, 1983)."""
    radius, reach, upper_flow, upper_head, lower_flow, lower_head, length, conductivity = x
    spread = np.log(reach / radius)
    friction = 2 * length * upper_flow / (spread * radius**2 * conductivity)
    resistance = spread * (1 + friction + upper_flow / lower_flow)
    return 2 * np.pi * upper_flow * (upper_head - lower_head) / resistance


def otl_circuit(x: Array) -> float:
    """Return the midpoint voltage of a push-pull circuit (Ben-Ari and Steinberg, 2007)."""
    base_1, base_2, feedback, collector_1, collector_2, gain = x
    bias, load = 12 * base_2 / (base_1 + base_2), gain * (collector_2 + 9)
    driven = (bias + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector_1
    return driven / (load + feedback)


def piston(x: Array) -> float:
    """Return the cycle time of a piston (Kenett and Zacks, 1998)."""
    mass, area, start_volume, stiffness, pressure, ambient, filling = x
    force = pressure * area + 19.62 * mass - stiffness * start_volume / area
    gas = pressure * start_volume * ambient / filling
    volume = area / (2 * stiffness) * (np.sqrt(force**2 + 4 * stiffness * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (stiffness + area**2 * gas / volume**2))


def wing_weight(x: Array) -> float:
    """Return the weight of a light aircraft's wing (Forrester, Sóbester and Keane, 2008)."""
    area, fuel, aspect, sweep, pressure, taper, thickness, load_factor, gross, paint = x
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    loads = fuel**0.0035 * pressure**0.006 * (load_factor * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loads + area * paint


def robot_arm(x: Array) -> float:
    """Return the reach of an arm from its four lengths and four angles (An and Owen, 2001)."""
    return abs(x[:4] @ np.exp(1j * np.cumsum(x[4:])))


def torsion_vibration(x: Array) -> float:
    """Return the lower natural frequency of two discs on three shafts.

    The model is from Wang, Beeson and others (2006).
    """
    diameters, lengths, moduli = x[[0, 6, 9]], x[[1, 7, 3]], x[[2, 8, 4]]
    k1, k2, k3 = np.pi * moduli * diameters / (32 * lengths)
    discs, thicknesses, densities = x[[5, 12]], x[[10, 13]], x[[11, 14]]
    masses = np.pi * densities * thicknesses * discs / (4 * 9.80665)
    j1, j2 = masses * discs**2 / 8
    trace, determinant = (k1 + k2) / j1 + (k2 + k3) / j2, (k1 * k2 + k2 * k3 + k3 * k1) / (j1 * j2)
    return np.sqrt((trace - np.sqrt(trace**2 - 4 * determinant)) / 2) / (2 * np.pi)


def welded_beam(x: Array) -> float:
    """Return the shear stress in the weld of a beam (Deb, 2000)."""
    depth, weld, length = x
    arm = np.hypot(length, weld + depth) / 2
    direct = 6000 / (np.sqrt(2) * weld * length)
    inertia = 2 * 0.707 * weld * length * (length / 12 + (weld + depth) ** 2 / 4)
    twisting = 6000 * (14 + length / 2) * arm / inertia
    return np.sqrt(direct**2 + twisting**2 + length * direct * twisting / arm)


def oscillator(x: Array) -> float:
    """Return an oscillator's margin against yielding under a pulse (Bucher and Bourgund, 1990)."""
    mass, spring_1, spring_2, yield_point, force, duration = x
    stiffness = spring_1 + spring_2
    swing = 2 * force / stiffness * np.sin(np.sqrt(stiffness / mass) * duration / 2)
    return 3 * yield_point - abs(swing)


def flood(x: Array) -> float:
    """Return the height of a dyke above its river (Iooss and Lemaître, 2015)."""
    flow, friction, downstream, upstream, dyke, bank, length, width = x
    depth = (flow / (width * friction * np.sqrt((upstream - downstream) / length))) ** 0.6
    return bank + dyke - downstream - depth


def cantilever(x: Array) -> float:
    """Return a beam's margin to its deflection limit, in mm (Rajashekhar and Ellingwood, 1993)."""
    load, depth = x
    return 6000 / 325 - 1.5 * 6000**4 / 2.6e10 * load / depth**3


def _around(centres: list[float], shares: float | list[float]) -> list[tuple[float, float]]:
    """Return bounds that reach these shares of each centre to either side of it."""
    reaches = np.multiply(shares, centres)
    return list(zip(centres - reaches, centres + reaches, strict=True))


_SHAFTS = [2, 10, 11.7e6, 8, 3.9e6, 12, 1.825, 12, 6.2e6, 2.25, 3, 0.28, 14, 4, 0.1]

# fmt: off
# Where the source gives a normal distribution, the box reaches three standard deviations.
DEVICES = {
    "borehole": Formula.on_box(borehole, 7.81967632876, [
        (0.05, 0.15), (100, 50_000), (63_070, 115_600), (990, 1110), (63.1, 116), (700, 820),
        (1120, 1680), (9855, 12_045),
    ]),
    "otl_circuit": Formula.on_box(otl_circuit, 2.60371484585, [
        (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300),
    ]),
    "piston": Formula.on_box(piston, 0.164228849163, [
        (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (90_000, 110_000), (290, 296),
        (340, 360),
    ]),
    "wing_weight": Formula.on_box(wing_weight, 123.253671701, [
        (150, 200), (220, 300), (6, 10), (-10, 10), (16, 45), (0.5, 1), (0.08, 0.18), (2.5, 6),
        (1700, 2500), (0.025, 0.08),
    ]),
    "robot_arm": Formula.on_box(robot_arm, 0.0, [(0, 1)] * 4 + [(0, 2 * np.pi)] * 4),
    "torsion_vibration": Formula.on_box(torsion_vibration, 12.0868831889, _around(_SHAFTS, 0.1)),
    "welded_beam": Formula.on_box(welded_beam, 2235.48544872, [(5, 10), (0.125, 1), (5, 10)]),
    "oscillator": Formula.on_box(oscillator, -1.81733322081, _around(
        [1, 1, 0.1, 0.5, 1, 1], [0.15, 0.3, 0.3, 0.3, 0.6, 0.6],
    )),
    "flood": Formula.on_box(flood, 3.66264166672, [
        (500, 3000), (15, 54), (49, 51), (54, 56), (7, 9), (55, 56), (4990, 5010), (295, 305),
    ]),
    "cantilever": Formula.on_box(cantilever, -27.5572097324, _around([1000, 250], [0.6, 0.45])),
}
# fmt: on
