"""How the trials in a tree of results ended."""

import json

import xarray as xr

from surrogate_core.analysis.contenders import method_groups
from surrogate_core.journal.status_counts import Cause, StatusCounts


def stored_fates(tree: xr.DataTree) -> list[StatusCounts]:
    return [
        StatusCounts(
            name,
            label,
            json.loads(group.attrs["statuses"]),
            [Cause(*cause) for cause in json.loads(group.attrs["causes"])],
        )
        for name in tree.attrs["experiments"]
        for label, group in method_groups(tree.children[name]).items()
    ]
