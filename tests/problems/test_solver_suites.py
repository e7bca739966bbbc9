import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.distance import pdist

from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.designs.growing import GROWING_DESIGNS
from surrogate_core.problems.constrained import CONSTRAINED
from surrogate_core.problems.large import LARGE
from surrogate_core.problems.more_wild import MORE_WILD


@pytest.mark.parametrize("name", CONSTRAINED)
def test_slsqp_finds_each_constrained_minimum_and_it_is_above_the_free_one(name):
    problem = CONSTRAINED[name]
    start = np.array(problem.start)
    x = problem.nearby_minimiser(problem.problem, start)
    assert abs(problem(x) - problem.minimum) < 1e-6 * (problem(start) - problem.minimum)
    feasible = FeasibleSet.of(problem.inputs, problem.bounds, problem.constraints)
    assert feasible.contains(x, 1e-7)
    assert problem.minimum > 1.05 * MORE_WILD[name.partition("_in_")[0]].minimum


@pytest.mark.parametrize(
    ("name", "at_start"),
    [  # from the formulas of Moré, Garbow and Hillstrom
        ("extended_rosenbrock_20", 10 * 24.2),
        ("extended_powell_24", 6 * 215),
        ("broyden_banded_25", 25 * 36),
        ("broyden_tridiagonal_30", 30 + 11),
        ("variably_dimensioned_20", 2870 / 400 + 143.5**2 + 143.5**4),
        ("brown_almost_linear_20", 19 * 10.5**2 + (1 - 0.5**20) ** 2),
    ],
)
def test_large_problems_have_their_values_at_the_start(name, at_start):
    assert LARGE[name](np.array(LARGE[name].start)) == pytest.approx(at_start)


@pytest.mark.parametrize("name", LARGE)
def test_least_squares_finds_each_large_minimum(name):
    found = least_squares(LARGE[name].function, LARGE[name].start)
    assert 2 * found.cost == pytest.approx(LARGE[name].minimum, abs=1e-8)


@pytest.mark.parametrize("name", ["lhs", "maximin_lhs", "sobol", "halton", "random", "factorial 4"])
def test_a_growing_design_starts_with_every_smaller_one(name):
    small, large = (GROWING_DESIGNS[name](n, 3, np.random.default_rng(1)) for n in (20, 64))
    assert (large[:20] == small).all()
    if "lhs" in name:
        assert (np.arange(64) == np.sort((64 * large).astype(int), axis=0).T).all()


def test_the_growing_maximin_design_keeps_points_as_far_apart_as_the_fixed_one():
    growing, fixed = (
        np.mean([pdist(design(23, 4, np.random.default_rng(seed))).min() for seed in range(20)])
        for design in (GROWING_DESIGNS["maximin_lhs"], maximin_lhs)
    )
    assert growing > fixed
