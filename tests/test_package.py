import subprocess
import sys
import zipfile

import pytest

from surrogate_core.study.registry import BUILT_IN


def test_importing_and_help_load_nothing_heavy():
    program = """
import sys, surrogate_core
from surrogate_core.cli import app
app(["--help"], standalone_mode=False)
assert not {"numpy", "dask", "xarray", "numba", "pydantic"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_list_names_the_catalogue(surrogate, tmp_path):
    assert {*BUILT_IN, "branin", "more_wild"} <= set(surrogate("list", cwd=tmp_path).split())


@pytest.mark.slow
def test_the_wheel_writes_a_starter_and_runs_it_compiling_once(root, tmp_path, surrogate):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=root, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
        assert "surrogate_core/workflow/rules.smk" in wheel.namelist()
    env = {"PYTHONPATH": str(tmp_path / "installed"), "NUMBA_DEBUG_CACHE": "1"}

    assert "surrogate run mine/study.yaml" in surrogate("init", "mine", cwd=tmp_path, env=env)
    output = surrogate("run", "mine/study.yaml", "--workers", 2, cwd=tmp_path, env=env)
    assert "Trials: 115 ok." in output
    assert (tmp_path / "results" / "study" / "report.html").exists()
    (saved,) = (
        line
        for line in output.splitlines()
        if "data saved" in line and "active_set.minimise_dual" in line
    )
    assert str(tmp_path / "installed") in saved
    # As in the README: the study lies in a clone, and the installed copy runs it.
    (tmp_path / "mine" / "surrogate_core").symlink_to(root / "surrogate_core")
    assert "is valid" in surrogate("check", "mine/study.yaml", cwd=tmp_path, env=env)
    assert "already exists" in surrogate("init", "mine", cwd=tmp_path, expect=2)
