"""How many trials failed, for every sentence and table that says so."""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from surrogate_core.analysis.wording import counted


class Counts(NamedTuple):
    """The numbers of a method's trials, at all its settings, by how they ended."""

    trials: int
    failed: int
    pending: int
    failed_validations: int  # cross-validations that pick a setting; they are not trials

    def __str__(self) -> str:
        parts = [f"{self.failed:,} of {self.trials:,}"]
        if self.failed_validations:
            parts.append(counted(self.failed_validations, "cross-validation"))
        return "; ".join([*parts, *[f"{self.pending:,} pending"] * bool(self.pending)])


def count_trials(group: xr.Dataset, by: list[str]) -> list[Counts]:
    """Return the counts at each combination of the dimensions `by`, or else one count of all."""
    places = math.prod(group.sizes[name] for name in by)

    def statuses(name: str) -> NDArray[np.str_]:
        if name not in group:
            return np.empty((places, 0), str)
        return group[name].compute().transpose(*by, ...).values.reshape(places, -1)

    trials, validations = statuses("status"), statuses("cv_status")
    masks = (_is_failure(trials), trials == "pending", _is_failure(validations))
    rows = np.column_stack([mask.sum(axis=1) for mask in masks]).tolist()
    return [Counts(trials.shape[1], *row) for row in rows]


def _is_failure(status: NDArray[np.str_]) -> NDArray[np.bool_]:
    return (status != "ok") & (status != "pending")
