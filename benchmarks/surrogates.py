"""The error ratios of studies/surrogates.yaml, and how often `auto`'s intervals cover.

    surrogate run studies/surrogates.yaml
    python benchmarks/surrogates.py [results/surrogates]

A function's ratio is the geometric mean over seeds of a model's RMSE over SMT's.
"""

import sys

import numpy as np
import pandas as pd
import xarray as xr

from surrogate_core import AutoSurrogate, open_results

# No design choice or constant of `auto` was tried on these.
HELD_BACK = [
    *("hartmann3", "lim", "dette_exponential", "welch", "genz_corner", "genz_cusp"),
    *("welded_beam", "oscillator", "flood", "cantilever"),
]
CAP = 10  # so that a function which one model fits exactly cannot decide the mean


def geometric_mean(ratios: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(ratios).mean(skipna=False))


def ratios_to_smt(experiment: xr.DataTree) -> pd.DataFrame:
    logs = np.log(pd.DataFrame({m: experiment[m].rmse.to_series() for m in experiment.methods}))
    return np.exp(logs.sub(logs.pop("smt_kriging"), axis=0).groupby("problem", sort=False).mean())


def coverage(experiment: xr.DataTree) -> pd.Series:
    designs, shares = experiment["designs"].to_dataset().load(), {}
    for problem in designs.problem.values:
        for seed in designs.seed.values:
            one = designs.sel(problem=problem, seed=seed).dropna("input", how="all")
            model = AutoSurrogate().fit(one.x.dropna("point"), one.y.dropna("point"))
            mean, std = model.predict(one.x_test, return_std=True)
            shares[str(problem), seed] = np.mean(np.abs(mean - one.y_test.values) < 1.96 * std)
    return pd.Series(shares).groupby(level=0).mean()


def main(results: str = "results/surrogates") -> None:
    tree = open_results(results)
    for name in tree.attrs["experiments"]:
        ratios = ratios_to_smt(tree[name])
        capped = ratios.clip(1 / CAP, CAP)
        summary = {
            "all, capped": geometric_mean(capped),
            "tuned on, capped": geometric_mean(capped.drop(HELD_BACK)),
            "held back, capped": geometric_mean(capped.loc[HELD_BACK]),
            "all, no cap": geometric_mean(ratios),
            "held back, no cap": geometric_mean(ratios.loc[HELD_BACK]),
            "worst function": ratios.max(),
        }
        table = pd.concat([ratios, pd.DataFrame(summary).T])
        print(f"\n{name}\n{table.to_string(float_format='{:.3f}'.format)}")
    for name in ("exact", "noisy"):
        shares = coverage(tree[name])
        print(
            f"\n95% intervals cover, {name}: median {shares.median():.0%}, "
            f"held back {shares[HELD_BACK].median():.0%}, "
            f"least {shares.min():.0%} ({shares.idxmin()})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
