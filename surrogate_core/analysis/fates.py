"""How a study's trials ended."""

from collections import Counter
from typing import NamedTuple

import xarray as xr

from surrogate_core.analysis.contenders import method_groups
from surrogate_core.storage.record import Status

FAILURES = tuple(status.name for status in Status if status is not Status.ok)
STATUSES = ("ok", *FAILURES, "pending")


class Fates(NamedTuple):
    """For one method of one experiment."""

    experiment: str
    label: str
    statuses: Counter[str]
    causes: Counter[str]  # of the failed trials
    validation_causes: Counter[str]  # of the failed cross-validations

    @property
    def failed(self) -> int:
        return self.causes.total()


def count_fates(tree: xr.DataTree) -> list[Fates]:
    return [
        Fates(
            name,
            label,
            Counter(group.status.values.ravel().tolist()),
            _causes(group.status, group.message),
            _causes(group.cv_status, group.cv_message) if "cv_status" in group else Counter(),
        )
        for name in tree.attrs["experiments"]
        for label, group in method_groups(tree.children[name]).items()
    ]


def _causes(status: xr.DataArray, message: xr.DataArray) -> Counter[str]:
    failed = status.isin(FAILURES).values
    if not failed.any():
        return Counter()
    return Counter(text.partition("\n")[0] for text in message.values[failed])
