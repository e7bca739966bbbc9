"""What is compared: each method with its sweep resolved, fairly."""

from itertools import product
from typing import Any

import numpy as np
import xarray as xr


def method_groups(experiment: xr.DataTree) -> dict[str, xr.Dataset]:
    """In the study's order."""
    return {label: experiment.children[label].to_dataset() for label in experiment.attrs["methods"]}


def contenders(experiment: xr.DataTree, variables: list[str]) -> dict[str, xr.Dataset]:
    """`variables` and `status` with no swept dimension left.

    A swept model competes at the setting that cross-validation picks, because picking on the test
    points would flatter it. A solver has no such data, so each of its settings competes alone.
    """
    found = {}
    for label, group in method_groups(experiment).items():
        swept = list(group.attrs["swept"])
        if experiment.attrs["kind"] == "fit":
            found[label] = pick_by_cross_validation(group, swept, variables)
            continue
        runs = group[[*variables, "status"]].load()
        for values in product(*(runs[name].values for name in swept)):
            setting = dict(zip(swept, values, strict=True))
            found[_name(label, setting)] = runs.sel(setting, drop=True)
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


def _name(label: str, setting: dict[str, Any]) -> str:
    described = ", ".join(f"{name}={value}" for name, value in setting.items())
    return f"{label} ({described})" if setting else label
