"""The cost of a call on BBOB through a study, beside one through COCO's own observed Python loop.

    pip install ".[bbob]"
    python benchmarks/against_coco.py [--wall]

Both run a random search that draws its points in blocks and so costs next to nothing, on the
24 functions. The first lines compare CPU time: ours is that of the runs in their own process, with
the referee and the heartbeats. --wall then times whole commands, with two workers for ours.
docs/performance.md has the results.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from timing import measure, surrogate

from surrogate_core import open_results

DIMENSIONS, CALLS, LONG_RUN = (2, 5, 20), 50_000, 1_000_000
THEIRS = """
import time, cocoex, trivial
suite = cocoex.Suite("bbob", "instances: 1", "dimensions: {dimension}")
observer, started = cocoex.Observer("bbob", "result_folder: random"), time.process_time()
for problem in suite:
    problem.observe_with(observer)
    bounds = list(zip(problem.lower_bounds, problem.upper_bounds))
    trivial.scatter(problem, problem.initial_solution, bounds, {calls})
print(time.process_time() - started)
"""


def study(folder: Path, dimensions: tuple[int, ...], calls: int) -> float:
    """Run the study, and return the command's wall time."""
    problems = {"bbob": {"sweep": {"dimension": dimensions}}}
    runs = {"problems": problems, "budget": calls, "solvers": {"s": {"use": "trivial:scatter"}}}
    (folder / "study.yaml").write_text(json.dumps({"seeds": 1, "experiments": {"e": runs}}))
    return surrogate(folder, "run").seconds


def coco(folder: Path, dimension: int, calls: int) -> tuple[float, float]:
    """Run COCO's loop, and return its CPU time and the command's wall time."""
    cost = measure(folder, sys.executable, "-c", THEIRS.format(dimension=dimension, calls=calls))
    return float((folder / "output.log").read_text().split()[-1]), cost.seconds


def main(folder: Path) -> None:
    shutil.copy(Path(__file__).with_name("trivial.py"), folder)
    study(folder, DIMENSIONS, CALLS)
    runs = open_results(folder / "results" / "study")["e/s"].to_dataset()
    for dimension, part in runs.groupby("dimension"):
        ours = 1e6 * float((part.method_seconds + part.call_seconds).sum() / part.evaluations.sum())
        theirs = 1e6 * coco(folder, dimension, CALLS)[0] / (24 * CALLS)
        print(f"{dimension} inputs: {ours:.2f} µs, COCO {theirs:.2f} µs, ratio {ours / theirs:.2f}")
    if "--wall" in sys.argv:
        ours, theirs = study(folder, (5,), LONG_RUN), coco(folder, 5, LONG_RUN)[1]
        print(f"To the report: {ours:.1f} s, COCO's loop alone {theirs:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
