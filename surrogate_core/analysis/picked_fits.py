"""Each model's errors in the output's units, at the settings that cross-validation picks."""

from collections import Counter
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from surrogate_core.analysis.contenders import pick_by_cross_validation
from surrogate_core.analysis.scores import failures_last, quantile
from surrogate_core.results.fit_results import INTERVAL_SCORES
from surrogate_core.results.view import swept


class PickedFit(NamedTuple):
    """One model on one problem at one training size. The numbers are medians over seeds."""

    rmse: float
    max_error: float
    seconds: float
    coverage: float  # NaN for a model that gives no deviation, as is the next
    crps: float
    setting: dict[str, Any]  # the swept values that were picked most often
    picks: int  # the number of seeds that picked them
    seeds: int  # the number of seeds that worked


def picked_fits(group: xr.Dataset, is_compared: xr.DataArray) -> dict[tuple[Any, ...], PickedFit]:
    """Return a model's fits by (problem,) or, where there are several sizes, by (problem, size)."""
    dimensions, variables = swept(group), ["rmse", "max_error", "seconds"]
    stored = [name for name in INTERVAL_SCORES if name in group]  # earlier stores have none
    fits = pick_by_cross_validation(group, dimensions, variables + stored)
    status = fits.status.where(is_compared, "pending")
    places = [str(name) for name in status.dims if name != "seed"]
    medians = [quantile(failures_last(fits[name], status), 0.5, ["seed"]) for name in variables]
    for name in INTERVAL_SCORES:
        values = fits[name] if name in stored else fits.rmse * np.nan
        medians.append(quantile(values.where(status == "ok"), 0.5, ["seed"]))
    numbers = np.column_stack([each.transpose(*places).values.ravel() for each in medians])
    worked, *settings = (
        each.broadcast_like(status).transpose(*places, "seed").values.reshape(len(numbers), -1)
        for each in (status == "ok", *(fits[name] for name in dimensions))
    )
    found = {}
    for row, place in enumerate(product(*(fits[name].values.tolist() for name in places))):
        picks = Counter(zip(*(each[row, worked[row]].tolist() for each in settings), strict=True))
        values, count = picks.most_common(1)[0] if picks else ((), 0)
        rmse, max_error, seconds, coverage, crps = numbers[row].tolist()
        setting = dict(zip(dimensions, values, strict=False))
        seeds = int(worked[row].sum())
        found[place] = PickedFit(rmse, max_error, seconds, coverage, crps, setting, count, seeds)
    return found


def written_setting(setting: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} = {f'{value:.12g}' if type(value) is float else value}"
        for name, value in setting.items()
    )
