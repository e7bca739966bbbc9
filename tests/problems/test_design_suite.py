from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

from surrogate_core.problems.design import DESIGN, HELD_BACK, MINIMISERS

# From Liang and others (2006), and the papers that each function's docstring names.
PUBLISHED = {
    "box_goldstein_price": 3,
    "box_hartmann": -3.32237,
    "box_michalewicz": -2.76039,
    "box_shekel": -10.1532,
    "box_styblinski_tang": 5 * -39.16617,
    "limited_g01": -15,
    "limited_g04": -30665.5387,
    "limited_g06": -6961.8139,
    "limited_g07": 24.306209,
    "limited_g08": -0.095825,
    "limited_g09": 680.630057,
    "limited_g10": 7049.24802,
    "limited_g24": -5.508013,
    "limited_spring": 0.0126652,
    "limited_weld": 1.724852,
    "mixed_gears": 2.700857e-12**0.5,
    "mixed_reducer": 2994.471,
    "mixed_vessel": 6059.714,
}
SELDOM_FEASIBLE = {"limited_g01", "limited_g06", "limited_g07", "limited_g10", "mixed_reducer"}


def gap_after_slsqp(formula, start):
    """The share of the starting gap that SLSQP leaves, moving only the real inputs."""
    space, gap = formula.space, formula.start_value - formula.minimum
    real, unit = ~space.is_discrete, space.to_unit_cube(np.array(start, float))

    def outputs(z):
        unit[real] = z
        return np.atleast_1d(formula.function(space.from_unit_cube(unit)))

    z = unit[real]
    sizes = np.abs(outputs(z) - outputs(0.9 * z + 0.03))[1:] + 1e-3
    limits = [{"type": "ineq", "fun": lambda z: -outputs(z)[1:] / sizes}] if formula.limits else []
    if real.any():
        options = {"bounds": [(0, 1)] * len(z), "constraints": limits, "tol": 1e-13}
        z = minimize(lambda z: outputs(z)[0] / gap, z, method="SLSQP", **options).x
    return (outputs(z)[0] - formula.minimum) / gap if all(outputs(z)[1:] < 1e-7 * sizes) else np.inf


def test_a_third_of_each_kind_is_held_back():
    for kind in ("box", "limited", "mixed"):
        names = {name for name in DESIGN if name.startswith(kind)}
        assert len(names) == 3 * len(names & HELD_BACK) >= 9


def test_the_minima_are_the_published_ones():
    assert {name: DESIGN[name].minimum for name in PUBLISHED} == pytest.approx(PUBLISHED, rel=3e-6)


@pytest.mark.parametrize("name", DESIGN)
def test_slsqp_ends_at_the_minimum_from_its_listed_place(name):
    assert abs(gap_after_slsqp(DESIGN[name], MINIMISERS[name])) < 1e-6


def test_no_other_gears_are_better():
    products = np.unique(np.outer(*[np.arange(12, 61)] * 2))
    errors = np.abs(products[:, None] / products - 1 / 6.931)
    assert errors.min() == pytest.approx(DESIGN["mixed_gears"].minimum, rel=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mixed_cantilever", "mixed_coil", "mixed_column"])
def test_no_other_integers_or_choices_are_better(name):
    formula = DESIGN[name]
    sides = zip(formula.bounds, formula.space.is_discrete, MINIMISERS[name], strict=True)
    axes = [np.arange(low, high + 1) if is_whole else [x] for (low, high), is_whole, x in sides]
    assert abs(min(gap_after_slsqp(formula, x) for x in product(*axes))) < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGN)
def test_random_points_give_the_start_value_and_lead_to_nothing_lower(name):
    formula = DESIGN[name]
    points = formula.space.from_unit_cube(np.random.default_rng(1).random((8000, formula.inputs)))
    outputs = np.array([np.atleast_1d(formula.function(x)) for x in points])
    violations = outputs[:, 1:].max(axis=1, initial=0)
    for x in points[np.lexsort((outputs[:, 0], violations))[:6]]:
        assert gap_after_slsqp(formula, x) > -1e-6
    if name not in SELDOM_FEASIBLE:
        values = outputs[violations == 0, 0]
        error = 0.3 / len(values) ** 0.5  # the standard error of a share of 0.1
        assert np.mean(values < formula.start_value) == pytest.approx(0.1, abs=4 * error)
