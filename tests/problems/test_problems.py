import csv
import importlib

import numpy as np
import pytest
from scipy.optimize import least_squares, minimize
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
    found = least_squares(problem.function, problem.start, method="lm")
    assert problem(found.x) == pytest.approx(problem.minimum, rel=1e-6)


def test_overflow_is_a_value_and_not_an_error():
    assert len(SUITES["more_wild"]) == 53
    assert PROBLEMS["mw26_jennrich_sampson"](np.array([1e3, 0])) == np.inf
    for problem in PROBLEMS.values():
        far = np.where(problem.space.is_category, 0, -1e200)
        assert isinstance(problem(far), float)


@pytest.mark.parametrize("point", [(-np.pi, 12.275), (np.pi, 2.275), (9.42478, 2.475)])
def test_branin_has_its_three_published_minima(point):
    branin = PROBLEMS["branin"]
    assert [branin(np.array(point)), branin.minimum] == pytest.approx([0.397887] * 2, abs=1e-6)


def test_friedman_matches_scikit_learn():
    X, y = make_friedman1(20, 5, random_state=0)
    assert [PROBLEMS["friedman"](x) for x in X] == pytest.approx(y)


def uq(name, **parameters):
    """From UQTestFuns, with none of its checks on the inputs' ranges."""

    def evaluate(X):
        module, _, function = name.partition(":")
        found = importlib.import_module(f"uqtestfuns.test_functions.{module}")
        return getattr(found, function or "evaluate")(X, **parameters)

    return evaluate


def smt(name, inputs):
    return lambda X: getattr(importlib.import_module("smt.problems"), name)(ndim=inputs)(X).ravel()


INDEPENDENT = {
    "borehole": smt("WaterFlow", 8),
    "wing_weight": smt("WingWeight", 10),
    "torsion_vibration": smt("TorsionVibration", 15),
    "welded_beam": smt("WeldedBeam", 3),
    "robot_arm": uq("robot_arm"),
    "otl_circuit": uq("otl_circuit"),
    "piston": uq("piston"),
    "oscillator": uq("undamped_oscillator"),
    "flood": uq("flood"),
    "cantilever": uq("cantilever_beam_2d", modulus=26_000, span=6000),
    "ishigami": uq("ishigami", a=7, b=0.1),
    "cliff": uq("franke.evaluate:franke_2"),
    "dette_exponential": uq("dette.evaluate:exp"),
    "lim": uq("lim.evaluate:non_poly"),
    "welch": uq("welch_20d"),
    "sobol_g": uq("sobol_g", aa=np.arange(4.0)),
    "genz_wave": uq("genz.evaluate:oscillatory", aa=np.array([1, 1.5, 2, 2.5]), b=0.5),
    "genz_corner": uq("genz.evaluate:corner_peak", aa=np.arange(1, 7) / 10),
    "genz_cusp": uq("genz.evaluate:continuous", aa=np.full(3, 2.0), bb=np.full(3, 0.4)),
}
PUBLISHED = {  # a minimiser and its value
    "hartmann3": ([0.114614, 0.555649, 0.852547], -3.86278),
    "hartmann6": ([0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573], -3.32237),
    "camel": ([0.0898, -0.7126], -1.03163),
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_a_function_matches_another_package(name):
    problem = PROBLEMS[name]
    X = problem.space.from_unit_cube(np.random.default_rng(0).random((30, problem.inputs)))
    assert [problem(x) for x in X] == pytest.approx(INDEPENDENT[name](X), rel=1e-10)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_function_has_its_published_minimum(name):
    point, value = PUBLISHED[name]
    assert PROBLEMS[name](np.array(point)) == pytest.approx(value, abs=1e-5)


def test_franke_matches_another_package_but_for_a_term_that_it_squares():
    X = np.random.default_rng(0).random((30, 2))
    a, b = 9 * X.T + 1
    difference = 0.75 * np.exp(-(a**2) / 49) * (np.exp(-b / 10) - np.exp(-(b**2) / 10))
    theirs = uq("franke.evaluate:franke_1")(X)
    assert [PROBLEMS["franke"](x) for x in X] == pytest.approx(theirs + difference)


def test_dette_curved_matches_another_package_but_for_a_square_that_it_lacks():
    X = np.random.default_rng(0).random((30, 3))
    valley = X[:, 0] - 2 + 8 * X[:, 1] * (1 - X[:, 1])
    theirs = uq("dette.evaluate:curved")(X) + 4 * (valley**2 - valley)
    assert [PROBLEMS["dette_curved"](x) for x in X] == pytest.approx(theirs)


def test_every_engineering_function_is_checked():
    assert {*INDEPENDENT, *PUBLISHED, "franke", "dette_curved", "branin", "friedman"} == {
        *SUITES["engineering"]
    }


@pytest.mark.parametrize("name", SUITES["engineering"])
def test_a_search_reaches_the_listed_minimum_and_goes_no_lower(name):
    problem = PROBLEMS[name]

    def value(unit):
        return problem(problem.space.from_unit_cube(unit))

    starts = sorted(np.random.default_rng(5).random((300, problem.inputs)), key=value)
    box, spread = [(0, 1)] * problem.inputs, value(starts[-1]) - problem.minimum
    lowest = min(minimize(value, start, bounds=box, tol=1e-12).fun for start in starts[:10])
    assert -1e-9 < (lowest - problem.minimum) / spread < 1e-5


@pytest.mark.parametrize("name", SUITES["rough"])
def test_a_rough_function_reaches_its_listed_minimum_and_goes_no_lower(name):
    problem = PROBLEMS[name]
    X = np.random.default_rng(0).uniform(-0.5, 1.5, (1500, problem.inputs)).clip(0, 1)
    start, box = min(X, key=problem), problem.bounds
    lowest = min(problem(start), minimize(problem, start, bounds=box).fun)
    assert -1e-12 <= lowest - problem.minimum < 0.01
