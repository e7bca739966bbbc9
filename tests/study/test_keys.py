import shutil
import subprocess
import sys

import numpy as np
import pytest

from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.load import load_study
from surrogate_core.study.planning.plan import make_plan

STUDY = """
seeds: 2
experiments:
  one:
    problems: [branin, friedman]
    train: 9
    models:
      svr: {params: {C: 10, epsilon: 0.1}, sweep: {width: [1, 2]}}
      mine: {use: "lab.model:Model"}
"""
MODEL = """
from sklearn.dummy import DummyRegressor

class Model(DummyRegressor):
    def fit(self, X, y):
        from . import helper
"""


@pytest.fixture
def keys(write):
    write("", "lab/__init__.py"), write(MODEL, "lab/model.py")
    write("import constants", "lab/helper.py"), write("SCALE = 1", "constants.py")

    def keys(text=STUDY):
        plan = make_plan(load_study(write(text))).experiments[0]
        blocks = plan.trials | plan.designs | {"cv": plan.validations["svr"]}
        return {name: set(block.keys) for name, block in blocks.items()}

    return keys


def changed(before, after):
    return {name: len(after[name] - before[name]) for name in after if after[name] - before[name]}


def test_every_task_has_its_own_key(keys):
    assert len(set().union(*keys().values())) == 8 + 4 + 4 + 4 + 8


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[branin, friedman]", "[friedman, {hills: {use: branin}}]  # why not", {}),
        ("C: 10, epsilon: 0.1", "epsilon: 0.1, C: 10", {}),
        ("  one:", "  renamed:", {}),
        ("seeds: 2", "seeds: [1, 0]\ntimeout: 5", {}),
        ("[1, 2]", "[3, 2, 1]", {"svr": 4, "cv": 4}),
        ("C: 10", "C: 11", {"svr": 8, "cv": 8}),
        ("seeds: 2", "seeds: 3", {"svr": 4, "cv": 4, "mine": 2, "train": 2, "test": 2}),
        ("train: 9", "train: 9\n    test: 50", {"svr": 8, "mine": 4, "test": 4}),
        ("train: 9", "train: 9\n    design: lhs", {"svr": 8, "cv": 8, "mine": 4, "train": 4}),
        ("train: 9", "train: [9, 10]", {"svr": 8, "cv": 8, "mine": 4, "train": 4}),
        (
            "train: 9",
            "train: 9\n    noise: {absolute: 1}",
            {"svr": 8, "cv": 8, "mine": 4, "train": 4},
        ),
    ],
)
def test_an_edit_changes_only_the_keys_that_depend_on_it(keys, old, new, expected):
    assert old in STUDY
    assert changed(keys(), keys(STUDY.replace(old, new))) == expected


def test_code_counts_however_deep_it_is_imported_but_comments_do_not(keys, write):
    before = keys()
    write("SCALE = 1  # tuned", "constants.py"), write("x = 1", "unrelated.py")
    assert keys() == before
    write("SCALE = 2", "constants.py")
    assert changed(before, keys()) == {"mine": 4}


def test_files_under_depends_count_by_their_contents(keys, write):
    study = STUDY.replace('Model"}', 'Model", depends: [mesh, "*.dat"]}')
    write("1", "mesh/wing.bin"), write("1", "gas.dat")
    before = keys(study)
    write("1", "gas.dat"), write("2", "gas.log")
    assert keys(study) == before
    for name in ("gas.dat", "mesh/wing.bin", "mesh/new.bin"):
        write("2", name)
        assert changed(before, before := keys(study)) == {"mine": 4}


def test_our_own_numerics_and_their_libraries_count():
    import numba

    found = fingerprint("surrogate_core.models.svr.estimator")
    assert "surrogate_core.models.svr.active_set" in found.sources
    assert "surrogate_core.models.gp.kriging" not in found.sources
    assert found.libraries["numba"] == numba.__version__


RUNS = "experiments: {e: {problems: [branin, mw15_bard, camel], seeds: 1, solvers: [nelder_mead]}}"
PRINT_KEYS = """
from pathlib import Path
from surrogate_core.study.load import load_study
from surrogate_core.study.planning.plan import make_plan
print(*(key.hex() for key in make_plan(load_study(Path("study.yaml"))).work[0].keys))
"""


def test_a_run_depends_on_no_other_solver_suite_or_kind_of_source(write):
    code = make_plan(load_study(write(RUNS))).work[0].origin.code
    assert code.libraries.keys() == {"python", "numpy", "scipy"}
    unrelated = ("trust_region", "models", "sources", "designs", "more_wild", "study")
    assert not [name for name in code.sources if set(name.split(".")) & set(unrelated)]


@pytest.mark.slow
def test_an_edit_of_our_source_reruns_only_the_problems_that_it_changes(write, root, tmp_path):
    write(RUNS)
    ours = shutil.copytree(root / "surrogate_core", tmp_path / "surrogate_core")

    def keys_after(file="__init__.py", old="", new=""):
        text = (ours / file).read_text()
        assert old in text
        (ours / file).write_text(text.replace(old, new, 1))
        printed = subprocess.check_output([sys.executable, "-B", "-c", PRINT_KEYS], cwd=tmp_path)
        return np.array(printed.split())

    keys = keys_after()
    added = 'def new(x):\n    return x[0]\nANALYTIC = {"new": Formula.on_box(new, 0, [(0, 1)]),'
    for edit, rerun in [
        (("trials/run.py", '"""Running', '"""Reworded. Running'), [False, False, False]),
        (("problems/analytic.py", "ANALYTIC = {", added), [False, False, False]),
        (("problems/analytic.py", "5.1 *", "5.2 *"), [True, False, False]),
        (("problems/analytic.py", "(-2, 2), (-1, 1)", "(-3, 2), (-1, 1)"), [False, False, True]),
        (("problems/residuals.py", "0.14,", "0.15,"), [False, True, False]),
        (("trials/history.py", "2e-8", "3e-8"), [True, True, True]),
    ]:
        before, keys = keys, keys_after(*edit)
        assert (keys != before).tolist() == rerun, edit
