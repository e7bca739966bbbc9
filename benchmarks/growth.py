"""How the cost of calls, designs and predictions grows when a job is ten times as large.

    python benchmarks/growth.py

Times are CPU seconds, of this process and the children that it has waited for.
"""

import json
import os
import sys
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from surrogate_core.cli import app
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.sources.simulator.caller import end_sessions
from surrogate_core.trials.call import make_call

Job = Callable[[], object]
LINEAR = {"line": {"use": "sklearn.linear_model:LinearRegression"}}


def write_study(problem: dict[str, object], **keys: object) -> None:
    experiment = {"problems": {"p": problem}, "models": LINEAR} | keys
    Path("s.yaml").write_text(json.dumps({"seeds": 1, "experiments": {"e": experiment}}))


def command(*arguments: str) -> None:
    with Path("output.log").open("w") as log, redirect_stdout(log), redirect_stderr(log):
        code = app(list(arguments), standalone_mode=False)
    if code:
        sys.exit(Path("output.log").read_text())


def function_calls(name: str, source: str, inputs: int, calls: int) -> Job:
    Path(f"{name}.py").write_text(source)
    bounds = {f"x{number}": [0, 1] for number in range(inputs)}
    write_study({"use": f"{name}:f", "bounds": bounds}, train=calls, design="random")

    def job() -> None:
        (pipeline := Pipeline(Path("s.yaml"), None)).ledgers.save_designs()
        problem = pipeline.plan.study.experiments[0].simulated["p"]
        for point in range(calls):
            make_call(problem, 0, "train", "random", point, lambda: None)
        end_sessions()
        command("plan", "s.yaml")

    return job


def own_files(calls: int) -> Job:
    Path("db").mkdir()
    for number in range(10 * calls):
        Path("db", str(number)).write_text(str(number))
    source = f"def f(x): return float(open(f'db/{{int(x[0] * {10 * calls})}}').read())"
    return function_calls(f"files_{calls}", source, 1, calls)


def large_design(calls: int) -> Job:
    return function_calls(f"bowl_{calls}", "def f(x): return x @ x", 20, calls)


def many_outputs(outputs: int) -> Job:
    rng = np.random.default_rng(0)
    names = [f"x{n}" for n in range(50)], [f"y{n}" for n in range(outputs)]
    table = rng.random((60, 50 + outputs))
    np.savetxt("t.csv", table, delimiter=",", header=",".join(names[0] + names[1]), comments="")
    write_study({"table": "t.csv", "inputs": names[0], "output": names[1]})
    command("run", "s.yaml", "--workers", "1")
    return lambda: command("predict", "s.yaml", "t.csv")


def many_inputs(inputs: int) -> Job:
    bounds = {f"x{number}": [0, 1] for number in range(inputs)}
    write_study({"use": "numpy:sum", "bounds": bounds})
    return lambda: command("check", "s.yaml")


def hypercube(points: int) -> Job:
    return lambda: maximin_lhs(points, 20, np.random.default_rng(0))


JOBS = {
    "Calls that each read their own file": (own_files, 800),
    "Calls of a design in 20 inputs": (large_design, 2000),
    "Outputs of `predict`": (many_outputs, 190),
    "Inputs of `check`": (many_inputs, 100),
    "Points of `maximin_lhs`, in 20 inputs": (hypercube, 4000),
}


def cost(prepare: Callable[[int], Job], size: int) -> tuple[float, int]:
    """The job's seconds, and the bytes of the calls in its ledger."""
    with TemporaryDirectory() as folder, chdir(folder):
        job, before = prepare(size), sum(os.times()[:4])
        job()
        seconds = sum(os.times()[:4]) - before
        return seconds, sum(
            path.stat().st_size for path in Path().glob("results/*/ledger/*/*.jsonl")
        )


if __name__ == "__main__":
    print("| Job | Size | Seconds | At ten times the size | Ratio | Ledger |\n|" + "---|" * 6)
    for title, (prepare, size) in JOBS.items():
        cost(prepare, size // 10)  # so that neither size pays for imports
        (small, stored), (large, more) = cost(prepare, size), cost(prepare, 10 * size)
        ledger = f"{stored / 1e6:.1f} MB, then {more / 1e6:.1f}" if stored else ""
        times = f"{small:.2f} | {large:.2f} | {large / small:.1f}"
        print(f"| {title} | {size:,} | {times} | {ledger} |", flush=True)
