"""The cases of accuracy.py: training designs and test points, with their outputs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np
from real_simulators import SIMULATIONS

from surrogate_core.core.arrays import Array
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.problems.registry import PROBLEMS, SUITES

POINTS_PER_INPUT, SEEDS, TEST_POINTS = 10, 3, 400
# No design choice or constant of the models was tried on these functions and simulations.
HELD_BACK = {
    *("hartmann3", "lim", "dette_exponential", "welch", "genz_corner", "genz_cusp"),
    *("welded_beam", "oscillator", "flood", "cantilever"),
    *("regimes", "crease", "spike", "two_modes", "contact", "sparse_peak"),
    *("hydrogen", "stall", "bracket"),
    *("degree 3 in 8", "degree 5 in 3"),
}
POLYNOMIALS = [(2, 5), (2, 10), (3, 4), (4, 6), (3, 8), (5, 3)]  # degree, inputs


class Case(NamedTuple):
    name: str
    is_held_back: bool
    designs: list[tuple[Array, Array]]  # X in the unit cube and y, for each seed
    points: Array
    truth: Array


def _cases(name: str, inputs: int, run: Callable[[Array], dict[str, float]]) -> Iterator[Case]:
    """One for each output of `run`."""
    rng = np.random.default_rng(crc32(name.encode()))
    designs = [maximin_lhs(POINTS_PER_INPUT * inputs, inputs, rng) for _ in range(SEEDS)]
    designs.append(rng.random((TEST_POINTS, inputs)))
    results = [list(map(run, X)) for X in designs]
    for output in results[0][0]:
        *train, test = (
            (X, np.array([row[output] for row in rows]))
            for X, rows in zip(designs, results, strict=True)
        )
        yield Case(f"{name} {output}".strip(), name in HELD_BACK, train, *test)


def _built_in(name: str) -> Iterator[Case]:
    problem = PROBLEMS[name]
    return _cases(name, problem.inputs, lambda u: {"": problem(problem.space.from_unit_cube(u))})


def _simulated(name: str) -> Iterator[Case]:
    run, (lower, upper) = SIMULATIONS[name].run, np.transpose(SIMULATIONS[name].bounds)
    return _cases(name, len(lower), lambda u: run(*(lower + u * (upper - lower))))


def _polynomial(degree: int, inputs: int) -> Iterator[Case]:
    """A sum of random monomials, two more than there are inputs."""
    rng = np.random.default_rng([degree, inputs])
    degrees = [degree, *rng.integers(1, degree + 1, inputs + 1)]
    powers = np.array([rng.multinomial(each, np.ones(inputs) / inputs) for each in degrees])
    factors = rng.normal(size=len(powers))
    name = f"degree {degree} in {inputs}"
    return _cases(name, inputs, lambda u: {"": ((2 * u - 1) ** powers).prod(axis=1) @ factors})


def cases_of(group: str) -> list[Case]:
    if group == "simulators":
        return [case for name in SIMULATIONS for case in _simulated(name)]
    if group == "polynomials":
        return [case for shape in POLYNOMIALS for case in _polynomial(*shape)]
    return [case for name in SUITES[group] for case in _built_in(name)]
