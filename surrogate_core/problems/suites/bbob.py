"""COCO's BBOB suites, from the package coco-experiment."""

import math
import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import cache, partial
from typing import Any

import cocoex
import numpy as np
from numpy.random import Generator

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError, require_whole
from surrogate_core.core.feasible_set import listed
from surrogate_core.core.suite_problem import Members, SuiteProblem
from surrogate_core.system.file_tracking import untracked

Functions = int | Sequence[int] | None
DIMENSIONS, MIXINT_DIMENSIONS = (2, 3, 5, 10, 20, 40), (5, 10, 20, 40, 80, 160)
MOST_INSTANCES = 100_000

# COCO's groups, each with the number of its last function.
GROUPS = {
    "separable": 5,
    "moderate conditioning": 9,
    "ill-conditioned": 14,
    "multimodal": 19,
    "weakly structured": 24,
}
NOISY_GROUPS = {"moderate noise": 106, "severe noise": 121, "multimodal, severe noise": 130}
CONSTRAINED_GROUPS = {"separable": 18, "ill-conditioned": 42, "multimodal": 54}
NOISE_SHIFT = 1.01e-8  # keeps a noisy value from passing for the final target
CAUCHY_SHIFT = 1000.0


def bbob(function: Functions = None, dimension: int = 2, instance: int = 1) -> Members:
    """Return the 24 noiseless functions, or those whose numbers `function` gives."""
    return _members("bbob", _noiseless, range(1, 25), function, dimension, instance)


def bbob_noisy(function: Functions = None, dimension: int = 2, instance: int = 1) -> Members:
    """Return the 30 noisy functions, whose numbers run from 101."""
    return _members("bbob_noisy", _noisy, range(101, 131), function, dimension, instance)


def bbob_constrained(function: Functions = None, dimension: int = 2, instance: int = 1) -> Members:
    """Return the 54 constrained functions: nine objectives, each under six sets of constraints."""
    numbers = range(1, 55)
    return _members("bbob-constrained", _constrained, numbers, function, dimension, instance)


def bbob_mixint(function: Functions = None, dimension: int = 5, instance: int = 1) -> Members:
    """Return the 24 functions with four fifths of their inputs made integers."""
    return _members("bbob-mixint", _mixint, range(1, 25), function, dimension, instance)


for _suite in (bbob, bbob_noisy, bbob_constrained, bbob_mixint):
    _suite.selectors = {"function"}  # type: ignore[attr-defined]


def _members(
    prefix: str,
    build: Callable[[int, int, int], SuiteProblem],
    numbers: range,
    function: Functions,
    dimension: int,
    instance: int,
) -> Members:
    """Return the problems under COCO's ids. COCO itself ends the process on a bad number."""
    chosen = numbers if function is None else listed(function)
    for number in chosen:
        require_whole("function", number, numbers[0], numbers[-1])
    require_whole("instance", instance, 1, MOST_INSTANCES)
    dimensions = MIXINT_DIMENSIONS if build is _mixint else DIMENSIONS
    require_whole("dimension", dimension, dimensions[0], dimensions[-1])
    if build is not _noiseless and dimension not in dimensions:
        raise SettingError("dimension", f"must be one of {dimensions}, not {dimension}.")
    return {
        f"{prefix}_f{number:03d}_i{instance:02d}_d{dimension:02d}": partial(
            build, number, dimension, instance
        )
        for number in chosen
    }


def _coordinates(
    function: str, groups: dict[str, int], number: int, dimension: int, instance: int
) -> dict[str, Any]:
    return {
        "function": function,
        "function_id": number,
        "function_group": next(name for name, last in groups.items() if number <= last),
        "dimension": dimension,
        "instance": instance,
    }


def _noiseless(number: int, dimension: int, instance: int) -> SuiteProblem:
    problem = cocoex.BareProblem("bbob", number, dimension, instance)
    about = _coordinates(f"bbob_f{number:03d}", GROUPS, number, dimension, instance)
    box, start = [(-5, 5)] * dimension, np.zeros(dimension)
    return SuiteProblem(problem, box, start, problem.best_value(), coordinates=about)


def _constrained(number: int, dimension: int, instance: int) -> SuiteProblem:
    problem = _problem("bbob-constrained", number, dimension, instance)
    # Six functions in a row share their objective, so they count as one.
    first = number - (number - 1) % 6
    function = f"bbob-constrained_f{first:03d}-{first + 5:03d}"
    return SuiteProblem(
        problem,
        np.c_[problem.lower_bounds, problem.upper_bounds].tolist(),
        problem.initial_solution,
        float(problem(_minimiser(problem))),
        inequalities=problem.constraint,
        coordinates=_coordinates(function, CONSTRAINED_GROUPS, number, dimension, instance),
    )


def _mixint(number: int, dimension: int, instance: int) -> SuiteProblem:
    problem = _problem("bbob-mixint", number, dimension, instance)
    ranges = np.c_[problem.lower_bounds, problem.upper_bounds].tolist()
    integers = problem.number_of_integer_variables
    return SuiteProblem(
        problem,
        [{"range": ends, "integer": k < integers} for k, ends in enumerate(ranges)],
        problem.initial_solution,
        float(problem(_minimiser(problem))),
        coordinates=_coordinates(f"bbob-mixint_f{number:03d}", GROUPS, number, dimension, instance),
    )


def _noisy(number: int, dimension: int, instance: int) -> SuiteProblem:
    """Return a noisy function as its true values, and apart from them its noise.

    COCO gives only noisy values, from one stream that cannot be seeded. But three functions in a
    row differ only in their noise, and the third's is a constant in most calls.
    """
    kind, is_severe = (number - 101) % 3, number > NOISY_GROUPS["moderate noise"]
    cauchy = _problem("bbob-noisy", number - kind + 2 - 100, dimension, instance)
    shift = CAUCHY_SHIFT * (1.0 if is_severe else 0.01) + NOISE_SHIFT

    def objective(x: Array) -> float:
        return _usual_value(cauchy, x) - shift

    minimum = round(objective(_minimiser(cauchy)), 2)  # COCO's optima have two decimals
    model = partial((_gaussian, _uniform, _cauchy)[kind], is_severe, dimension)

    def noise(value: float, rng: Generator) -> float:
        return minimum + model(value - minimum, rng) + NOISE_SHIFT

    function = f"bbob_noisy_f{number - kind}-{number - kind + 2}"
    about = _coordinates(function, NOISY_GROUPS, number, dimension, instance)
    box, start = [(-5, 5)] * dimension, np.zeros(dimension)
    return SuiteProblem(objective, box, start, minimum, noise=noise, coordinates=about)


def _usual_value(problem: Any, x: Array) -> float:
    """Return the value that three calls in a row give, which is that without an outlier."""
    values = [problem(x) for _ in range(3)]
    while math.isfinite(values[-1]) and not values[-1] == values[-2] == values[-3]:
        values.append(problem(x))
    return float(values[-1])


# The three noise models of Hansen, Finck, Ros and Auger (2009), on f − f*.
def _gaussian(is_severe: bool, dimension: int, gap: float, rng: Generator) -> float:
    return gap * math.exp((1.0 if is_severe else 0.01) * rng.standard_normal())


def _uniform(is_severe: bool, dimension: int, gap: float, rng: Generator) -> float:
    strength, (first, second) = 1.0 if is_severe else 0.01, rng.random(2).tolist()
    exponent = strength * (0.49 + 1 / dimension) * second
    return gap * first**strength * max(1.0, (1e9 / (abs(gap) + 1e-99)) ** exponent)


def _cauchy(is_severe: bool, dimension: int, gap: float, rng: Generator) -> float:
    strength, chance = (1.0, 0.2) if is_severe else (0.01, 0.05)
    outlier = (rng.random() < chance) * rng.standard_cauchy()
    return gap + strength * max(0.0, CAUCHY_SHIFT + outlier)


def _problem(suite: str, index: int, dimension: int, instance: int) -> Any:
    return _suite_of(suite, index, dimension, instance)[0]


@cache  # a problem points into its suite's memory, and does not keep it alive
def _suite_of(suite: str, index: int, dimension: int, instance: int) -> Any:
    options = f"dimensions: {dimension} function_indices: {index}"
    return cocoex.Suite(suite, f"instances: {instance}", options)


def _minimiser(problem: Any) -> Array:
    """Return a problem's best point, which cocoex tells only by writing a file where it runs."""
    with untracked(), tempfile.TemporaryDirectory() as folder, chdir(folder):
        problem._best_parameter("print")
        return np.loadtxt("._bbob_problem_best_parameter.txt")
