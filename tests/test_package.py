import os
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


@pytest.mark.parametrize("entry", ["cli import app; app(['run', 'x'])", "workflow import RULES"])
def test_windows_is_told_that_it_needs_posix(entry):
    program = f"""
import sys, sysconfig, typer
sysconfig.get_config_vars()
sys.platform = "win32"
sys.modules.update(fcntl=None, resource=None, pwd=None)
from surrogate_core.{entry}
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("surrogate-core needs a POSIX system")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_has_gone_ends_the_command_quietly(root, tmp_path, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "surrogate_core", "plan", root / "studies/own_table/pump.yaml"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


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
