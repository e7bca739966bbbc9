"""The size of the page for 24 functions × 4 dimensions × 15 instances × 6 solvers.

python benchmarks/large_page.py DIR     # leaves the page in DIR/results/large/report.html
"""

import subprocess
import sys
from pathlib import Path

STUDY = """
seeds: 1
experiments:
  bbob:
    problems:
      bbob:
        sweep:
          dimension: [2, 3, 5, 10]
          instance: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
    budget: {gradients: 20}
    solvers:
      walk: {use: "walk:walk", sweep: {step: [0.3, 1, 3], shrink: [0.8, 0.95]}}
"""
# The page's size depends on the numbers of its curves, and not on how good the solvers are.
SOLVER = """
import numpy as np
from scipy.optimize import OptimizeResult

def walk(fun, x0, maxfev, seed, step=1.0, shrink=0.9, **_):
    x, best = x0, fun(x0)
    for move in np.random.default_rng(seed).normal(size=(maxfev - 1, len(x0))):
        if (value := fun(trial := (x + step * move).clip(-5, 5))) < best:
            x, best, step = trial, value, step / shrink**4
        else:
            step *= shrink
    return OptimizeResult(x=x)
"""

if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    (folder / "large.yaml").write_text(STUDY)
    (folder / "walk.py").write_text(SOLVER)
    command = [sys.executable, "-m", "surrogate_core", "run", "large.yaml", *sys.argv[2:]]
    subprocess.run(command, cwd=folder, check=True)
    print(f"The page has {(folder / 'results/large/report.html').stat().st_size / 1e6:.1f} MB.")
