"""The results as one table, with a row for each trial."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from surrogate_core.core.arrays import Array
from surrogate_core.results.variables import free_names
from surrogate_core.results.view import StoredExperiment
from surrogate_core.sources.facts import ProblemFacts

LEADING = ["experiment", "method", "problem", "seed"]
ROWS_AT_ONCE = 100_000


def tidy_columns(experiments: list[StoredExperiment]) -> list[str]:
    """Return the columns: a trial's place, its numbers, a run's point and outputs, its texts."""
    places, numbers, texts = _own_columns(experiments)
    inputs, outputs = _named_columns(experiments)
    return [*places, *numbers, *inputs.values(), *outputs.values(), *texts]


def tidy_parts(experiments: list[StoredExperiment]) -> Iterator[pd.DataFrame]:
    """Yield the table in pieces, so that a million trials need not be in memory at once."""
    inputs, outputs = _named_columns(experiments)
    for experiment in experiments:
        facts = experiment.problems
        for label, group in experiment.trials.items():
            dimensions = list(group.status.dims)
            longest = max(dimensions, key=lambda name: group.sizes[name])
            step = max(ROWS_AT_ONCE * group.sizes[longest] // group.status.size, 1)
            for start in range(0, group.sizes[longest], step):
                trials = group.isel({longest: slice(start, start + step)})
                flat = trials[_flat(group)].reset_coords(drop=not _coordinates(group))
                part = flat.to_dataframe(dimensions).reset_index()
                named = {inputs[name]: column for name, column in _inputs(trials, facts).items()}
                named |= {outputs[name]: column for name, column in _outputs(trials).items()}
                part = part.assign(experiment=experiment.name, method=label)
                yield pd.concat([part, pd.DataFrame(named, part.index)], axis=1)


def _own_columns(experiments: list[StoredExperiment]) -> tuple[list[str], ...]:
    """Return the columns that the results name: places, numbers and texts."""
    groups = [g for experiment in experiments for g in experiment.trials.values()]
    places = [*LEADING, *(str(name) for group in groups for name in group.status.dims)]
    places += [name for group in groups for name in _coordinates(group)]
    is_number = {name: g[name].dtype.kind in "fi" for g in groups for name in _flat(g)}
    numbers = [name for name in is_number if is_number[name]]
    return list(dict.fromkeys(places)), numbers, [n for n in is_number if not is_number[n]]


def _named_columns(experiments: list[StoredExperiment]) -> tuple[dict[str, str], ...]:
    """Return the column of each input of a run, and that of each output, by name."""
    inputs, outputs = dict[str, None](), dict[str, None]()
    for part in experiments:
        if not part.is_fit:
            inputs |= {name: None for f in part.problems.values() for name in f.inputs}
            outputs |= dict.fromkeys(_output_names(next(iter(part.trials.values()))))
    taken = [name for names in _own_columns(experiments) for name in names]
    columns = iter(free_names([*inputs, *outputs], taken))
    return tuple({name: next(columns) for name in names} for names in (inputs, outputs))


def _inputs(trials: xr.Dataset, facts: dict[str, ProblemFacts]) -> dict[str, Array]:
    """Return the runs' points by input name, with NaN on the problems that lack an input."""
    if "x_final" not in trials:
        return {}
    points = trials.x_final.values.reshape(trials.sizes["problem"], -1, trials.sizes["input"])
    columns = defaultdict[str, Array](lambda: np.full(points.shape[:2], np.nan))
    for row, problem in enumerate(trials.problem.values.tolist()):
        for position, name in enumerate(facts[problem].inputs):
            numbers = points[row, :, position]
            if choices := facts[problem].space.type_of[name].choices:
                columns[name] = columns[name].astype(object)
                numbers = np.array([np.nan, *choices], object)[
                    np.nan_to_num(numbers + 1).astype(int)
                ]
            columns[name][row] = numbers
    return {name: column.ravel() for name, column in columns.items()}


def _outputs(trials: xr.Dataset) -> dict[str, Array]:
    if not (names := _output_names(trials)):
        return {}
    return dict(zip(names, trials.outputs_final.values.reshape(-1, len(names)).T, strict=True))


def _output_names(group: xr.Dataset) -> list[str]:
    return group.output.values.tolist() if "outputs_final" in group else []


def _coordinates(group: xr.Dataset) -> list[str]:
    """Return the further coordinates of the problems, unless their labels say all of that."""
    names = [str(name) for name in group.problem.coords if name != "problem"]
    return names if set(names) - {"function", "suite"} else []


def _flat(group: xr.Dataset) -> list[str]:
    return [str(name) for name, each in group.items() if set(each.dims) <= set(group.status.dims)]
