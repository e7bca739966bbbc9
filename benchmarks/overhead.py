"""What the pipeline itself costs, beside a bare Dask task and benchopt.

    pip install benchopt
    python benchmarks/overhead.py

The cost of one more trial is the difference in wall time between a large and a small study, from
the command's start to the finished report, over the difference in trials.
"""

import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from distributed import Client, LocalCluster
from timing import WORKERS, measure, surrogate, write_study

REPEATS = 3
OBJECTIVE = """
from benchopt import BaseObjective
class Objective(BaseObjective):
    name = "trivial"
    def set_data(self, x): self.x = x
    def get_objective(self): return dict(x=self.x)
    def get_one_result(self): return dict(x=0.0)
    def evaluate_result(self, x): return dict(value=x)
"""
DATASET = """
from benchopt import BaseDataset
class Dataset(BaseDataset):
    name = "simulated"
    def get_data(self): return dict(x=1.0)
"""
SOLVER = """
from benchopt import BaseSolver
class Solver(BaseSolver):
    name = "stay"
    sampling_strategy = "run_once"
    parameters = dict(level=list(range({trials})))
    def set_objective(self, x): self.x = x
    def run(self, _): pass
    def get_result(self): return dict(x=self.x)
"""


def marginal(seconds_for: Callable[[int], float], few: int, many: int) -> float:
    return (seconds_for(many) - seconds_for(few)) / (many - few)


def dask_task() -> float:
    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
    ):

        def seconds_for(tasks: int) -> float:
            started = time.perf_counter()
            client.gather(client.map(abs, range(tasks), pure=False))
            return time.perf_counter() - started

        seconds_for(100)
        return marginal(seconds_for, 500, 5500)


def benchopt_trial(scratch: str, program: str) -> float:
    def seconds_for(trials: int) -> float:
        folder = Path(mkdtemp(dir=scratch))
        files = {"objective": OBJECTIVE, "datasets/simulated": DATASET}
        for name, text in (files | {"solvers/stay": SOLVER.format(trials=trials)}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / f"{name}.py").write_text(text)
        return measure(folder, program, "run", ".", "--no-plot", "-j", WORKERS).seconds

    return marginal(seconds_for, 100, 1100)


def our_trial(scratch: str, plugin: str) -> float:
    def seconds_for(trials: int) -> float:
        folder = write_study(Path(mkdtemp(dir=scratch)), plugin, 100, trials // 100)
        return surrogate(folder, "run").seconds

    return marginal(seconds_for, 1000, 41_000)


def efficiency(scratch: str) -> None:
    def seconds_for(trials: int) -> float:
        folder = write_study(Path(mkdtemp(dir=scratch)), "spin", trials // 2, 2, seconds=0.05)
        return surrogate(folder, "run").seconds

    few, many = 100, 4000
    short, long = seconds_for(few), seconds_for(many)
    ideal = 0.05 / WORKERS
    print(f"Efficiency with 50 ms trials: {ideal * (many - few) / (long - short):.0%} for one more")
    print(f"  {ideal * many / long:.0%} for a whole study of {many:,}, start and report included")


def idleness(scratch: str) -> None:
    folder = write_study(Path(mkdtemp(dir=scratch)), "uneven", 1, 100)
    surrogate(folder, "run")
    starts, ends = np.loadtxt(folder / "busy.log").T
    first, last = starts.min(), starts.max()  # a queue exists until the last trial starts
    busy = (ends.clip(max=last) - starts).sum() / (WORKERS * (last - first))
    print(f"Uneven trials: workers are busy {busy:.1%} of the time that any trial waits")


def rerun(scratch: str) -> None:
    folder = write_study(Path(mkdtemp(dir=scratch)), "Mean", 10, 1000)
    surrogate(folder, "run")
    imports = "import numpy, scipy.stats, sklearn.base, pydantic, xarray, zarr"
    pairs = [
        (surrogate(folder, "run").seconds, measure(folder, sys.executable, "-c", imports).seconds)
        for _ in range(REPEATS)
    ]
    ours, theirs = np.median(pairs, axis=0)
    print(f"Rerun of 10,000 finished trials: {ours:.1f} s, {ours / theirs:.2f} × `{imports}`")


def main(scratch: str) -> None:
    costs = {
        "a solver trial": lambda: our_trial(scratch, "stay"),
        "a model trial and its cross-validation": lambda: our_trial(scratch, "Mean"),
        "a bare Dask task": dask_task,
    }
    if benchopt := shutil.which("benchopt"):
        costs["a benchopt trial"] = lambda: benchopt_trial(scratch, benchopt)
    # In turns, so that a busy spell on the machine falls on all alike.
    rounds = [{name: cost() for name, cost in costs.items()} for _ in range(REPEATS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in costs}
    for name, seconds in medians.items():
        ratio = seconds / medians["a bare Dask task"]
        print(f"One more of {name}: {1000 * seconds:.2f} ms, {ratio:.2f} Dask tasks")
    efficiency(scratch)
    idleness(scratch)
    rerun(scratch)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(temporary)
