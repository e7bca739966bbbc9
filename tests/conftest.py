import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def reference():
    """Check values from outside the project, where a copy lies beside the checkout."""
    folder = ROOT.parent / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return folder


def _command(*program):
    def run(*arguments, cwd, expect=0, env=None):
        done = subprocess.run(
            [*program, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def surrogate():
    return _command(BIN / "surrogate")


@pytest.fixture(scope="session")
def snakemake():
    return _command(BIN / "snakemake", "--snakefile", ROOT / "Snakefile", "--cores", "2")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files for a study that is loaded in this process, and forgets its plug-ins after."""
    from surrogate_core.trials import plugins

    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])

    def write(text, name="study.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        sys.path_importer_cache.clear()
        return path

    yield write
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
    plugins.load.cache_clear()
    plugins.settings_of.cache_clear()


@pytest.fixture(scope="session")
def copy_example(tmp_path_factory):
    def copy():
        # The space and the quote check that paths reach the shell as text.
        return shutil.copytree(ROOT / "tests" / "example", tmp_path_factory.mktemp("a") / "my 'lab")

    return copy


@pytest.fixture(scope="session")
def finished(copy_example, surrogate):
    """The example study's folder after one run, and what the run printed. Do not change it."""
    folder = copy_example()
    return folder, surrogate("run", "study.yaml", "--workers", 2, cwd=folder, expect=3)


@pytest.fixture(scope="session")
def tree(finished):
    import xarray as xr

    return xr.open_datatree(finished[0] / "results" / "study" / "results.zarr").load()
