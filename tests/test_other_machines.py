"""Runs that resume on another kind of processor, and installations that cannot be written to."""

import json
import os
import platform
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from surrogate_core.system.caches import ensure_writable_caches

BUDGET, KILLED_AFTER = 36, 26
SOLVERS = {
    "trust_region": ("svr_trust_region", 1),
    "paper": ("{use: svr_trust_region, params: {variant: paper}}", 1),
    "search": ("surrogate_search", 1),
    "parallel": ("surrogate_search", 3),
}
SIMULATOR = """#!/bin/sh
awk -v a="$1" -v b="$2" -v c="$3" 'BEGIN {
    y = 5 * (b - a * a) ^ 2 + (1 - a) ^ 2 + log(c) ^ 2 + sin(3 * a * c)
    printf "%s %s %s %.17g\\n", a, b, c, y >> ENVIRON["PAID"]
    printf "%.17g\\n", y
}'
"""
# Runs each study's one trial in this process, and is killed, as it were, after so many calls.
CHILD = """
import json, os, sys
from pathlib import Path
from surrogate_core.execution.isolation.runner import run_task
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.sources.simulator.caller import end_sessions

for folder, most, changes in json.loads(sys.argv[1]):
    paid = Path(folder, "paid").absolute()
    paid.touch()
    os.environ["PAID"] = str(paid)
    def progress():
        if paid.read_text().count("\\n") >= most:
            raise KeyboardInterrupt
    pipeline = Pipeline(Path(folder, "s.yaml"), Path(folder, "out"))
    pipeline.begin()
    [task] = (block := pipeline.plan.work[0]).tasks([0])
    try:
        task.arguments.update(changes)
        run = run_task(block.origin, task, {}, progress)
        Path(folder, "run.json").write_text(json.dumps(run, default=list))
    except KeyboardInterrupt:
        end_sessions()
"""


def write_study(folder, solver, parallel):
    folder.mkdir()
    (folder / "sim").write_text(SIMULATOR)
    (folder / "sim").chmod(0o755)
    bounds = "{a: [-2, 2], b: [-1, 3], c: {range: [0.1, 9], log: true}}"
    entry = solver if solver.startswith("{") else f"{{use: {solver}}}"
    (folder / "s.yaml").write_text(
        f"seeds: 1\nexperiments:\n  e:\n    budget: {BUDGET}\n    parallel: {parallel}\n"
        f"    problems: {{p: {{command: [./sim, '{{a}}', '{{b}}', '{{c}}'], bounds: {bounds}}}}}\n"
        f"    solvers: {{s: {entry}}}\n"
    )


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """By case: the calls paid for on the first processor, those on the second, and the record."""
    if platform.machine() != "x86_64":
        pytest.skip("the kernels that it picks are x86's")
    root = tmp_path_factory.mktemp("processors")
    cases = SOLVERS | dict.fromkeys(["raised", "edited"], SOLVERS["trust_region"])
    for name, case in cases.items():
        write_study(root / name, *case)

    def run_on(kernels, jobs):
        env = os.environ | {"OPENBLAS_CORETYPE": kernels, "OMP_NUM_THREADS": "1"}
        subprocess.run(
            [sys.executable, "-c", CHILD, json.dumps(jobs)], cwd=root, env=env, check=True
        )
        return {name: np.loadtxt(root / name / "paid") for name in cases}

    smaller = {"raised": (1000, {"budget": KILLED_AFTER})}
    first = run_on("Haswell", [(name, *smaller.get(name, (KILLED_AFTER, {}))) for name in cases])
    edits = {"edited": {"code": "another version"}}
    both = run_on("Nehalem", [(name, 1000, edits.get(name, {})) for name in cases])
    runs = {name: json.loads((root / name / "run.json").read_text()) for name in cases}
    return {name: (first[name], both[name][len(first[name]) :], runs[name]) for name in cases}


@pytest.mark.slow
@pytest.mark.parametrize("case", [*SOLVERS, "raised"])
def test_a_run_resumes_on_another_processor_without_paying_again(resumed, case):
    first, second, run = resumed[case]
    assert "Resumed from" in run["message"]
    # The spot check is the first call there, and up to two calls score the returned point.
    assert len(second) <= 1 + run["evaluations"] - (len(first) - 2 * (case == "raised")) + 2
    # The run's history is that of the simulator's own log, and its answer is a call's.
    own = first[: KILLED_AFTER - 2 * (case == "raised")]
    best = np.minimum.accumulate(own[:, 3])
    improved = np.flatnonzero(np.diff(best, prepend=np.inf) < 0)
    assert run["improved_at"][: len(improved)] == (improved + 1).tolist()
    assert run["improved_to"][: len(improved)] == best[improved].tolist()
    assert [*run["x_final"], run["f_final"]] in np.vstack([first, second]).tolist()
    assert run["f_final"] <= best[-1]


@pytest.mark.slow
def test_another_version_of_a_solver_is_not_given_the_old_one_s_path(resumed):
    first, second, run = resumed["edited"]
    assert "Resumed" not in run["message"]
    assert len(second) > BUDGET - len(first) + 10


@pytest.mark.slow
def test_a_read_only_installation_works_with_a_read_only_home(root, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run(["sh", "-c", '"$@" true', "-", *private], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("cannot mount a folder read-only")
    for name in ("home", "tmp"):
        (tmp_path / name).mkdir()
    (tmp_path / "s.yaml").write_text(
        "seeds: 2\nexperiments: {e: {problems: [branin], budget: 9, solvers: [nelder_mead]}}"
    )
    script = """
        for folder in "$HOME" "$1"; do mount --bind -o ro "$folder" "$folder"; done
        "$2" -c "import surrogate_core.optimize.quadratic"
        "$2" -m surrogate_core run s.yaml --workers 2 --dashboard
    """
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XDG", "MPL", "NUMBA"))
    }
    env |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}
    command = [*private, "sh", "-ec", script, "-", root / "surrogate_core", sys.executable]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "writable" not in done.stderr
    assert (tmp_path / "results/s/report.html").exists()
    assert list(tmp_path.glob("tmp/surrogate-core-*/numba/*/*.nbi"))


def test_a_cache_folder_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(os, "access", lambda *_: False)  # as root, no folder's mode would do that
    for name in ("XDG_CACHE_HOME", "MPLCONFIGDIR"):
        monkeypatch.setenv(name, "/nowhere")
    ensure_writable_caches()
    usual = Path(os.environ["XDG_CACHE_HOME"])
    assert usual == tmp_path / f"surrogate-core-{os.getuid()}"
    usual.chmod(0o777)
    ensure_writable_caches()
    other = Path(os.environ["XDG_CACHE_HOME"])
    assert other != usual
    assert stat.S_IMODE(other.stat().st_mode) == 0o700
