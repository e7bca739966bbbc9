"""What is compared: each method with its sweep resolved, fairly."""

import math
from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from scipy.stats import rankdata

from surrogate_core.results.view import StoredExperiment, swept

MOST_BYTES_AT_ONCE = 200e6


def at_largest_size(group: xr.Dataset) -> xr.Dataset:
    return group.isel(train=int(group.train.values.argmax())) if "train" in group.dims else group


def contenders(experiment: StoredExperiment, variables: list[str]) -> dict[str, xr.Dataset]:
    """Return each method's `variables` and `status`, with `label` in place of its sweep.

    A swept model competes at the setting that cross-validation picks, because picking on the test
    points would flatter it. A solver has no such data, so each of its settings competes alone.
    """
    found = {}
    for label, group in experiment.minimised.items():
        dimensions = swept(group)
        if experiment.is_fit or not dimensions:
            picked = pick_by_cross_validation(group, dimensions, variables)
            found[label] = picked.expand_dims(label=np.array([label]))
            continue
        settings = product(*(group[name].values for name in dimensions))
        names = np.array([setting_label(label, dimensions, setting) for setting in settings])
        runs = group[[*variables, "status"]].load().drop_vars(dimensions)
        found[label] = runs.stack(label=dimensions, create_index=False).assign_coords(label=names)
    return found


def setting_label(solver: str, dimensions: list[str], values: Iterable[Any]) -> str:
    """Return the name under which one setting of a solver competes."""
    setting = ", ".join(f"{name}={value}" for name, value in zip(dimensions, values, strict=True))
    return f"{solver} ({setting})" if dimensions else solver


def leading_contenders(
    experiment: StoredExperiment, scores: xr.DataArray, most: int
) -> dict[str, xr.Dataset]:
    """Return each model's trials, or those of each solver's `most` best settings, by label."""
    if experiment.is_fit:
        return experiment.minimised
    # Ranks, since scores may be in each problem's own units. Pending trials rank with failures.
    table = scores.fillna(np.inf).transpose("problem", "seed", "label").values
    means = rankdata(table, axis=2).mean(axis=(0, 1))
    found, first = dict[str, xr.Dataset](), 0
    for group in experiment.minimised.values():
        sizes = {name: group.sizes[name] for name in swept(group)}
        count = math.prod(sizes.values())
        best = np.sort(np.argsort(means[first : first + count], kind="stable")[:most])
        labels = scores.label.values[first + best].tolist()
        found |= zip(labels, _settings(group, sizes, best) if sizes else [group], strict=True)
        first += count
    return found


def _settings(group: xr.Dataset, sizes: dict[str, int], positions: Any) -> list[xr.Dataset]:
    """Read together where they fit in memory, since neighbouring settings share their chunks."""
    places = np.unravel_index(positions, list(sizes.values()))
    indexers = {name: xr.Variable("label", each) for name, each in zip(sizes, places, strict=True)}
    chosen = group.drop_vars(["message", "warnings", *sizes], errors="ignore").isel(indexers)
    if chosen.nbytes < MOST_BYTES_AT_ONCE:
        chosen = chosen.load()
    return [chosen.isel(label=position) for position in range(len(positions))]


def pick_by_cross_validation(
    group: xr.Dataset, dimensions: list[str], variables: list[str]
) -> xr.Dataset:
    """Reduce `dimensions` to the settings with the lowest `cv_rmse`, which become coordinates."""
    if not dimensions or "cv_rmse" not in group:
        return group[[*variables, "status"]].load().squeeze(dimensions)
    picked = group[[*variables, "status"]].load().isel(_lowest(group.cv_rmse, dimensions))
    status = picked.status.where((group.cv_status == "ok").any(dimensions), "error")
    if "cv_fold_rmse" in group:
        picked, status = _nested(group, dimensions, picked, status)
    status = status.where((group.cv_status != "pending").all(dimensions), "pending")
    return picked.assign(status=status)


def _lowest(errors: xr.DataArray, dimensions: list[str]) -> dict[Any, xr.DataArray]:
    best = errors.fillna(np.inf).argmin(dimensions)
    assert isinstance(best, dict)
    return best


def _nested(
    group: xr.Dataset, dimensions: list[str], picked: xr.Dataset, status: xr.DataArray
) -> tuple[xr.Dataset, xr.DataArray]:
    """Return cross-validated scores with each fold at the setting that the other folds pick."""
    fits = group[["nrmse", "fold_nrmse", "fold_share", "status"]].load().drop_vars(dimensions)
    plain = fits.isel(_lowest(group.cv_rmse, dimensions))
    by_fold = fits.isel(_lowest(group.cv_fold_rmse, dimensions))
    is_used, is_nested = plain.fold_share > 0, plain.fold_share.notnull().any("fold")
    squares = (plain.fold_share * by_fold.fold_nrmse**2).where(is_used, 0)
    factor = (np.sqrt(squares.sum("fold", skipna=False)) / plain.nrmse).where(is_nested).fillna(1)
    scores = {name: picked[name] * factor for name in ("rmse", "nrmse") if name in picked}
    if "fold_nrmse" in picked:
        scores["fold_nrmse"] = by_fold.fold_nrmse
    for fate, found in (
        ("error", by_fold.status != "ok"),
        ("pending", by_fold.status == "pending"),
    ):
        status = status.where(~(found & is_used).any("fold"), fate)
    return picked.assign(scores), status
