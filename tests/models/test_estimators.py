import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from surrogate_core import SVR, SVRGP, Kriging

MODELS = [SVR(width=0.5, C=1e4, epsilon=0.01), Kriging(noise=0), SVRGP(0.5, 1e4, 0.01)]


@parametrize_with_checks(MODELS)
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


@pytest.mark.parametrize("model", [SVR(), Kriging(), SVRGP()], ids=repr)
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
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], [0, 1])


def test_too_many_rows_are_refused():
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        Kriging().fit(np.zeros((10_001, 1)), np.zeros(10_001))


def test_a_new_process_compiles_nothing_on_import_or_in_a_fit():
    program = """
import numpy as np
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    from surrogate_core import SVRGP
    X = np.random.default_rng(0).random((9, 2))
    SVRGP().fit(X, X.sum(axis=1))
    assert not compiled.buffer
    import numba; numba.njit(lambda: 1)()
    assert compiled.buffer  # the recorder does see a compilation
"""
    subprocess.run([sys.executable, "-c", program], check=True)
