"""A solver that stalls after three trials in one process, while the file `hold` exists."""

import functools
import itertools
import os
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

EARLIER_TRIALS = itertools.count()


@functools.cache
def start_daemon():
    subprocess.run("sleep 600 &", shell=True, start_new_session=True, check=True)


def log(name, line):
    with Path(name).open("a") as stream:
        stream.write(f"{line}\n")


def step(fun, x0, seed, size, **_):
    start_daemon()
    log("started.log", f"{seed} {size}")
    if next(EARLIER_TRIALS) >= 3 and Path("hold").exists():
        log("held.log", os.getpid())
        while Path("hold").exists():
            time.sleep(0.05)
    time.sleep(0.02)
    return SimpleNamespace(x=x0 + np.random.uniform(size=2) * 1e-3 * size)
