"""How the trials in a tree of results ended."""

import json

import xarray as xr

from surrogate_core.analysis.contenders import method_groups
from surrogate_core.journal.status_counts import Cause, Fates


def stored_fates(tree: xr.DataTree) -> list[Fates]:
    return [
        Fates(
            name,
            label,
            json.loads(group.attrs["statuses"]),
            [Cause(*cause) for cause in json.loads(group.attrs["causes"])],
        )
        for name in tree.attrs["experiments"]
        for label, group in method_groups(tree.children[name]).items()
    ]
