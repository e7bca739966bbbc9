"""A run fits the chosen models once, under guard, and they then need nothing but their file."""

import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest

from surrogate_core import InputError, open_results
from surrogate_core.results.fitted_models import read_models, write_models

pytestmark = pytest.mark.slow
STUDY = """
seeds: 2
experiments:
  ours:
    problems: {p: &p {use: "lab:f", bounds: {a: [0, 1], b: [0, 1], c: {choices: [u, v]}}}}
    train: 15
    models: [kriging]
  theirs: {problems: {p: *p}, train: 15, models: {mine: {use: "mine:Plane"}}}
  dying: {problems: {p: *p}, train: 15, models: {fragile: {use: "mine:Fragile"}}}
  cut: {problems: {g: {use: "lab:g", bounds: {a: [0, 1]}}}, train: 12, models: [kriging]}
"""
LAB = """
import os
open(os.path.expandvars("$LOG/imports"), "a").close()
def f(a, b, c): return 3 * a + b * b + (c == "v") / 5
def g(a): return a if a < 0.6 else 1 / 0
"""
MINE = """
import os
from sklearn.linear_model import LinearRegression

class Plane(LinearRegression):
    def fit(self, X, y):
        with open(os.path.expandvars("$LOG/fits"), "a") as log:
            print(len(y), file=log)
        return super().fit(X, y)

class Fragile(LinearRegression):
    def fit(self, X, y):
        return os._exit(7) if len(y) > 15 else super().fit(X, y)
"""


@pytest.fixture(scope="module")
def original(surrogate, tmp_path_factory):
    folder, log = tmp_path_factory.mktemp("stored"), tmp_path_factory.mktemp("log")
    for name, text in {"s.yaml": STUDY, "lab.py": LAB, "mine.py": MINE}.items():
        (folder / name).write_text(text)
    (folder / "new.csv").write_text("a,b,c\n1,0,v\n")
    return folder, log, surrogate("run", "s.yaml", "--workers", 1, cwd=folder, env={"LOG": log})


@pytest.fixture
def folder(original, tmp_path, monkeypatch, write):
    monkeypatch.setenv("LOG", str(tmp_path))
    return shutil.copytree(original[0], tmp_path / "copy")


def test_the_answer_and_the_figures_say_what_matters(original):
    results, output = open_results(original[0] / "results/s"), " ".join(original[2].split())
    assert "interactions included: a 88%, b 10%, c 1%" in output
    assert (original[1] / "fits").read_text().split().count("30") == 1
    assert "Its fit to all 30 points failed" in output
    with pytest.raises(InputError, match=r"'fragile' could not be fitted .* exited with code 7"):
        results.best_model("dying")
    assert results.best_model("cut").is_outside([[0], [0.7]]).tolist() == [False, True]
    assert "sensitivity" not in results.figures("cut")
    for experiment in ("ours", "theirs"):
        assert results.figures(experiment)[:3] == ["sensitivity", "contour", "effects"]
    line = results.figure("effects", "ours").data[1]
    assert line.y == pytest.approx(3 * np.array(line.x) + 1 / 3 + 0.1, abs=0.01)
    contour, data = results.figure("contour", "ours").data
    a, b = np.meshgrid(contour.x, contour.y)
    assert np.array(contour.z) == pytest.approx(3 * a + b * b + 0.1, abs=0.01)
    assert len(data.x) == 30


def test_a_changed_study_fits_no_model_again_and_mends_the_file(folder, surrogate, tmp_path):
    (folder / "s.yaml").write_text(STUDY + "# a note")
    (file := folder / "results/s/fitted-models.npz").write_bytes(file.read_bytes()[:-99])
    with pytest.raises(InputError, match=r"fitted-models\.npz is damaged"):
        open_results(folder / "results/s").best_model("ours")
    assert "Models" not in surrogate("run", "s.yaml", cwd=folder)
    assert not (tmp_path / "fits").exists()
    assert open_results(folder / "results/s").best_model("theirs").predict([0.5, 0, "u"]) < 2


def test_predicting_runs_no_code_of_the_study_s_and_fits_nothing(folder, tmp_path):
    program = (
        "import sys; from surrogate_core.cli import app\n"
        "app(['predict', 's.yaml', 'new.csv', '--experiment', 'ours'], standalone_mode=False)\n"
        "assert not {'sklearn', 'numba', 'xarray'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-P", "-c", program], cwd=folder, text=True)
    *_, value, _, outside = output.split()[1].split(",")
    assert (float(value), outside) == (pytest.approx(3.2, abs=1e-3), "false")
    assert not (tmp_path / "imports").exists()


def test_the_file_alone_is_enough(folder, surrogate, tmp_path):
    (gift := tmp_path / "gift").mkdir()
    shutil.copy(folder / "results/s/fitted-models.npz", gift)
    export = ("export", ".", "--format", "python", "--to", "m.py", "--experiment")
    assert "'mine' cannot be exported" in surrogate(*export, "theirs", cwd=gift, expect=2)
    surrogate(*export, "ours", cwd=gift)
    model, point = open_results(folder / "results/s").best_model("ours"), [0.3, 0.4, "u"]
    assert runpy.run_path(gift / "m.py")["predict"](point, True) == model.predict(point, True)


def test_a_model_of_other_results_is_not_used(folder):
    stored = read_models(file := folder / "results/s/fitted-models.npz")
    stored.models["ours"]["p"] = stored.models["dying"]["p"]
    write_models(file, stored._replace(stamp="earlier"))
    assert open_results(folder / "results/s").best_model("ours").label == "kriging"
