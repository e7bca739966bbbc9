"""Propagated uncertainty against closed forms, and what it refuses."""

import pickle
import runpy

import numpy as np
import pytest
from scipy import stats

BOUNDS = {"a": (-1, 1), "b": (-1, 1), "c": (0, 2)}
INPUTS = {"a": stats.norm(0.1, 0.2), "b": stats.Normal(mu=0, sigma=0.15), "c": 1}
EXACT = stats.lognorm(0.5, scale=np.exp(1.2))


def growth(a, b, c):
    return np.exp(2 * a + 2 * b + c)


@pytest.fixture(scope="module")
def model(surrogate_of):
    return surrogate_of(growth, BOUNDS, 40, "auto")


def test_a_lognormal_output_has_its_moments_quantiles_and_tail(model):
    found = model.propagate(INPUTS)
    assert (found.mean, found.std) == pytest.approx((EXACT.mean(), EXACT.std()), rel=5e-3)
    assert found.quantile([0.05, 0.99]) == pytest.approx(EXACT.ppf([0.05, 0.99]), rel=0.01)
    assert found.probability(above=12) == pytest.approx(EXACT.sf(12), rel=0.05)
    between = found.probability(above=2, below=3)
    assert between == pytest.approx(EXACT.cdf(3) - EXACT.cdf(2), abs=3e-3)
    assert found.probability(above=1e3) == 0 < found.probability_interval(above=1e3)[1] < 2e-4
    assert model.propagate(INPUTS).mean == found.mean


@pytest.mark.parametrize(("name", "rows"), [("kriging", 20), ("quadratic", 60)])
def test_a_rough_model_s_error_is_stated_apart_and_covers_the_truth(
    surrogate_of, model, name, rows
):
    found = surrogate_of(growth, BOUNDS, rows, name).propagate(INPUTS, draws=4096)
    assert found.error > 10 * model.propagate(INPUTS, draws=4096).error
    for (low, high), exact in (
        (found.mean_interval, EXACT.mean()),
        (found.std_interval, EXACT.std()),
        (found.quantile_interval(0.9), EXACT.ppf(0.9)),
        (found.probability_interval(above=6), EXACT.sf(6)),
    ):
        assert low < exact < high


def test_fixed_inputs_leave_no_spread(model):
    found = model.propagate(point := {"a": 0.1, "b": 0, "c": 1}, draws=8)
    assert (found.mean, found.std) == pytest.approx((model.predict(point)[0], 0))
    assert found.error > 0


def test_a_simulator_s_data_cover_its_bounds_and_a_table_s_its_range(model, surrogate_of):
    corners = [[-1, -1, 0], [1, 1, 2], [1.001, 0, 1]]
    assert model.is_outside(corners).tolist() == [False, False, True]
    table = surrogate_of(growth, BOUNDS, model.data.values[:20, :3])
    assert table.is_outside(corners).all()
    with pytest.warns(UserWarning, match="16% of the distribution lies outside the data"):
        found = model.propagate(INPUTS | {"c": stats.norm(1.8, 0.2)}, draws=4096)
    assert found.outside == pytest.approx(stats.norm.sf(1), abs=1e-3)


def test_a_side_on_which_calls_fail_is_outside_the_data(surrogate_of):
    model = surrogate_of(lambda a, b, c: np.where(a < 0.5, a + b, np.nan), BOUNDS, 30, "quadratic")
    assert model.is_outside([[-1, 1, 2], [0.6, 0, 1]]).tolist() == [False, True]
    with pytest.raises(ValueError, match="outside the data, chiefly in a"):
        model.propagate(INPUTS | {"a": stats.norm(0.8, 0.05)})
    with pytest.warns(UserWarning, match=r"leave out [23]\d% of the bounds"):
        model.sensitivity()


def test_a_corner_in_which_calls_fail_is_outside_the_data(surrogate_of, tmp_path):
    model = surrogate_of(lambda a, b, c: np.where(a + b < 0.8, c, np.nan), BOUNDS, 50, "quadratic")
    points = [[0.8, 0.8, 1], [0.8, -0.8, 1], [-0.8, 0.8, 1]]
    model.export(tmp_path / "m.py")
    for is_outside in (model.is_outside, runpy.run_path(tmp_path / "m.py")["is_outside"]):
        assert is_outside(points).tolist() == [True, False, False]
    with pytest.raises(ValueError, match="chiefly where calls fail"):
        model.propagate({"a": stats.norm(0.7, 0.02), "b": 0.7, "c": 1}, draws=64)
    with pytest.warns(UserWarning, match=r"leave out (1[4-9]|2[0-2])% of the bounds"):  # 18%
        model.sensitivity()


def test_scattered_failures_leave_no_region_outside_the_data(surrogate_of):
    model = surrogate_of(
        lambda a, b, c: np.where(np.arange(len(a)) % 8 == 7, np.nan, c), BOUNDS, 50, "quadratic"
    )
    assert not model.is_outside(np.random.default_rng(0).uniform(0, 0.9, (500, 3))).any()


def test_the_corners_that_correlated_columns_leave_empty_are_outside(surrogate_of, tmp_path):
    rng = np.random.default_rng(0)
    a, b, c = rng.random((3, 340))
    for rows in (np.c_[a, a + b / 10, c], np.c_[a, b, 2 - a - b]):  # the second is a mixture
        model = surrogate_of(growth, BOUNDS, rows[:40], "quadratic")
        is_within = ((rows > rows[:40].min(0)) & (rows < rows[:40].max(0))).all(axis=1)
        model.export(tmp_path / "m.py")
        for is_outside in (model.is_outside, runpy.run_path(tmp_path / "m.py")["is_outside"]):
            assert not is_outside(rows[is_within].round(3)).any()
            assert is_outside([0.2, 0.8, 0.6]).all()
        with pytest.raises(ValueError, match="since its inputs are correlated"):
            model.propagate({"a": 0.2, "b": 0.8, "c": 0.6}, draws=8)


def test_rounding_hides_neither_a_fraction_nor_an_input_that_was_fixed(surrogate_of):
    bounds = {"a": [0, 1], "n": {"range": [1, 4], "integer": True}, "k": 3}
    model = surrogate_of(lambda a, n, k: a * n * k, bounds, 12, "quadratic")
    assert model.is_outside({"a": 0.5, "n": [2, 2.5], "k": 3}).tolist() == [False, True]
    with pytest.raises(ValueError, match=r"n is an integer, so it cannot be 1\.5"):
        model.propagate({"a": 0.5, "n": {1.5: 0.5, 2: 0.5}}, draws=8)
    with pytest.raises(ValueError, match="outside the data, chiefly in k"):
        model.propagate({"a": 0.5, "n": 2, "k": stats.norm(3, 0.1)}, draws=8)


def test_a_model_can_be_sent_to_another_process(model):
    assert pickle.loads(pickle.dumps(model)).predict([0, 0, 1]) == model.predict([0, 0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": stats.norm(1.1, 0.2)}, "69% .* outside the data, chiefly in a, .* from -1 to 1"),
        ({"c": 20}, "100% .* outside the data, chiefly in c"),
        ({"c": None}, "Give a distribution or a value for c"),
        ({"A": 0}, "no input 'A'. Did you mean 'a'"),
        ({"c": stats.norm}, "For c, give a number, or a SciPy distribution with its parameters"),
        ({"c": (0, 2)}, "For c, give a number"),
        ({"c": stats.norm([1, 1], 0.1)}, "For c, give a number"),
        ({"c": stats.norm(1, -1)}, "invalid parameters"),
        ({"c": np.nan}, "c holds a NaN"),
        ({"c": {1: 0.5, 2: 0.4}}, "add up to 1"),
    ],
)
def test_bad_inputs_are_refused(model, change, message):
    inputs = {name: each for name, each in (INPUTS | change).items() if each is not None}
    with pytest.raises(ValueError, match=message):
        model.propagate(inputs, draws=1024)
