"""What the pipeline itself costs, as ratios to a peer in the same run.

    python benchmarks/overhead.py [PART...]

The parts are commands, experiments, trials and scale, which run by default and print the tables of
docs/performance.md, and efficiency, idleness and benchopt, which needs `pip install benchopt`.

The cost of one more trial or experiment is the difference in wall time between a large and a small
study, from the command's start to the finished report, over the difference in size.
"""

import compileall
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import scale
from distributed import Client, LocalCluster
from timing import WORKERS, measure, surrogate, write_study, write_sweep

import surrogate_core

REPEATS = 3
UNIT = "import sklearn.gaussian_process, pandas"
TABLE = {"t": {"table": "t.csv", "inputs": ["a", "b", "c"], "output": "y"}}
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


@cache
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
        return float(np.median([marginal(seconds_for, 500, 3500) for _ in range(REPEATS)]))


def benchopt(scratch: str) -> None:
    def seconds_for(trials: int) -> float:
        folder = Path(mkdtemp(dir=scratch))
        files = {"objective": OBJECTIVE, "datasets/simulated": DATASET}
        for name, text in (files | {"solvers/stay": SOLVER.format(trials=trials)}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / f"{name}.py").write_text(text)
        return measure(folder, "benchopt", "run", ".", "--no-plot", "-j", WORKERS).seconds

    print(
        f"One more benchopt trial: {marginal(seconds_for, 100, 1100) / dask_task():.1f} Dask tasks"
    )


def new_study(scratch: str, seeds: int, *experiments: dict[str, Any]) -> Path:
    return write_study(Path(mkdtemp(dir=scratch)), seeds, *experiments)


def unit(scratch: str) -> float:
    return measure(Path(scratch), sys.executable, "-c", UNIT).seconds


def commands(scratch: str) -> None:
    x = np.random.default_rng(0).random((40, 3))
    table = np.column_stack([x, np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2]])

    def on_table(models: Any) -> Path:
        folder = new_study(scratch, 1, {"problems": TABLE, "models": models})
        np.savetxt(folder / "t.csv", table, delimiter=",", header="a,b,c,y", comments="")
        return folder

    surrogate(finished := on_table(["auto"]), "run")  # numba also compiles here, if it must
    swept = on_table({"svr": {"sweep": {"width": [1, 2]}}})
    costs = {
        "`run`, with one trial of `kriging`": lambda: surrogate(on_table(["kriging"]), "run"),
        "`run`, with nothing left to do": lambda: surrogate(finished, "run"),
        "`check`": lambda: surrogate(finished, "check"),
        "`check`, where a model has settings": lambda: surrogate(swept, "check"),
        "`predict`, with `auto`": lambda: surrogate(finished, "predict", "t.csv"),
    }
    # In turns, so that a busy spell on the machine falls on all alike.
    rounds = [[unit(scratch), *(cost().seconds for cost in costs.values())] for _ in range(REPEATS)]
    one, *medians = np.median(rounds, axis=0)
    print(f"U is {one:.2f} s.\n\n| On a table of 40 rows | Wall time |\n|---|---|")
    for name, seconds in zip(costs, medians, strict=True):
        print(f"| {name} | {seconds / one:.1f} U |")


def experiments(scratch: str) -> None:
    def of_models(number: int) -> dict[str, Any]:
        return {"problems": ["branin"], "train": 10 + number, "models": ["quadratic", "rbf"]}

    def of_solvers(number: int) -> dict[str, Any]:
        return {"problems": ["branin"], "budget": 10 + number, "solvers": ["nelder_mead", "cobyqa"]}

    print("| One more experiment, with 3 seeds | Wall time |\n|---|---|")
    for name, make in {"Two quick models": of_models, "Two quick solvers": of_solvers}.items():

        def seconds_for(count: int, make: Callable[[int], dict[str, Any]] = make) -> float:
            return surrogate(new_study(scratch, 3, *map(make, range(count))), "run").seconds

        print(f"| {name} | {marginal(seconds_for, 1, 21) / unit(scratch):.2f} U |")


def trials(scratch: str) -> None:
    def sweeping(plugin: str) -> Callable[[int], Path]:
        return lambda count: write_sweep(Path(mkdtemp(dir=scratch)), plugin, 100, count // 100)

    def with_designs(count: int) -> Path:
        models = {f"mean{n}": {"use": "plugins:Mean", "params": {"level": n}} for n in (0, 1)}
        sizes = {"train": 10, "test": 10}
        return new_study(scratch, count // 2, {"problems": ["branin"], "models": models} | sizes)

    studies = {
        "A solver's": sweeping("stay"),
        "A model's, with its cross-validation": sweeping("Mean"),
        "A model's, where each seed has two models and two designs of 10 points": with_designs,
    }
    task = dask_task()
    print(f"A bare Dask task takes {1000 * task:.1f} ms.\n")
    print("| One more trivial trial | Wall time, in Dask tasks |\n|---|---|")
    for name, make in studies.items():
        seconds = marginal(lambda n, make=make: surrogate(make(n), "run").seconds, 1000, 22_000)
        print(f"| {name} | {seconds / task:.2f} |")


def efficiency(scratch: str) -> None:
    def seconds_for(trials: int) -> float:
        folder = write_sweep(Path(mkdtemp(dir=scratch)), "spin", trials // 2, 2, seconds=0.05)
        return surrogate(folder, "run").seconds

    few, many = 600, 4000
    short, long = seconds_for(few), seconds_for(many)
    ideal = 0.05 / WORKERS
    print(f"Efficiency with 50 ms trials: {ideal * (many - few) / (long - short):.0%} for one more")
    print(f"  {ideal * many / long:.0%} for a whole study of {many:,}, start and report included")


def idleness(scratch: str) -> None:
    folder = write_sweep(Path(mkdtemp(dir=scratch)), "uneven", 1, 100)
    surrogate(folder, "run")
    starts, ends = np.loadtxt(folder / "busy.log").T
    first, last = starts.min(), starts.max()  # a queue exists until the last trial starts
    busy = (ends.clip(max=last) - starts).sum() / (WORKERS * (last - first))
    print(f"Uneven trials: workers are busy {busy:.1%} of the time that any trial waits")


PARTS = {each.__name__: each for each in (commands, experiments, trials)}
PARTS["scale"] = lambda _: scale.main()
FURTHER_PARTS = {each.__name__: each for each in (efficiency, idleness, benchopt)}

if __name__ == "__main__":
    compileall.compile_dir(surrogate_core.__path__[0], quiet=1)  # as an installation does
    with TemporaryDirectory() as temporary:
        for part in sys.argv[1:] or PARTS:
            (PARTS | FURTHER_PARTS)[part](temporary)
            print(flush=True)
