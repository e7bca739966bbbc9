"""Which slow libraries each command imports. Imports are most of what a short command costs."""

import subprocess
import sys

import numpy as np
import pytest

FITTING = {"sklearn", "numba"}
STORE = {"xarray", "zarr", "pandas"}
REPORT = {"matplotlib", "plotly", "scipy.stats", "dask"}
CLUSTER = {"distributed", "snakemake"}
STUDY = """
seeds: 1
experiments:
  e:
    problems: {t: {table: t.csv, inputs: [a, b], output: y}}
    models: [kriging]
"""


def imported_by(folder, *arguments):
    program = """
import gc, sys
from surrogate_core.cli import app
assert not app(sys.argv[1:], standalone_mode=False)
assert gc.get_threshold()[0] > 10_000, "the collector runs at its default pace"
print("\\n", *sys.modules)
"""
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return set(done.stdout.splitlines()[-1].split())


@pytest.fixture(scope="module")
def small_study(tmp_path_factory):
    """Its folder, and the modules that its run imported."""
    folder, x = tmp_path_factory.mktemp("small"), np.random.default_rng(0).random((20, 2))
    table = np.column_stack([x, np.sin(x).sum(axis=1)])
    np.savetxt(folder / "t.csv", table, delimiter=",", header="a,b,y", comments="")
    (folder / "study.yaml").write_text(STUDY)
    return folder, imported_by(folder, "run", "study.yaml", "--workers", "2")


def test_a_small_study_starts_no_cluster_and_leaves_the_models_to_its_runners(small_study):
    assert small_study[1] >= STORE
    assert not small_study[1] & (FITTING | CLUSTER)


@pytest.mark.parametrize(
    "command", ["check study.yaml", "run study.yaml", "predict study.yaml t.csv"]
)
def test_a_command_with_nothing_to_compute_imports_no_slow_library(small_study, command):
    modules = imported_by(small_study[0], *command.split())
    assert not modules & (FITTING | STORE | REPORT | CLUSTER)
