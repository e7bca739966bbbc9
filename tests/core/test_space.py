"""Typed inputs, and the changes of coordinates between them."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import LinearConstraint

from surrogate_core.core.inputs import read_input
from surrogate_core.core.space import Space

SPACE = Space.of(
    {
        "skin": {"range": [0.3, 30], "log": True},
        "height": [10, 300],
        "ribs": {"range": [2, 8], "integer": True},
        "cells": {"range": [1, 1000], "integer": True, "log": True},
        "material": {"choices": ["steel", "aluminium", 304]},
        "load": 5,
    }
)


def test_a_uniform_design_is_uniform_on_each_input_s_own_scale():
    x = SPACE.from_unit_cube(np.random.default_rng(0).random((7000, 6)))
    assert stats.kstest(x[:, 0], stats.loguniform(0.3, 30).cdf).pvalue > 0.01
    for column, values in ((2, range(2, 9)), (4, range(3))):
        found, counts = np.unique(x[:, column], return_counts=True)
        assert found.tolist() == list(values)
        assert stats.chisquare(counts).pvalue > 0.01
    assert np.median(x[:, 3]) == pytest.approx(np.sqrt(0.5 * 1000.5), abs=2)
    assert set(x[:, 5]) == {5}
    np.testing.assert_allclose(SPACE.from_unit_cube(SPACE.to_unit_cube(x)), x, rtol=1e-13)
    np.testing.assert_allclose(SPACE.from_relaxed(SPACE.to_relaxed(x)), x, rtol=1e-13)


def test_corners_are_exactly_on_the_bounds():
    ends = np.array(SPACE.bounds).T
    assert (SPACE.from_unit_cube(np.outer([0, 1], np.ones(6))) == ends).all()
    assert (SPACE.from_relaxed(np.array(SPACE.relaxed.bounds).T) == ends).all()


def test_points_have_names_and_types_and_models_get_categories_one_hot():
    named = {"skin": 3.0, "height": 10.0, "ribs": 5, "cells": 7, "material": "304", "load": 5}
    x = SPACE.point(named)
    assert repr(SPACE.named(x)) == repr(named)
    assert SPACE.encode(x[None])[0, [0, 1, 2, 4, 5, 6]] == pytest.approx([0.5, 0, 0.5, 0, 0, 1])
    turned = SPACE.reordered(SPACE.names[::-1])
    assert turned.named(x[::-1]) == named
    with pytest.raises(ValueError, match="Did you mean 'steel'"):
        SPACE.point(named | {"material": "Steel"})


def test_an_input_in_a_linear_constraint_is_searched_in_its_own_units():
    types = SPACE.types[:1] * 2
    space = Space(("a", "b"), ((1, 100),) * 2, None, (LinearConstraint([1, 0], 0, 9),), None, types)
    assert np.array(space.relaxed.bounds) == pytest.approx(np.array([[1, 100], [0, np.log(100)]]))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ([2, 1], "must be below"),
        ([np.inf, np.inf], "must be below"),
        ([0, np.nan], "two numbers"),
        ("steel", "choices: .steel"),
        ({"range": [0, 1], "log": True}, "above 0"),
        ({"range": [1, np.inf], "integer": True}, "finite"),
        ({"range": [1, 2.5], "integer": True}, "whole numbers"),
        ({"range": [1, 2], "log": "no"}, "true or false"),
        ({"range": [1, 2], "int": True}, "Did you mean 'integer'"),
        ({"choices": ["a", "a"]}, "twice"),
        ({"choices": [1.10, 2]}, "in quotes"),
        ({"range": [10**17, 10**17 + 10], "integer": True}, "held exactly"),
        ({"range": [1e9, 1e9 + 1e-4], "log": True}, "too narrow"),
        ({"choices": ["a\nb"]}, "one line"),
        ({"choices": ["a"], "log": True}, "no other key"),
    ],
)
def test_a_bad_input_is_explained(given, words):
    with pytest.raises(ValueError, match=words):
        read_input(given)
