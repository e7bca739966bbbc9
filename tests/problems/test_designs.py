import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from surrogate_core.problems.designs import DESIGNS


def design(name, points=13, seed=0):
    return DESIGNS[name](points, 3, np.random.default_rng(seed))


@pytest.mark.parametrize("name", DESIGNS)
def test_designs_lie_in_the_unit_cube_and_follow_their_seed(name):
    points = design(name)
    assert points.shape == (13, 3)
    assert ((points >= 0) & (points <= 1)).all()
    assert (points == design(name)).all()
    assert (points != design(name, seed=1)).all()


@pytest.mark.parametrize("name", ["lhs", "maximin_lhs"])
def test_latin_hypercubes_have_one_point_per_slice(name):
    assert (np.arange(13) == np.sort(np.floor(13 * design(name)), axis=0).T).all()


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
