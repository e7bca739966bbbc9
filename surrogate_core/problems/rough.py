"""Test functions with the features that make real simulators hard to emulate.

There are three of each kind: steps, kinks, narrow bumps, resonances, floors, and few active inputs
among many. All are on the unit cube.
"""

from collections.abc import Callable

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.sources.formula import Formula


def step(x: Array) -> float:
    """Return a jump along one input, on a smooth slope."""
    return (x[0] > 0.6) + x[1] ** 2 + x[2] / 2


def slanted_step(x: Array) -> float:
    """Return a jump across the axes."""
    return 1.5 * (x[0] + 0.7 * x[1] > 0.9) + np.sin(2 * x[2]) + x[0] * x[3]


def regimes(x: Array) -> float:
    """Return one law below a curved boundary and another above it, as at a flow's transition."""
    return 1 + x[2] + x[0] / 2 if x[0] * (1 + x[1]) > 0.7 else x[2] ** 2 + x[1] / 3


def kinks(x: Array) -> float:
    """Return a sum of absolute values."""
    return float(np.abs(x - [0.3, 0.5, 0.65, 0.4]) @ [2, 1.5, 1, 0.5])


def worst_mode(x: Array) -> float:
    """Return the largest of three smooth responses, as when failure modes compete."""
    return max(x[0] + x[1] ** 2, 1.5 * x[2] * x[3], 1.2 * x[4] + x[0] / 4)


def crease(x: Array) -> float:
    """Return a kink along a curved valley."""
    return abs(x[1] - x[0] ** 2) + x[2] / 2


def bump(x: Array) -> float:
    """Return a narrow peak on a plane."""
    return x[0] + x[1] / 2 + np.exp(-50 * ((x[0] - 0.6) ** 2 + (x[1] - 0.55) ** 2))


def narrow_ridge(x: Array) -> float:
    """Return a thin wall across the axes, on a bowl."""
    return np.exp(-60 * (x[0] + x[1] - 1.2) ** 2) + x[2] ** 2 + x[3] ** 2 / 2


def spike(x: Array) -> float:
    """Return a heavy-tailed peak in three of four inputs, on a slope in the fourth."""
    return 1 / (1 + 25 * ((x[:3] - [0.4, 0.6, 0.5]) ** 2).sum()) + x[3] / 4


def resonance(x: Array) -> float:
    """Return the gain of a damped oscillator, from its driving frequency, stiffness and damping."""
    ratio = (0.4 + 1.4 * x[0]) / np.sqrt(0.8 + 0.4 * x[1])
    return 1 / np.hypot(1 - ratio**2, 2 * (0.05 + 0.15 * x[2]) * ratio)


def band_pass(x: Array) -> float:
    """Return the gain of a series RLC filter, from its frequency, L, C and R."""
    frequency = 0.5 + 1.5 * x[0]
    reactance = frequency * (0.8 + 0.4 * x[1]) - 1 / (frequency * (0.8 + 0.4 * x[2]))
    return 1 / np.hypot(1, reactance / (0.15 + 0.25 * x[3]))


def two_modes(x: Array) -> float:
    """Return the summed gains of two damped modes, from frequency, tuning and damping."""
    ratios = (0.5 + 2 * x[0]) / (np.array([1, 1.9]) + x[1] / 5)
    return float((1 / np.hypot(1 - ratios**2, (0.15 + 0.2 * x[2]) * ratios)).sum())


def hinge(x: Array) -> float:
    """Return a response that is zero up to a threshold, as plastic strain is."""
    return max(float(x @ [1, 0.8, 0.5, 0.3]) - 1.2, 0.0) ** 1.5


def saturation(x: Array) -> float:
    """Return a response between a floor and a ceiling, like an amplifier's."""
    return float(np.clip(3 * x[0] * (0.5 + x[1]) - x[2] - 0.3, 0, 1.2))


def contact(x: Array) -> float:
    """Return a force that is zero until a deflection closes a gap."""
    return max((0.5 + x[0]) * (1 + x[1]) / (1 + x[2]) - 0.6 - x[3] / 2, 0.0) * (1 + x[4])


def sparse_wave(x: Array) -> float:
    """Return a wave in three inputs of twelve."""
    return np.sin(7 * x[2] + 3 * x[7]) * (1 + x[10])


def sparse_kink(x: Array) -> float:
    """Return a kink and a product in four inputs of fifteen."""
    return 2 * abs(x[1] - x[8]) + x[4] * x[12]


def sparse_peak(x: Array) -> float:
    """Return a peak and a slope in three inputs of ten."""
    return np.exp(-20 * ((x[0] - 0.4) ** 2 + (x[5] - 0.6) ** 2)) + x[8] / 3


# The point where each function is lowest, which also gives its number of inputs.
_LOWEST_AT: dict[Callable[[Array], float], list[float]] = {
    step: [0, 0, 0],
    slanted_step: [0, 0, 0, 0],
    regimes: [0, 0, 0],
    kinks: [0.3, 0.5, 0.65, 0.4],
    worst_mode: [0] * 5,
    crease: [0, 0, 0],
    bump: [0, 0],
    narrow_ridge: [0, 0, 0, 0],
    spike: [1, 0, 0, 0],
    resonance: [1, 0, 1],
    band_pass: [0, 0, 0, 0],
    two_modes: [1, 0, 1],
    hinge: [0, 0, 0, 0],
    saturation: [0, 0, 0],
    contact: [0] * 5,
    sparse_wave: [0, 0, 3 * np.pi / 14, 0, 0, 0, 0, 0, 0, 0, 1, 0],
    sparse_kink: [0] * 15,
    sparse_peak: [1.0] + [0.0] * 9,
}
ROUGH = {
    function.__name__: Formula.on_box(function, function(np.array(x, float)), [(0, 1)] * len(x))
    for function, x in _LOWEST_AT.items()
}
