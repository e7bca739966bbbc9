"""How often the report's verdict names a winner among methods that are identical."""

import json

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.scores import LOG_NRMSE
from surrogate_core.analysis.verdict import Verdict, verdict
from surrogate_core.results.view import StoredExperiment

STUDIES = 1000
# Problems, methods, seeds and, for tables, folds.
SHAPES = [(26, 2, 5), (10, 5, 3), (1, 2, 30), (3, 2, 10), (1, 4, 10), (1, 2, 10, 5), (1, 3, 1, 5)]


def judge(scores: ArrayLike, varies: bool = True) -> Verdict:
    """The verdict on log scores (problems, methods, seeds) or, for tables, (..., folds)."""
    return verdict(compare(scores, varies))


def compare(scores: ArrayLike, varies: bool = True) -> Comparison:
    """The comparison of an experiment that has these log scores."""
    scores = np.array(scores, float)
    has_folds, dimensions = scores.ndim == 4, ("problem", "label", "seed", "fold")
    overall = scores.mean(axis=3) if has_folds else scores
    status = np.select([np.isnan(overall), np.isinf(overall)], ["pending", "error"], "ok")
    problems, labels = [f"p{n}" for n in range(len(scores))], list("ABCDE"[: scores.shape[1]])
    summary = xr.Dataset(
        {"score": (dimensions[:3], overall), "status": (dimensions[:3], status)}
        | {"varies": (dimensions[:2], np.full(scores.shape[:2], varies))}
        | {"measure": ("problem", [LOG_NRMSE] * len(problems))}
        | ({"fold_score": (dimensions, scores)} if has_folds else {}),
        {"problem": problems, "label": labels},
    )
    facts = {"kind": "table" if has_folds else "built-in", "test_points": int(not has_folds)}
    facts |= {"inputs": ["x"], "rows": 100 * has_folds}
    attributes = {"kind": "fit", "methods": labels, "train_is_default": True}
    attributes["problems"] = json.dumps(dict.fromkeys(problems, facts))
    groups = {label: summary[["status"]].sel(label=label, drop=True) for label in labels}
    children = {name: xr.DataTree(each) for name, each in (groups | {"summary": summary}).items()}
    return Comparison(StoredExperiment(xr.DataTree(xr.Dataset(attrs=attributes), children)))


def identical_methods(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Heavy tails, noise that all methods share, ties on the floor, and 3% failures."""
    shared = rng.normal(-5, 2, (shape[0], 1, *shape[2:]))
    scores = (shared + rng.standard_t(4, shape)).clip(min=-8)
    scores[rng.random(shape[:3]) < 0.03] = np.inf
    return scores


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        named = [bool(judge(identical_methods(shape, rng)).winners) for _ in range(STUDIES)]
        print(f"{shape}: {np.mean(named):.1%}", flush=True)
