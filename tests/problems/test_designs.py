from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from surrogate_core.designs.classical import CLASSICAL, size_of
from surrogate_core.designs.fixed import DESIGNS
from surrogate_core.designs.growing import GROWING_DESIGNS, growing_kind


def design(name, points=13, seed=0):
    return DESIGNS[name](points, 3, np.random.default_rng(seed))


@pytest.mark.parametrize("name", [name for name in DESIGNS if name not in CLASSICAL])
def test_designs_lie_in_the_unit_cube_and_follow_their_seed(name):
    points = design(name)
    assert points.shape == (13, 3)
    assert ((points >= 0) & (points <= 1)).all()
    assert (points == design(name)).all()
    assert (points != design(name, seed=1)).all()


@pytest.mark.parametrize("name", ["lhs", "maximin_lhs"])
def test_latin_hypercubes_have_one_point_per_slice(name):
    assert (np.arange(13) == np.sort(np.floor(13 * design(name)), axis=0).T).all()


@pytest.mark.parametrize(
    ("points", "inputs"), [(1, 1), (2, 3), (13, 3), (300, 1), (2000, 2), (500, 5)]
)
def test_hypercubes_are_those_of_scipy_to_the_last_bit(points, inputs):
    """Ledgers hold calls at these points."""
    ours, theirs = np.random.default_rng(2), np.random.default_rng(2)
    first, *others = (qmc.LatinHypercube(inputs, rng=theirs).random(points) for _ in range(21))
    np.testing.assert_array_equal(DESIGNS["lhs"](points, inputs, ours), first)
    best = max(others, key=lambda each: pdist(each).min(initial=np.inf))
    np.testing.assert_array_equal(DESIGNS["maximin_lhs"](points, inputs, ours), best)


def test_maximin_is_the_best_of_twenty():
    rng = np.random.default_rng(0)
    gaps = [pdist(DESIGNS["lhs"](13, 3, rng)).min() for _ in range(20)]
    assert pdist(design("maximin_lhs")).min() == max(gaps)


@pytest.mark.parametrize("name", ["sobol", "halton"])
def test_sequences_are_more_even_than_chance(name):
    assert qmc.discrepancy(design(name, 200)) < qmc.discrepancy(design("random", 200)) / 5


@pytest.mark.parametrize(("points", "inputs"), [(150, 6), (700, 20)])
def test_maximin_is_the_best_of_twenty_in_many_inputs_too(points, inputs):
    rng = np.random.default_rng(1)
    gaps = [pdist(DESIGNS["lhs"](points, inputs, rng)).min() for _ in range(20)]
    found = DESIGNS["maximin_lhs"](points, inputs, np.random.default_rng(1))
    assert pdist(found).min() == max(gaps)


@pytest.mark.parametrize(
    ("name", "inputs", "size", "off_centre"),
    [
        ("factorial", 3, 27, {0, 1, 2, 3}),
        ("central_composite", 1, 3, {0, 1}),
        ("central_composite", 3, 15, {0, 1, 3}),
        ("central_composite", 4, 25, {0, 1, 4}),
        ("box_behnken", 3, 13, {0, 2}),
        ("box_behnken", 5, 41, {0, 2}),
    ],
)
def test_a_classical_design_is_its_part_of_the_three_level_grid(name, inputs, size, off_centre):
    grid = product([0, 0.5, 1], repeat=inputs)
    expected = [point for point in grid if inputs - point.count(0.5) in off_centre]
    assert size_of(name, inputs, None) == size
    assert sorted(map(tuple, DESIGNS[name](size, inputs, None))) == expected


def test_a_factorial_takes_the_most_levels_that_fit_and_a_simulator_gets_it_point_by_point():
    assert [size_of("factorial", 3, most) for most in (8, 63, 64, 125)] == [8, 27, 64, 125]
    whole, growing = design("factorial", 64), GROWING_DESIGNS[growing_kind("factorial", 64, 3)]
    assert np.unique(whole) == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert all((growing(count, 3, None) == whole[:count]).all() for count in (1, 9, 64))
