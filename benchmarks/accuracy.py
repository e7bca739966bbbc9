"""Accuracy and intervals beside egobox, OpenTURNS and SMT, at ten points per input.

    pip install ".[peers]" egobox openturns cantera neuralfoil    # and CalculiX's ccx
    python benchmarks/accuracy.py CACHE [GROUP ...]

The folder CACHE keeps the cases and the peers' predictions, which take most of the time. A case's
error is the geometric mean over its designs, and its coverage their mean.
"""

import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accuracy_cases import SEEDS, Case, cases_of
from outside_models import EgoboxKriging, SparseChaos
from threadpoolctl import threadpool_limits

from surrogate_core import SVRGP, AutoSurrogate, Kriging
from surrogate_core.models.baselines.smt import SMTKriging

GROUPS = ("simulators", "rough", "polynomials", "engineering")
OURS = {"auto": AutoSurrogate, "kriging": Kriging, "svr_gp": SVRGP}
PEERS = {"egobox": EgoboxKriging, "chaos": SparseChaos}
CAP = 10  # so that a case which one model fits exactly cannot decide the mean
FLOOR = 1e-3  # of NRMSE, below which no model counts as worse than another
SMT_DESIGNS = 1  # SMT takes ten seconds a fit

Predictions = dict[tuple[str, int], Any]  # by case and design: the means, then any deviations


def cached(path: Path, make: Callable[[], Any]) -> Any:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def predictions(model: Any, cases: list[Case], designs: int = SEEDS) -> Predictions:
    found = {}
    for case in cases:
        for seed, (X, y) in enumerate(case.designs[:designs]):
            predict = model().fit(X, y).predict
            is_ours = model in OURS.values()
            found[case.name, seed] = (
                predict(case.points, True) if is_ours else [predict(case.points)]
            )
    return found


def errors(found: Predictions, cases: list[Case], designs: int = SEEDS) -> pd.Series:
    def nrmse(case: Case, seed: int) -> float:
        return np.sqrt(np.mean((found[case.name, seed][0] - case.truth) ** 2)) / case.truth.std()

    logs = {c.name: np.log([nrmse(c, seed) + 1e-16 for seed in range(designs)]) for c in cases}
    return np.exp(pd.DataFrame(logs).mean())


def intervals(found: Predictions, cases: list[Case]) -> pd.DataFrame:
    """Each fit's coverage, and its median deviation over its RMSE."""
    rows = []
    for case in cases:
        for mean, std, *_ in (found[case.name, seed] for seed in range(SEEDS)):
            misses = np.abs(mean - case.truth)
            width = np.median(std) / np.sqrt(np.mean(misses**2))
            rows.append((case.name, np.mean(misses <= 1.96 * std), width))
    return pd.DataFrame(rows, columns=["case", "coverage", "width"]).set_index("case")


def summary(ratios: pd.DataFrame, cases: list[Case]) -> pd.DataFrame:
    logs = np.log(ratios.clip(1 / CAP, CAP))
    is_held_back = np.array([case.is_held_back for case in cases])
    parts = {"all": logs, "tuned on": logs[~is_held_back], "held back": logs[is_held_back]}
    means = {name: np.exp(part.mean()) for name, part in parts.items()}
    return pd.DataFrame(means | {"worst": ratios.max()})


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format)}", flush=True)


def compare(folder: Path, group: str) -> None:
    cases = cached(folder / f"{group}.pickle", partial(cases_of, group))
    found = {name: predictions(model, cases) for name, model in OURS.items()}
    for name, model in PEERS.items():
        found[name] = cached(folder / f"{group}-{name}.pickle", partial(predictions, model, cases))
    table = pd.DataFrame({name: errors(each, cases) for name, each in found.items()})
    show(f"{group}: NRMSE", table)
    show("Over egobox", summary(table.div(table.egobox, axis=0).drop(columns="egobox"), cases))
    floored = table.clip(lower=FLOOR)
    behind = floored.auto / floored[list(PEERS)].min(axis=1)
    print(f"auto over the better peer, at worst: {behind.max():.2f} ({behind.idxmax()})")

    rows = {}
    for name in OURS:
        by_case = (fits := intervals(found[name], cases)).groupby("case")
        coverage, width = by_case.coverage.mean(), by_case.width.median()
        rows[name] = {
            "mean coverage": coverage.mean(),
            "least": coverage.min(),
            "cases under 85%": (coverage < 0.85).sum(),
            "fits under 85%": (fits.coverage < 0.85).sum(),
            "deviation / RMSE": width.median(),
            "cases over 1.5": (width > 1.5).sum(),
        }
    show(f"95% intervals, on {len(cases)} cases", pd.DataFrame(rows).T)

    if group == "engineering":
        fit_smt = partial(predictions, SMTKriging, cases, SMT_DESIGNS)
        smt = errors(cached(folder / f"{group}-smt.pickle", fit_smt), cases, SMT_DESIGNS)
        ratios = {name: errors(each, cases, SMT_DESIGNS) / smt for name, each in found.items()}
        show("Over SMT", summary(pd.DataFrame(ratios), cases))


if __name__ == "__main__":
    with threadpool_limits(1):
        for group in sys.argv[2:] or GROUPS:
            compare(Path(sys.argv[1]), group)
