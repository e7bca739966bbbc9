import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
import uuid
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SLOW_FIXTURES = {"lab", "slurm", "metered", "snakemake", "browser"}


@pytest.hookimpl(tryfirst=True)  # before -m picks the tests
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("quick"):
            item.add_marker(pytest.mark.slow)
    # These are the longest of the quick tier. Run last, they would leave the other worker idle.
    items.sort(key=lambda item: not item.get_closest_marker("quick"))


def missing(what):
    """Elsewhere a test may lack what it needs, but in CI that would hide it for good."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


@pytest.fixture(autouse=True)
def seeded():
    """Peers draw their restarts from the global generator."""
    np.random.seed(0)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def reference():
    """Check values from outside the project, where a copy lies beside the checkout."""
    folder = ROOT.parent / "shared" / "reference"
    if not folder.is_dir():
        missing("the reference data is not beside the checkout")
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
    from surrogate_core.core import method, targets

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
    targets.load.cache_clear()
    method.interface_of.cache_clear()


@pytest.fixture
def rig(write, tmp_path, monkeypatch):
    """A study of one simulator, whose calls are made in this process."""
    from surrogate_core.sources.simulator.caller import end_sessions

    monkeypatch.setenv("PAID", str(tmp_path / "paid.log"))
    yield Rig(write, tmp_path)
    end_sessions()


class Rig:
    """Its simulators add a line to the file $PAID for every call."""

    def __init__(self, write, folder):
        self._write, self.root, self.folder = write, folder, folder / "up" / "study"
        self.folder.mkdir(parents=True)
        self.out, self.entry, self.rest = folder / "out", "", "train: 6\n    models: [quadratic]"
        self.bounds = "{a: [0, 1]}"

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self._write(text, self.folder / name)

    def script(self, body, name="sim"):
        self.write(name, f'#!/bin/sh\necho >> "$PAID"\n{textwrap.dedent(body)}').chmod(0o755)

    def function(self, body, arguments="a"):
        head = f"import os, subprocess\nfrom pathlib import Path\ndef f({arguments}):\n"
        lines = (
            f"with open(os.environ['PAID'], 'a') as log: print(file=log)\n{textwrap.dedent(body)}"
        )
        self.write("fn.py", head + textwrap.indent(lines, "    "))
        self.entry = 'use: "fn:f"'

    def pipeline(self, **options):
        from surrogate_core.execution.calls.ledgers import CallOptions
        from surrogate_core.pipeline.pipeline import Pipeline

        problem = f"p: {{{self.entry}, bounds: {self.bounds}}}"
        text = f"experiments:\n  e:\n    problems:\n      {problem}\n    {self.rest}\n"
        return Pipeline(self.write("s.yaml", text), self.out, CallOptions(**options))

    def begin(self, **options):
        """The problem, as a new run finds it."""
        (pipeline := self.pipeline(**options)).begin()
        return pipeline.plan.study.experiments[0].problems["p"]

    def values(self, *points, **options):
        """As a new run gets them."""
        return list(map(self.objective(self.begin(**options)), points))

    @staticmethod
    def objective(problem):
        """The function that gives one run the problem's values."""
        calls = problem.source.evaluator(problem, lambda: None)
        return lambda x: calls.result(calls.submit(np.array(x, float, ndmin=1))).value

    def design(self, points, **options):
        from surrogate_core.trials.design import make_design

        return make_design(self.begin(**options), 0, "train", "maximin_lhs", points, {}, lambda: 0)

    def paid(self):
        """The calls since this was last asked."""
        (log := self.root / "paid.log").touch()
        count = len(log.read_text())
        log.write_text("")
        return count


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


@pytest.fixture(scope="session")
def needs():
    def needs(program):
        if not (found := shutil.which(program)):
            missing(f"{program} is not installed")
        return found

    return needs


@pytest.fixture(scope="session")
def library():
    """Require a module of the extra `dev`."""
    return lambda name: find_spec(name) or missing(f"{name} is not installed")


@pytest.fixture(scope="session")
def offline(needs):
    """The start of a command that runs with no network."""
    prefix = [needs("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        missing("this user cannot make a network namespace")
    return prefix


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive the tests that use it
def browser(needs):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("google-chrome") or needs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


class Lab:
    """A copy of a study, and the processes that a test starts on it."""

    TRIALS = 24
    RUN = ("surrogate", "run", "study.yaml")
    SNAKEMAKE = ("snakemake", "--snakefile", ROOT / "Snakefile", "--config", "study=study.yaml")

    def __init__(self, folder, study="gated"):
        self.folder = shutil.copytree(ROOT / "tests" / study, folder)
        self.prefix = ()  # put before every command
        self.env = {"PATH": f"{BIN}:{os.environ['PATH']}", "LAB": uuid.uuid4().hex}
        self._started = []

    def run(self, *command, expect=0):
        return _command(*self.prefix)(*command, cwd=self.folder, expect=expect, env=self.env)

    def start(self, *command):
        log = self.folder / f"output-{len(self._started)}.log"
        with log.open("w") as stream:
            process = subprocess.Popen(
                [*self.prefix, *map(str, command)],
                cwd=self.folder,
                env=os.environ | self.env,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
                # A shell's background job, which the tests may be, hands down an ignored Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        process.output = log.read_text
        self._started.append(process)
        return process

    def hold(self):
        (self.folder / "hold").touch()

    def release(self):
        (self.folder / "hold").unlink()

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def held(self, count):
        """The ids of the trials' processes, once `count` trials have stalled."""
        self.wait_until(lambda: len(self.lines("held.log")) >= count)
        return [int(pid) for pid in self.lines("held.log")]

    def wait_until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "".join(p.output() for p in self._started)
            time.sleep(0.1)
        return found

    def processes(self):
        """All that descend from this lab's commands, even those that have lost their parent."""
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("LAB") == self.env["LAB"]
        ]

    def results(self):
        import xarray as xr

        group = xr.open_datatree(self.folder / "results/study/results.zarr")["walk/one-step"]
        return group.to_dataset().drop_vars(["seconds", "method_seconds", "call_seconds"]).load()

    def assert_finished_like(self, undisturbed, repeated):
        """With no more than `repeated` trials started twice."""
        import xarray as xr

        xr.testing.assert_identical(self.results(), undisturbed)
        assert self.TRIALS <= len(self.lines("started.log")) <= self.TRIALS + repeated

    def close(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            process.wait()


class SlurmLab(Lab):
    """A lab whose commands run on the login node of cluster/with-slurm, which shares its folder."""

    NODES = ("node1", "node2")

    def boot(self):
        script = ROOT / "cluster" / "with-slurm"
        daemons = self.start(script, "sh", "-c", "echo booted; exec sleep infinity")
        self.wait_until(lambda: "booted" in daemons.output())
        (login,) = psutil.Process(daemons.pid).children()
        nodes = [each.children()[0] for each in login.children() if each.name() == "unshare"]
        self._first_processes = {"login": login} | {each.cmdline()[3]: each for each in nodes}
        self.prefix = self._entering("login")

    @contextmanager
    def on(self, node):
        """Run the block's commands on that node, outside any job."""
        self.prefix = self._entering(node)
        try:
            yield
        finally:
            self.prefix = self._entering("login")

    def _entering(self, node):
        target = f"--target={self._first_processes[node].pid}"
        spaces = ("--net", "--uts", "--ipc", "--mount", "--pid")
        return ("nsenter", target, *spaces, "env", f"--chdir={self.folder}")

    def switch_off(self, node):
        """End all that runs on the node at once, as a power cut does."""
        self._first_processes[node].kill()

    @contextmanager
    def cut_off(self, node):
        """Let the node's processes run on, while the file server does not answer them."""
        (mount,) = [p for p in self._first_processes[node].children() if p.name() == "bindfs"]
        mount.suspend()
        try:
            yield
        finally:
            mount.resume()

    def jobs(self, state, columns="%i"):
        return self.run("squeue", "--noheader", f"--states={state}", f"--format={columns}").split()


@pytest.fixture
def slurm(tmp_path, needs):
    """A lab on a Slurm of its own, with two nodes of 4 cores and 16,000 MB."""
    needs("slurmctld"), needs("bindfs"), needs("cc")
    if os.geteuid() != 0:
        missing("a Slurm of its own needs root")
    lab = SlurmLab(tmp_path / "lab")
    try:
        lab.boot()
        yield lab
    finally:
        lab.close()


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path / "lab")
    yield lab
    lab.close()


@pytest.fixture
def metered(tmp_path):
    """A study of a command that logs its calls."""
    lab = Lab(tmp_path / "my lab", "metered")
    yield lab
    lab.close()


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("undisturbed") / "lab")
    lab.run(*lab.RUN, "--workers", 1)
    results = lab.results()
    assert len(set(results.f_final.values.ravel())) == lab.TRIALS
    return results
