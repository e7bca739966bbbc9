"""`auto` on measured tables, beside a Matérn GP with noise, extra trees and boosting.

    python benchmarks/tables.py FOLDER

FOLDER holds the CSV files named below, which docs/surrogates.md describes. Each split trains on
200 random rows, or on three quarters of a smaller table, and tests on the rest.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from threadpoolctl import threadpool_limits

from surrogate_core import AutoSurrogate
from surrogate_core.core.arrays import Array
from surrogate_core.models.baselines.scikit_learn import ScikitGP, boosting

INPUTS = {"airfoil_self_noise": 5, "concrete": 8, "yacht_hydrodynamics": 6, "rans_crm_wing": 2}
SPLITS = range(100, 103)


def read(folder: str, name: str) -> tuple[Array, Array]:
    table = pd.read_csv(Path(folder, f"{name}.csv")).to_numpy()
    return table[:, : INPUTS[name]], table[:, INPUTS[name]]


def errors(X: Array, y: Array, seed: int) -> dict[str, float]:
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = np.split(order, [min(200, len(y) * 3 // 4)])
    models = {
        "auto": AutoSurrogate(),
        "Matérn GP": ScikitGP("matern", random_state=seed),
        "extra trees": ExtraTreesRegressor(300, random_state=seed),
        "boosting": boosting().set_params(random_state=seed),
    }
    return {
        name: np.sqrt(np.mean((model.fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2))
        for name, model in models.items()
    }


def main(folder: str) -> None:
    seconds, whole = [], read(folder, "airfoil_self_noise")
    for model in (AutoSurrogate(), ScikitGP("matern", restarts=0)):
        started = time.perf_counter()
        model.fit(*whole)
        seconds.append(time.perf_counter() - started)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"All airfoil rows, {model}: {seconds[-1]:.1f} s, {peak:.2f} GB at most so far")

    logs = {
        name: np.log(pd.DataFrame(errors(*read(folder, name), seed) for seed in SPLITS)).mean()
        for name in INPUTS
    }
    table = np.exp(pd.DataFrame(logs).T)
    table["auto / best peer"] = table.auto / table.drop(columns="auto").min(axis=1)
    print(table.to_string(float_format="{:.3g}".format))
    print(f"Geometric mean: {np.exp(np.log(table['auto / best peer']).mean()):.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
