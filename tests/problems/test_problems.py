import csv

import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.datasets import make_friedman1

from surrogate_core.problems.registry import PROBLEMS, SUITES


def test_more_wild_matches_the_check_values(reference):
    rows = list(csv.DictReader((reference / "more_wild.csv").read_text().splitlines()))
    for name, row in zip(SUITES["more_wild"], rows, strict=True):
        problem = PROBLEMS[name]
        start = np.array(problem.start)
        probe = start + 0.1 * np.sin(np.arange(1, len(start) + 1)) * (1 + np.abs(start))
        assert problem.inputs == int(row["n"]), name
        assert problem(start) == pytest.approx(float(row["f_x0"]), rel=1e-10), name
        assert problem(probe) == pytest.approx(float(row["f_probe"]), rel=1e-10), name
        assert problem.minimum == pytest.approx(float(row["f_best"]), rel=1e-6, abs=0), name


@pytest.mark.parametrize("name", ["mw01_linear_full_rank", "mw15_bard", "mw37_osborne_2"])
def test_levenberg_marquardt_finds_the_listed_minimum(name):
    problem = PROBLEMS[name]
    found = least_squares(problem.function.args[0], problem.start, method="lm")
    assert problem(found.x) == pytest.approx(problem.minimum, rel=1e-6)


def test_overflow_is_a_value_and_not_an_error():
    assert len(SUITES["more_wild"]) == 53
    assert PROBLEMS["mw26_jennrich_sampson"](np.array([1e3, 0])) == np.inf
    for problem in PROBLEMS.values():
        assert isinstance(problem(np.full(problem.inputs, -1e200)), float)


@pytest.mark.parametrize("point", [(-np.pi, 12.275), (np.pi, 2.275), (9.42478, 2.475)])
def test_branin_has_its_three_published_minima(point):
    branin = PROBLEMS["branin"]
    assert [branin(np.array(point)), branin.minimum] == pytest.approx([0.397887] * 2, abs=1e-6)


def test_friedman_matches_scikit_learn():
    X, y = make_friedman1(20, 5, random_state=0)
    assert [PROBLEMS["friedman"](x) for x in X] == pytest.approx(y)
