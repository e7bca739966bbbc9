"""Prints the figures of docs/papers.md. Run the two paper studies first, from the same folder."""

import numpy as np
import xarray as xr
from scipy.optimize import minimize

from surrogate_core import open_results, svr_trust_region
from surrogate_core.problems.more_wild import MORE_WILD

EPSILON = 1e-4
TAUS = (1e-3, 1e-5)


def fits(tree: xr.DataTree, problem: str) -> xr.Dataset:
    def group(name: str) -> xr.Dataset:
        return tree[f"{problem}/{name}"].to_dataset().squeeze("problem")

    tube = EPSILON * group("designs").y.std("point", ddof=1)
    errors = {name: group(name).rmse for name in ("svr", "svr_gp", "kriging")}
    return xr.Dataset(errors | {"interpolates": group("svr").train_max_error <= 1.01 * tube}).load()


def surrogate_claims() -> None:
    tree = open_results("results/svr_gp_paper")
    for problem, widths in {"branin": [], "friedman": [6, 8, 20]}.items():
        errors = fits(tree, problem)
        ratio, medians = (errors.svr_gp / errors.svr).values, errors.median("seed")
        exact = errors.interpolates.values
        first = errors.width.where(~errors.interpolates).min("width")
        print(f"{problem}:")
        print(f"  largest change where SVR interpolates: {np.abs(ratio[exact] - 1).max():.3%}")
        print(f"  first that does not (least, median, most): {first.quantile([0, 0.5, 1]).values}")
        print(f"  there the hybrid wins {np.mean(ratio[~exact] < 1):.0%} of fits,", end=" ")
        print(f"by a median {1 - np.median(ratio[~exact]):.1%}")
        print(f"  median RMSE: SVR {medians.svr.min():.3g} to {medians.svr.max():.3g},", end=" ")
        print(f"hybrid at best {medians.svr_gp.min():.3g}, kriging {medians.kriging:.3g}")
        for width in widths:
            at = medians.sel(width=width)
            print(f"  width {width}: SVR {at.svr:.3g}, hybrid {at.svr_gp:.3g}")
        if widths:
            wins = (errors.svr_gp < errors.svr).sel(width=slice(8, None)).all("width")
            print(f"  hybrid better at all widths from 8: {int(wins.sum())} of {wins.size} seeds")


def solved(gaps: np.ndarray) -> str:
    return " / ".join(f"{np.mean(gaps <= tau):.0%}" for tau in TAUS)


def solver_claims() -> None:
    scores = open_results("results/trust_region_paper")["more_wild/summary"].score
    for label in ("svr_linear", "svr_quadratic"):  # benchmarks/optimisers.py prints the peers
        print(f"{label}: {solved(10 ** scores.sel(label=label).values)}")

    rng, gaps = np.random.default_rng(2024), []
    for problem in 5 * list(MORE_WILD.values()):
        start = np.array(problem.start) * rng.uniform(0.75, 1.25, problem.inputs)
        options = {"variant": "paper", "maxfev": 100 * (problem.inputs + 1)}
        end = minimize(problem, start, method=svr_trust_region, options=options).x
        gaps.append((problem(end) - problem.minimum) / (problem(start) - problem.minimum))
    print(f"svr_quadratic from other starts: {solved(np.array(gaps))}")


if __name__ == "__main__":
    surrogate_claims()
    solver_claims()
