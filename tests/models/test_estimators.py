import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from surrogate_core import SVR, SVRGP, AutoSurrogate, Kriging

MODELS = [SVR(width=0.5, C=1e4, epsilon=0.01), Kriging(noise=0), SVRGP(0.5, 1e4, 0.01)]
DEFAULTS = [SVR(), Kriging(), SVRGP(), AutoSurrogate()]
by_default = pytest.mark.parametrize("model", DEFAULTS, ids=repr)


@parametrize_with_checks([*MODELS, Kriging("matern52"), AutoSurrogate()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_units_do_not_change_the_fit(model):
    rng = np.random.default_rng(0)
    X, points = rng.random((20, 2)), rng.random((10, 2))
    y = np.sin(9 * X[:, 0]) + np.cos(7 * X[:, 1])
    plain = clone(model).fit(X, y).predict(points)
    units, origin = np.array([1e-9, 1e11]), np.array([0, 5e11])
    other = clone(model).fit(origin + X * units, 1e-7 * (y + 300)).predict(origin + points * units)
    assert other / 1e-7 - 300 == pytest.approx(plain, abs=1e-4)


@by_default
def test_a_constant_output_and_column_fit_by_default(model):
    X = np.column_stack([np.linspace(0, 1, 8), np.full(8, 3.0)])
    assert clone(model).fit(X, np.full(8, 0.1)).predict([[0.3, 4.0]]) == pytest.approx([0.1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVR(kernel="gausian"), "Did you mean 'gaussian'"),
        (SVR(width=0), "width must be a number above 0"),
        (SVRGP(epsilon=-1), "epsilon must be a number, 0 or more"),
        (Kriging(noise="some"), "noise must be"),
        (AutoSurrogate(outliers="remove"), "keep, drop"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], [0, 1])


@by_default
def test_too_much_data_is_refused(model):
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        clone(model).fit(np.zeros((10_001, 1)), np.zeros(10_001))
    with pytest.raises(ValueError, match="at most 500 inputs"):
        clone(model).fit(np.zeros((2, 501)), np.zeros(2))


def smooth(X):
    return np.sin(4 * X[:, 0]) + X[:, 1] ** 2


def with_repeats(X, y, shift, conflict):
    twins = np.concatenate([y[:8] + conflict, y[:8] - conflict])
    return np.vstack([X[8:], X[:8], X[:8] + shift]), np.concatenate([y[8:], twins])


def unchanged(values):
    return values


# Each case: what it does to the training rows, to any inputs, and to any outputs.
AWKWARD = {
    "repeats": (lambda X, y: with_repeats(X, y, 0, 0), unchanged, unchanged),
    "near repeats": (lambda X, y: with_repeats(X, y, 1e-11, 0), unchanged, unchanged),
    "conflicts": (lambda X, y: with_repeats(X, y, 0, 0.05), unchanged, unchanged),
    "near conflicts": (lambda X, y: with_repeats(X, y, 1e-6, 0.05), unchanged, unchanged),
    "all rows thrice": (lambda X, y: (np.tile(X, (3, 1)), np.tile(y, 3)), unchanged, unchanged),
    "a constant column": (None, lambda X: np.column_stack([X, np.full(len(X), 7.0)]), unchanged),
    "one up to rounding": (None, lambda X: np.column_stack([X, X[:, 0] + 1 - X[:, 0]]), unchanged),
    "wild units": (None, lambda X: X * [1e-9, 1e11], lambda y: y * 1e-30),
    "offsets": (None, lambda X: X + np.array([1.7e9, -1e6]), lambda y: y + 1e9),
    "huge outputs": (None, unchanged, lambda y: y * 1e200),
}


@by_default
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_fits_well_by_default(model, case):
    rows, inputs, outputs = AWKWARD[case]
    X, points = np.random.default_rng(0).random((40, 2)), np.random.default_rng(1).random((99, 2))
    X, y = rows(X, smooth(X)) if rows else (X, smooth(X))
    predicted = clone(model).fit(inputs(X), outputs(y)).predict(inputs(points))
    errors = (predicted - outputs(smooth(points))) / (outputs(1.0) - outputs(0.0))
    assert np.sqrt(np.mean(errors**2)) < (0.03 if "conflicts" in case else 0.005)


@by_default
def test_fewer_rows_than_inputs_still_beat_the_mean(model):
    X, points = (
        np.random.default_rng(seed).random((rows, 20)) for seed, rows in ((0, 15), (1, 200))
    )
    slopes = 0.5 ** np.arange(20)
    errors = clone(model).fit(X, X @ slopes).predict(points) - points @ slopes
    assert errors.std() < 0.85 * (points @ slopes).std()


@by_default
@pytest.mark.parametrize("X", [[[1.0]], [[1.0], [1.0]], [[1.0], [2.0]], [[1.0], [1.0], [2.0]]])
def test_the_smallest_data_gives_finite_answers_in_range(model, X):
    fitted = clone(model).fit(X, np.arange(len(X)))
    assert -0.01 <= fitted.predict([[1.5]])[0] <= len(X) - 0.99
    if not isinstance(model, SVR):
        assert np.isfinite(
            [*fitted.predict([[1.5]], return_std=True)[1], *fitted.loo_errors_]
        ).all()


@by_default
def test_a_missing_value_is_refused_by_its_row(model):
    X, y = np.random.default_rng(0).random((9, 2)), np.arange(9.0)
    holed = np.where(np.arange(18).reshape(9, 2) == 13, np.nan, X)
    with pytest.raises(ValueError, match="X contains NaN in row 6, column 1"):
        clone(model).fit(holed, y)
    with pytest.raises(ValueError, match="y contains inf in row 4"):
        clone(model).fit(X, np.where(y == 4, np.inf, y))
    with pytest.raises(ValueError, match="row 6"):
        clone(model).fit(X, y).predict(holed)


@by_default
def test_a_fit_is_repeatable_and_changes_nothing_else(model):
    X = np.random.default_rng(0).random((30, 2))
    y = smooth(X)
    X.flags.writeable = y.flags.writeable = False
    state = pickle.dumps(np.random.get_state())
    first = clone(model).fit(X, y)
    frame = pd.DataFrame(X, columns=["span", "angle"])
    second = pickle.loads(pickle.dumps(clone(model).fit(frame, pd.Series(y))))
    assert (first.predict(X / 2) == second.predict(frame / 2)).all()
    assert pickle.dumps(np.random.get_state()) == state


def test_a_grid_search_over_a_pipeline_picks_the_smooth_kernel():
    X = np.random.default_rng(0).random((30, 2))
    grid = {"kriging__kernel": ["matern32", "gaussian"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), Kriging()), grid, cv=3).fit(X, smooth(X))
    assert search.best_params_ == {"kriging__kernel": "gaussian"}


@pytest.mark.parametrize("model", DEFAULTS[1:], ids=repr)
def test_deviations_and_left_out_errors_tell_the_size_of_the_true_error(model):
    X, points = (
        np.random.default_rng(seed).random((rows, 3)) for seed, rows in ((0, 50), (1, 500))
    )

    def bumpy(X):
        return np.sin(6 * X[:, 0] * X[:, 1]) + np.cos(7 * X[:, 2] + X[:, 0] ** 2)

    fitted = clone(model).fit(X, bumpy(X))
    mean, std = fitted.predict(points, return_std=True)
    true, claimed, left_out = (
        np.abs(v).mean() for v in (mean - bumpy(points), std, fitted.loo_errors_)
    )
    assert 1 / 3 < claimed / true < 3
    assert 1 / 3 < left_out / true < 3


def test_a_new_process_compiles_nothing_on_import_or_in_a_fit():
    program = """
import numpy as np
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    from surrogate_core import SVRGP, AutoSurrogate
    X = np.random.default_rng(0).random((19, 2))
    for model in SVRGP(), AutoSurrogate():
        model.fit(X, X.sum(axis=1)).predict(X, return_std=True)
    assert not compiled.buffer
    import numba; numba.njit(lambda: 1)()
    assert compiled.buffer  # the recorder does see a compilation
"""
    subprocess.run([sys.executable, "-c", program], check=True)
