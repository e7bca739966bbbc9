"""The error ratios of studies/surrogates.yaml, and how often `auto`'s intervals cover.

    surrogate run studies/surrogates.yaml
    python benchmarks/surrogates.py [results/surrogates]

A function's ratio is the geometric mean over seeds of a model's RMSE over SMT's.
"""

import sys

import numpy as np
import pandas as pd
import xarray as xr
from accuracy_cases import HELD_BACK

from surrogate_core import open_results

CAP = 10  # so that a function which one model fits exactly cannot decide the mean


def geometric_mean(ratios: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(ratios).mean(skipna=False))


def ratios_to_smt(experiment: xr.DataTree) -> pd.DataFrame:
    logs = np.log(pd.DataFrame({m: experiment[m].rmse.to_series() for m in experiment.methods}))
    return np.exp(logs.sub(logs.pop("smt_kriging"), axis=0).groupby("problem", sort=False).mean())


def main(results: str = "results/surrogates") -> None:
    tree = open_results(results)
    for name in tree.attrs["experiments"]:
        ratios = ratios_to_smt(tree[name])
        held_back = [each for each in ratios.index if each in HELD_BACK]
        capped = ratios.clip(1 / CAP, CAP)
        summary = {
            "all, capped": geometric_mean(capped),
            "tuned on, capped": geometric_mean(capped.drop(held_back)),
            "held back, capped": geometric_mean(capped.loc[held_back]),
            "all, no cap": geometric_mean(ratios),
            "held back, no cap": geometric_mean(ratios.loc[held_back]),
            "worst function": ratios.max(),
        }
        table = pd.concat([ratios, pd.DataFrame(summary).T])
        print(f"\n{name}\n{table.to_string(float_format='{:.3f}'.format)}")
    for name in ("exact", "noisy"):
        shares = tree[name]["auto"].coverage.mean("seed").to_series()
        print(
            f"\n95% intervals cover, {name}: median {shares.median():.0%}, "
            f"held back {shares[held_back].median():.0%}, "
            f"least {shares.min():.0%} ({shares.idxmin()})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
