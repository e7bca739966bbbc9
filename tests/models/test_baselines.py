import subprocess
import sys

import numpy as np
import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.core.targets import load
from surrogate_core.study.load import load_study
from surrogate_core.study.registry import BUILT_IN


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("smt_kriging", 1e-3),
        ("sklearn_gp", 3e-3),  # its restarts can all end in a poorer optimum, at 1.7e-3
        ("rbf", 0.03),
        ("quadratic", 1e-9),
        ("boosting", 0.3),
    ],
)
def test_a_peer_is_set_up_well_enough_to_fit_a_quadratic(name, most):
    X, points = (np.random.default_rng(seed).random((50, 2)) for seed in (0, 1))

    def quadratic(X):
        return 1000 + 50 * (X[:, 0] - X[:, 1]) ** 2 + 20 * X[:, 1]

    errors = load(BUILT_IN[name].target)().fit(X, quadratic(X)).predict(points) - quadratic(points)
    assert np.sqrt(np.mean(errors**2)) < most * quadratic(points).std()


@pytest.mark.parametrize("name", ["sklearn_gp", "rbf"])
def test_a_peer_imports_neither_smt_nor_numba(name):
    module = BUILT_IN[name].target.partition(":")[0]
    program = f"import sys, {module}; assert not {{'smt', 'numba'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_missing_extra_is_named_when_the_study_is_checked(write, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "smt_kriging", BUILT_IN["smt_kriging"]._replace(needs="absent"))
    with pytest.raises(InputError, match=r"line 3.*extra 'peers'.*pip install"):
        load_study(write("experiments:\n  a: {problems: [branin],\n    models: [smt_kriging]}"))
