"""Prints the tables of docs/optimisers.md, from the results of studies/optimisers.yaml.

python benchmarks/optimisers.py [RESULTS]
"""

import sys

import numpy as np
import xarray as xr

from surrogate_core import open_results

OURS, TAUS = "svr_trust_region", (1e-3, 1e-5)


def is_tuned_on(experiment: str, count: int) -> np.ndarray:
    """Neighbours share a function, so the halves alternate in pairs, or in a set's three shapes"""
    together = {"constrained": 3, "large": 1}.get(experiment, 2)
    return np.arange(count) // together % 2 == 0


def solved(scores: xr.DataArray) -> str:
    return " / ".join(f"{100 * float((scores <= np.log10(tau)).mean()):.0f}" for tau in TAUS)


def main(path: str = "results/optimisers") -> None:
    results = open_results(path)
    labels = results["smooth"].attrs["methods"]
    print("| Experiment | Ours | Tuned on | Held back |", *(f"{m} |" for m in labels[1:]))
    for name in results.attrs["experiments"]:
        scores = results[f"{name}/summary"].score.load()
        ours, tuned = scores.sel(label=OURS), is_tuned_on(name, scores.sizes["problem"])
        peers = [solved(scores.sel(label=m)) if m in scores.label else "" for m in labels[1:]]
        cells = [name, solved(ours), solved(ours[tuned]), solved(ours[~tuned]), *peers]
        print("|", " | ".join(cells), "|")
    for label in results["constrained"].attrs["methods"]:
        runs = results[f"constrained/{label}"]
        outside, calls = int(runs.evaluations_outside.sum()), int(runs.evaluations.sum())
        print(f"{label}: {outside:,} of {calls:,} calls outside the set")


if __name__ == "__main__":
    main(*sys.argv[1:])
