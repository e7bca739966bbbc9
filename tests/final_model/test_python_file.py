"""The exported file predicts as the model does, with NumPy alone."""

import ast
import runpy
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest

from surrogate_core import InputError

ODD = "x'\"\\\n''')\nraise SystemExit #é"
BOUNDS = {
    ODD: {"range": [0.01, 100], "log": True},
    "ribs": {"range": [2, 9], "integer": True},
    "alloy": {"choices": ["steel", '"""', "7"]},
    "T": (300, 900),
}


def smooth(x, ribs, alloy, t):
    return np.log(x) * (1 + alloy) + ribs**0.5 + np.sin(t / 300)


def points_of(model, count):
    x = model.space.from_unit_cube(np.random.default_rng(1).random((count, len(model.inputs))))
    return x, pd.DataFrame(map(model.space.named, x))


@pytest.mark.parametrize("name", ["auto", "kriging", "svr", "svr_gp", "quadratic"])
def test_the_file_gives_the_model_s_numbers_under_the_user_s_names(surrogate_of, tmp_path, name):
    model = surrogate_of(smooth, BOUNDS, 50, name, output=ODD + "y")
    model.export(tmp_path / "m.py")
    file, (x, points) = runpy.run_path(tmp_path / "m.py"), points_of(model, 600)
    assert (file["INPUTS"], file["OUTPUT"]) == (list(BOUNDS), ODD + "y")
    model._response.expect(10**9)  # compiled, as the file never is
    expected = model.predict(points, return_std=True)
    for given in (points, points.to_dict("list"), points.values.tolist(), points.to_records()):
        np.testing.assert_array_equal(file["predict"](given, return_std=True), expected)
    assert expected[0] == pytest.approx(model.estimator.predict(model.space.encode(x)), abs=1e-5)
    assert not file["is_outside"](points).any()

    slopes = file["predict_gradient"](points)
    assert np.isnan(slopes[:, 2]).all()
    for column, step in ((0, 3e-3 * x[:, 0]), (1, 0.02), (3, 2.0)):
        name = model.inputs[column]
        up, down = (model.predict(dict(points) | {name: x[:, column] + h}) for h in (step, -step))
        assert slopes[:, column] * step == pytest.approx((up - down) / 2, rel=0.01, abs=1e-5)


def test_a_nearly_exact_fit_on_a_grid_is_the_same_in_another_process(surrogate_of, tmp_path):
    """Its weights are so large that any other order of rounding would show."""
    rows = np.array([*product(np.linspace(0, 1, 6), repeat=3)])
    model = surrogate_of(lambda a, b, c: a * b + np.exp(c), dict.fromkeys("abc", (0, 1)), rows)
    model.export(tmp_path / "m.py")
    np.save(tmp_path / "x.npy", x := points_of(model, 700)[0])
    program = "import m, numpy as np; np.save('y.npy', m.predict(np.load('x.npy'), True))"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env={}, check=True)
    expected = np.array(model.predict(x, return_std=True))
    assert np.load(tmp_path / "y.npy") == pytest.approx(expected, abs=1e-10, rel=0)

    nodes = ast.parse((tmp_path / "m.py").read_text())
    names = [n.module for n in ast.walk(nodes) if isinstance(n, ast.ImportFrom)]
    names += [a.name for n in ast.walk(nodes) if isinstance(n, ast.Import) for a in n.names]
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names == {"numpy"}


def test_what_cannot_be_exported_or_predicted_is_refused(surrogate_of, tmp_path):
    with pytest.raises(InputError, match="'rbf' cannot be exported"):
        surrogate_of(lambda a: a, {"a": (0, 1)}, 9, "rbf").export(tmp_path / "m.py")
    model, point = (
        surrogate_of(smooth, BOUNDS, 30, "quadratic"),
        {ODD: 1, "ribs": 3, "alloy": 7, "T": 500},
    )
    (tmp_path / "mine.py").write_text("precious = 1")
    with pytest.raises(InputError, match="no earlier export"):
        model.export(tmp_path / "mine.py")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]

    model.export(tmp_path / "m.py"), model.export(tmp_path / "m.py")
    predict = runpy.run_path(tmp_path / "m.py")["predict"]
    assert predict(point).shape == (1,)
    for points, message in (
        (point | {"alloy": "stel"}, "Did you mean 'steel'"),
        (point | {ODD: 0}, "must be above 0"),
        (point | {"T": [500, np.nan]}, "T holds a NaN"),
        (point | {"T": "hot"}, "T must be a number"),
        ({ODD: 1}, "lack the input 'ribs'"),
        ([[1, 2]], "a column for each"),
    ):
        with pytest.raises(ValueError, match=message):
            predict(points)
