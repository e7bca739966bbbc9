"""Whatever a user edits, moves or kills, a value is that of its own point and simulator.

The simulator gives code × data × environment × (1 + a), so any stale or swapped value shows.
"""

import os
import shutil
import signal
import time

import numpy as np
import pytest

from surrogate_core import open_results
from surrogate_core.core.errors import CannotCall
from surrogate_core.sources.simulator.caller import end_sessions

WRAPPER = """
import os, subprocess
from pathlib import Path

def f(a):
    with open(os.environ["PAID"], "a") as log: print(file=log)
    Path("in.txt").write_text(repr(1 + a))
    subprocess.run("sleep 0.05; cat in.txt > out.txt", shell=True, check=True)
    gain = {code} * float(Path("data.txt").read_text()) * float(os.environ["GAIN"])
    return gain * float(Path("out.txt").read_text())
"""
SCRIPT = """awk "BEGIN {{ printf \\"%.17g\\", {code} * $(cat data.txt) * $GAIN * (1 + $1) }}" """


class User:
    """Makes random changes, and answers truthfully when a run asks about them."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.factors = {"code": 1, "data": 1, "environment": 1}
        self.blanks, self.upper, self.train = 0, 1.0, 4

    @property
    def gain(self):
        return np.prod(list(self.factors.values()))

    def change(self):
        """Returns whether --keep-calls is right, and whether to move the folders."""
        kind = self.rng.choice([*self.factors, "harmless", "bounds", "move", "nothing"])
        if kind in self.factors:
            primes = {"code": [1, 2], "data": [1, 3], "environment": [1, 5]}[kind]
            self.factors[kind] = sum(primes) - self.factors[kind]
        self.blanks += kind == "harmless"
        self.upper = self.rng.choice([0.7, 1.0, 1.4]) if kind == "bounds" else self.upper
        self.train += 1  # a run with nothing to do cannot see the environment
        return kind == "harmless", kind == "move"


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 2, 3))])
def test_in_one_process_with_torn_ledgers(rig, monkeypatch, seed):
    user = User(seed)
    rig.entry = 'command: [./sim, "{a}"], depends: data.txt'
    for step in range(14):
        keep, move = user.change() if step else (False, False)
        end_sessions()
        if move:
            rig.folder = rig.folder.rename(rig.folder.with_name(f"study {step}"))
            rig.out = rig.out.rename(rig.root / f"out {step}")
        rig.script(SCRIPT.format(**user.factors) + " " * user.blanks)
        rig.write("data.txt", str(user.factors["data"]))
        monkeypatch.setenv("GAIN", str(user.factors["environment"]))
        rig.bounds = f"{{a: [0, {user.upper}]}}"
        for lines in rig.out.glob("ledger/*/*.jsonl") if user.rng.random() < 0.3 else ():
            lines.write_bytes(lines.read_bytes()[:-7])
        try:
            design = rig.design(user.train, keep_calls=keep)
        except CannotCall as stop:
            assert "--discard-calls" in str(stop)
            design = rig.design(user.train, discard_calls=True)
        assert design["y"] == pytest.approx(user.gain * (1 + design["x"].ravel()), rel=1e-12)
        rig.paid()
        rig.design(user.train)
        assert rig.paid() == 0


@pytest.mark.parametrize("seed", [5, 12])
def test_by_the_command_with_two_workers_and_kill_9(lab, seed):
    user, paid = User(seed), lab.folder.parent / "paid.log"
    lab.env["PAID"] = str(paid)
    paid.touch()
    for step in range(6):
        keep, move = user.change() if step else (False, False)
        if move:
            lab.folder = shutil.move(lab.folder, lab.folder.with_name(f"lab {step}"))
        (lab.folder / "fn.py").write_text(WRAPPER.format(**user.factors))
        (lab.folder / "data.txt").write_text(f"{user.factors['data']}{' ' * user.blanks}")
        (lab.folder / "study.yaml").write_text(
            f"experiments: {{e: {{train: {3 * user.train}, models: [quadratic], problems: "
            f"{{p: {{use: 'fn:f', bounds: {{a: [0, {user.upper}]}}}}}}}}}}"
        )
        lab.env["GAIN"] = str(user.factors["environment"])
        command = (*lab.RUN, "--workers", 2, *["--keep-calls"] * keep)
        before, run = len(paid.read_text()), lab.start(*command)
        if user.rng.random() < 0.5:
            lab.wait_until(lambda n=before: len(paid.read_text()) > n)
            time.sleep(user.rng.uniform(0, 0.2))
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
            lab.wait_until(lambda: not lab.processes())
            run = lab.start(*command)
        if run.wait(200):
            assert "--discard-calls" in run.output()
            lab.run(*lab.RUN, "--discard-calls")
        design = open_results(lab.folder / "results/study")["e/designs"]
        x, y = design.x.values.ravel(), design.y.values.ravel()
        assert y == pytest.approx(user.gain * (1 + x), rel=1e-12)
