"""What runs again after an edit, what `plan` says of it, and `replay`."""

import re
import shutil
import subprocess
import sys

import pytest
import xarray as xr

pytestmark = pytest.mark.slow
FILES = {
    "study.yaml": """
seeds: 2
experiments:
  e:
    problems: [branin]
    test: 20
    models:
      tabled: {use: "tabled:Model", sweep: {scale: [1]}}
      plain: {use: "plain:Model"}
""",
    "plain.py": """
import time
class Model:
    def __init__(self, scale=1):
        self.scale = scale
    def level(self):
        return 1
    def fit(self, X, y):
        with open("fits.log", "a") as log:
            print(type(self).__module__, file=log)
        time.sleep(0.5 if self.scale == 9 else 0)
        self.level_ = self.scale / self.level()
    def predict(self, X):
        return X[:, 0] * 0 + self.level_
""",
    "tabled.py": """
import helper, plain
class Model(plain.Model):
    def level(self):
        return helper.read()
""",
    "helper.py": "def read():\n    with open('table.txt') as table: return float(table.read())",
    "table.txt": "1",
}


class Folder:
    def __init__(self, path, surrogate):
        self.path, self._surrogate = path, surrogate

    def edit(self, name, old, new):
        file = self.path / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def surrogate(self, command, *options, expect=0):
        return self._surrogate(command, "study.yaml", *options, cwd=self.path, expect=expect)

    def new_fits(self):
        log = self.path / "fits.log"
        log.touch()
        fits = sorted(log.read_text().split())
        log.unlink()
        return fits

    def group(self, label):
        return xr.open_datatree(self.path / "results/study/results.zarr")[f"e/{label}"].load()


@pytest.fixture(scope="module")
def original(tmp_path_factory, surrogate):
    folder = Folder(tmp_path_factory.mktemp("cache"), surrogate)
    for name, text in FILES.items():
        (folder.path / name).write_text(text)
    folder.surrogate("run")
    assert folder.new_fits() == ["plain", "plain", "tabled", "tabled"]
    return folder


@pytest.fixture
def folder(original, tmp_path, surrogate):
    return Folder(shutil.copytree(original.path, tmp_path / "moved"), surrogate)


@pytest.mark.parametrize(
    ("edit", "rows"),
    [
        (("table.txt", "1", "2"), {"e/tabled": "2 table.txt changed"}),
        (("helper.py", "float(", "2 * float("), {"e/tabled": "2 helper.py changed"}),
        (("helper.py", "():", "():  # a note"), {}),
        (
            ("plain.py", "return 1", "return 2"),
            {"e/tabled": "2 plain.py changed", "e/plain": "2 plain.py changed"},
        ),
        (
            ("study.yaml", "[1]", "[2]"),
            {"e/tabled": "2 settings, problems, design, noise or budget changed"},
        ),
        (
            ("study.yaml", "[1]", "[1, 2]"),
            {"e/tabled": "2 settings not run yet", "e/tabled (cross-validation)": "4 not run yet"},
        ),
        (
            ("study.yaml", "seeds: 2", "seeds: 3"),
            dict.fromkeys(
                ["e/training designs", "e/test designs", "e/tabled", "e/plain"],
                "1 seeds, problems or sizes not run yet",
            ),
        ),
    ],
)
def test_plan_names_exactly_what_an_edit_outdates_and_why(folder, edit, rows):
    folder.edit(*edit)
    lines = [re.split(" {2,}", line) for line in folder.surrogate("plan").splitlines()]
    assert {row[0]: f"{row[1]} {row[3]}" for row in lines[1:] if len(row) == 4} == rows
    assert folder.new_fits() == []


@pytest.mark.parametrize("route", ["run", "snakemake"])
def test_an_edited_data_file_reruns_its_trials_and_comes_back_free(folder, snakemake, route):
    def run():
        if route == "run":
            folder.surrogate("run")
        else:
            snakemake("--config", "study=study.yaml", cwd=folder.path)
        return folder.new_fits(), set(folder.group("tabled").predicted.values.ravel())

    assert run() == ([], {1})
    folder.edit("table.txt", "1", "4")
    assert run() == (["tabled"] * 2, {0.25})
    folder.edit("table.txt", "4", "1")
    assert run() == ([], {1})


def test_plan_times_a_new_method_by_a_sample_that_is_kept(folder):
    folder.edit("study.yaml", "seeds: 2", "seeds: 40")
    folder.edit("study.yaml", '"plain:Model"}', '"slow:Model", params: {scale: 9}}')
    (folder.path / "slow.py").write_text("from plain import Model")
    assert re.search(r"e/plain +40 +unknown", folder.surrogate("plan"))
    output = folder.surrogate("plan", "--sample", "--workers", 3)
    assert folder.new_fits() == ["plain"] * 4
    # Sleeping 36 times for half a second takes at least this, however fast the machine.
    work = re.search(r"e/plain +36 +0:(\d\d):(\d\d)", output)
    assert 60 * int(work[1]) + int(work[2]) >= 18
    assert "on 3 workers" in output


def test_replay_repeats_a_trial_and_records_nothing(folder):
    stored = folder.group("tabled").dataset.sel(problem="branin", seed=1, scale=1)
    assert f"rmse: {stored.rmse.item()}\n" in folder.surrogate("replay", stored.trial.item())
    shutil.rmtree(folder.path / "results")  # it then makes the designs too
    assert f"rmse: {stored.rmse.item()}\n" in folder.surrogate("replay", stored.trial.item()[:8])
    assert not (folder.path / "results").exists()
    assert "has no trial" in folder.surrogate("replay", "0" * 24, expect=2)
    assert "not a trial's key" in folder.surrogate("replay", "e/tabled", expect=2)


def test_the_command_beside_a_failure_replays_it_in_a_debugger_even_after_an_edit(folder):
    folder.edit("table.txt", "1", "0")
    output = folder.surrogate("run", expect=3)
    (command,) = re.findall(r"surrogate (replay study.yaml \w+)", output)
    folder.edit("plain.py", "        self.level_ =", "        clue = 6 * 7\n        self.level_ =")
    debugged = subprocess.run(
        [sys.executable, "-m", "surrogate_core", *command.split(), "--pdb"],
        cwd=folder.path,
        input="p clue\n",
        capture_output=True,
        text=True,
    )
    assert debugged.returncode == 3
    assert "ZeroDivisionError" in debugged.stderr
    assert "(Pdb) 42" in debugged.stdout


def test_rerunning_a_finished_study_loads_no_cluster_and_no_store(folder):
    program = """
import sys
from surrogate_core.cli import app
app(["run", "study.yaml"], standalone_mode=False)
assert not {"distributed", "dask", "xarray", "zarr", "plotly"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=folder.path, check=True)


@pytest.mark.parametrize("problem", ["{use: branin}", "{use: 'slow:f', bounds: {a: [0, 1]}}"])
def test_plan_scales_its_time_to_a_raised_budget(tmp_path, surrogate, problem):
    (tmp_path / "slow.py").write_text(
        "import time\n"
        "def f(a): time.sleep(0.02); return a\n"
        "def walk(fun, x0, **_):\n"
        "    while True: fun(x0); time.sleep(0.02 * (len(x0) > 1))\n"
    )
    study = "seeds: 1\nexperiments: {e: {budget: %d, problems: {p: %s}, "
    study += "solvers: {w: {use: 'slow:walk'}}}}"
    (tmp_path / "s.yaml").write_text(study % (20, problem))
    surrogate("run", "s.yaml", cwd=tmp_path)
    (tmp_path / "s.yaml").write_text(study % (3020, problem))
    # 3,000 more sleeps take a minute, however fast the machine.
    work = re.search(r"e/w +1 +(\d+):(\d\d):\d\d", surrogate("plan", "s.yaml", cwd=tmp_path))
    assert 60 * int(work[1]) + int(work[2]) >= 1
