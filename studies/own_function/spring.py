"""A steel coil spring that should have a stiffness of 20 N/mm, and be light."""

import math

SHEAR_MODULUS = 79_300  # N/mm²
DENSITY = 7.85e-3  # g/mm³


def cost(wire_mm: float, coil_mm: float, turns: float) -> float:
    stiffness = SHEAR_MODULUS * wire_mm**4 / (8 * coil_mm**3 * turns)
    grams = DENSITY * math.pi**2 / 4 * wire_mm**2 * coil_mm * (turns + 2)
    return math.log(stiffness / 20) ** 2 + grams / 200
