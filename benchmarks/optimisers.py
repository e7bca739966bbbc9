"""Prints the tables of docs/optimisers.md, from the results of studies/optimisers.yaml.

python benchmarks/optimisers.py [RESULTS]
"""

import json
import sys

import numpy as np
import xarray as xr

from surrogate_core import open_results
from surrogate_core.core.arrays import Array
from surrogate_core.core.streams import stream
from surrogate_core.problems.noise import Noise, NoisePlacement
from surrogate_core.problems.registry import PROBLEMS

OURS, TAUS = "svr_trust_region", (1e-3, 1e-5)


def is_tuned_on(experiment: str, count: int) -> np.ndarray:
    """Neighbours share a function, so the halves alternate in pairs, or in a set's three shapes"""
    together = {"constrained": 3, "large": 1}.get(experiment, 2)
    return np.arange(count) // together % 2 == 0


def solved(gaps: Array) -> str:
    return " / ".join(f"{100 * np.mean(gaps <= tau):.0f}" for tau in TAUS)


def gaps_left(runs: xr.Dataset, noise: Noise) -> Array:
    """The share (problem, seed) of the starting gap left, with the ripple of `noise` included."""
    runs = runs.transpose("problem", "seed", ...).load()
    values = runs.f_final.to_numpy().copy()
    for row, column in np.ndindex(values.shape if noise.ripple else (0, 0)):
        name, seed = str(runs.problem.values[row]), int(runs.seed[column])
        x = runs.x_final.values[row, column, : PROBLEMS[name].inputs]
        placement = NoisePlacement.between(x, x, 0.0, stream(name, seed, "flaws"))
        values[row, column] = noise.distort(values[row, column], x, placement)
    minima = runs.f_reference.values[:, None]
    return (values - minima) / (runs.f_start.values - minima)


def main(path: str = "results/optimisers") -> None:
    results = open_results(path)
    labels = results["smooth"].attrs["methods"]
    print("| Experiment | Ours | Tuned on | Held back |", *(f"{m} |" for m in labels[1:]))
    for name in results.attrs["experiments"]:
        attributes = results[name].attrs
        noise = Noise(**json.loads(attributes["noise"]))
        scorings = {name: Noise()} | ({f"{name}, as simulated": noise} if noise.ripple else {})
        for title, scoring in scorings.items():
            gaps = {
                label: gaps_left(results[f"{name}/{label}"].to_dataset(), scoring)
                for label in attributes["methods"]
            }
            ours, tuned = gaps[OURS], is_tuned_on(name, len(gaps[OURS]))
            peers = [solved(gaps[label]) if label in gaps else "" for label in labels[1:]]
            cells = [title, solved(ours), solved(ours[tuned]), solved(ours[~tuned]), *peers]
            print("|", " | ".join(cells), "|")
    for label in results["constrained"].attrs["methods"]:
        runs = results[f"constrained/{label}"]
        outside, calls = int(runs.evaluations_outside.sum()), int(runs.evaluations.sum())
        print(f"{label}: {outside:,} of {calls:,} calls outside the set")
    print(f"Median calls of ours when smooth: {results[f'smooth/{OURS}'].evaluations.median():.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
