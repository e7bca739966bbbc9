"""What is compared: each method with its sweep resolved, fairly."""

from itertools import product

import numpy as np
import xarray as xr


def method_groups(experiment: xr.DataTree) -> dict[str, xr.Dataset]:
    """In the study's order."""
    return {label: experiment.children[label].to_dataset() for label in experiment.attrs["methods"]}


def contenders(experiment: xr.DataTree, variables: list[str]) -> dict[str, xr.Dataset]:
    """For each method, `variables` and `status` with the dimension `label` in place of its sweep.

    A swept model competes at the setting that cross-validation picks, because picking on the test
    points would flatter it. A solver has no such data, so each of its settings competes alone.
    """
    found = {}
    for label, group in method_groups(experiment).items():
        swept = list(group.attrs["swept"])
        if experiment.attrs["kind"] == "fit" or not swept:
            picked = pick_by_cross_validation(group, swept, variables)
            found[label] = picked.expand_dims(label=np.array([label]))
            continue
        settings = product(*([f"{name}={v}" for v in group[name].values] for name in swept))
        names = np.array([f"{label} ({', '.join(setting)})" for setting in settings])
        runs = group[[*variables, "status"]].load().drop_vars(swept)
        found[label] = runs.stack(label=swept, create_index=False).assign_coords(label=names)
    return found


def leading_contenders(
    experiment: xr.DataTree, variables: list[str], most: int
) -> dict[str, xr.Dataset]:
    """By label, in the study's order: up to `most` of each method's, those that score best."""
    scores = experiment.children["summary"].to_dataset().score
    # Failures and pending trials count as no progress, so that the means stay finite.
    means = scores.fillna(0).clip(max=0).mean([name for name in scores.dims if name != "label"])
    found, first = {}, 0
    for group in contenders(experiment, variables).values():
        own = means.values[first : (first := first + group.sizes["label"])]
        for position in sorted(np.argsort(own, kind="stable")[:most]):
            found[str(group.label.values[position])] = group.isel(label=position, drop=True)
    return found


def pick_by_cross_validation(
    group: xr.Dataset, dimensions: list[str], variables: list[str]
) -> xr.Dataset:
    """Reduce `dimensions` to the settings with the lowest `cv_rmse`, which become coordinates."""
    fits = group[[*variables, "status"]].load()
    if not dimensions or "cv_rmse" not in group:
        return fits.squeeze(dimensions)
    best = group.cv_rmse.fillna(np.inf).argmin(dimensions)
    assert isinstance(best, dict)
    picked = fits.isel(best)
    status = picked.status.where((group.cv_status == "ok").any(dimensions), "error")
    status = status.where((group.cv_status != "pending").all(dimensions), "pending")
    return picked.assign(status=status)
