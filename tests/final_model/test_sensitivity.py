"""Sobol indices against closed forms."""

import numpy as np
import pytest
from scipy import stats

CUBE = dict.fromkeys("abc", (0, 1))


def ishigami(a, b, c):
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def ishigami_indices():
    a, b, ac = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 8 * 0.01 * np.pi**8 / 225
    return np.array([[a, b, 0], [a + ac, b, ac]]) / (a + b + ac)


def sobol_g(*x):
    return np.prod(
        [(abs(4 * each - 2) + a) / (1 + a) for each, a in zip(x, G, strict=True)], axis=0
    )


def sobol_g_indices():
    own = 1 / (3 * (1 + G) ** 2)
    return np.array([own, own * np.prod(1 + own) / (1 + own)]) / (np.prod(1 + own) - 1)


G = np.array([0, 1, 4.5, 9])
ISHIGAMI = ishigami, dict.fromkeys("abc", (-np.pi, np.pi)), ishigami_indices()
SOBOL_G = sobol_g, dict.fromkeys("abcd", (0, 1)), sobol_g_indices()


def assert_covers(found, exact):
    for name, values in zip(("first", "total"), exact, strict=True):
        assert (found[f"{name}_low"] <= values + 1e-12).all()
        assert (found[f"{name}_high"] >= values - 1e-12).all()


@pytest.mark.parametrize(("function", "bounds", "exact"), [ISHIGAMI, SOBOL_G])
def test_the_intervals_hold_the_closed_forms_and_narrow_with_data(
    surrogate_of, function, bounds, exact
):
    few, many = (surrogate_of(function, bounds, rows).sensitivity() for rows in (90, 240))
    assert many.index.tolist() == list(bounds)
    assert many[["first", "total"]].T.values == pytest.approx(exact, abs=0.025)
    assert_covers(few, exact), assert_covers(many, exact)
    assert (many.total_high - many.total_low).max() < 0.8 * (few.total_high - few.total_low).max()


def test_integers_categories_log_scales_and_fixed_inputs(surrogate_of):
    bounds = {
        "n": {"range": [1, 4], "integer": True},
        "alloy": {"choices": ["a", "b", "c"]},
        "p": {"range": [1, 1000], "log": True},
        "fixed": 2.5,
    }
    offsets = np.array([0, 3, 1])
    model = surrogate_of(
        lambda n, c, p, _: n + offsets[c.astype(int)] + np.log10(p), bounds, 40, "quadratic"
    )
    variances = np.array([np.var([1, 2, 3, 4]), np.var(offsets), 9 / 12, 0])
    found = model.sensitivity()
    assert_covers(found, [variances / variances.sum()] * 2)
    assert (found.total_high - found.total_low).max() < 0.02
    assert (found.loc["fixed"] == 0).all()

    given = model.sensitivity({"n": 2, "alloy": {"a": 0.5, "c": 0.5}, "p": stats.loguniform(1, 10)})
    assert given.total.values == pytest.approx([0, 0.75, 0.25, 0], abs=0.005)


def test_a_lone_input_has_all_the_variance(surrogate_of):
    found = surrogate_of(np.sin, {"a": (0, 5)}, 20).sensitivity()
    assert found.loc["a", ["first", "total"]].tolist() == pytest.approx([1, 1], abs=0.01)


def test_a_poor_model_is_called_so(surrogate_of):
    with pytest.warns(UserWarning, match="too poor"):
        found = surrogate_of(*ISHIGAMI[:2], 15, "quadratic").sensitivity()
    assert_covers(found, ISHIGAMI[2])
    with pytest.warns(UserWarning, match="do not vary"):
        assert surrogate_of(lambda a, b, c: 0 * a + 3, CUBE, 9).sensitivity().total.isna().all()


@pytest.mark.parametrize(
    "third",
    [
        lambda a, b, c: 0.8 * a + 0.2 * c,
        lambda a, b, c: (2 * a - 1) ** 2,
        lambda a, b, c: 1 - (a + b) / 2,
    ],
)
def test_a_table_whose_inputs_depend_on_each_other_is_called_so(surrogate_of, third):
    x = np.random.default_rng(1).random((60, 3))
    assert not surrogate_of(lambda a, b, c: a + b + c, CUBE, x).sensitivity().attrs["caveats"]
    x[:, 2] = third(*x.T)
    with pytest.warns(UserWarning) as raised:  # the model may be too poor off the rows, too
        surrogate_of(lambda a, b, c: a + b + c, CUBE, x).sensitivity()
    assert "too correlated" in str(raised[0].message)
