"""The results as one table, with a row for each trial."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from surrogate_core.analysis.contenders import method_groups

LEADING = ["experiment", "method", "problem", "seed"]
ROWS_AT_ONCE = 100_000


def tidy_columns(tree: xr.DataTree, experiments: list[str]) -> list[str]:
    """The trial's place, then its numbers, then its texts."""
    groups = [g for name in experiments for g in method_groups(tree.children[name]).values()]
    places = [str(name) for group in groups for name in group.status.dims]
    variables = [
        (group[name].dtype.kind not in "fi", name) for group in groups for name in _flat(group)
    ]
    ordered = [name for _, name in sorted(variables, key=lambda each: each[0])]
    return list(dict.fromkeys([*LEADING, *places, *ordered]))


def tidy_parts(tree: xr.DataTree, experiments: list[str]) -> Iterator[pd.DataFrame]:
    """In pieces, so that a million trials need not be in memory at once."""
    for experiment in experiments:
        for label, group in method_groups(tree.children[experiment]).items():
            flat, dimensions = group[_flat(group)], list(group.status.dims)
            longest = max(dimensions, key=lambda name: flat.sizes[name])
            step = max(ROWS_AT_ONCE * flat.sizes[longest] // group.status.size, 1)
            for start in range(0, flat.sizes[longest], step):
                part = flat.isel({longest: slice(start, start + step)}).to_dataframe(dimensions)
                yield part.reset_index().assign(experiment=experiment, method=label)


def _flat(group: xr.Dataset) -> list[str]:
    return [str(name) for name, each in group.items() if set(each.dims) <= set(group.status.dims)]
