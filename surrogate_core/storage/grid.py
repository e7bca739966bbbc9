"""Laying a block's records out on the dimensions of the results."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from surrogate_core.storage.journal import Journal
from surrogate_core.storage.record import Status
from surrogate_core.storage.variables import dimension_names
from surrogate_core.study.block import KEY_BYTES, Block
from surrogate_core.study.study import Experiment, Method
from surrogate_core.trials.task import Result

Coordinates = Mapping[str, Any]


def case_coordinates(experiment: Experiment) -> dict[str, Any]:
    return {"problem": np.array(list(experiment.problems)), "seed": np.array(experiment.seeds)}


def sweep_coordinates(method: Method) -> dict[str, Any]:
    names = dimension_names(list(method.sweep))
    return dict(zip(names, map(_coordinate, method.sweep.values()), strict=True))


def _coordinate(values: Sequence[Any]) -> Any:
    """Numbers or booleans as they are; anything else, or a mixture, as text."""
    kinds = set(map(type, values))
    if kinds <= {int, float} or kinds == {bool}:
        array = np.array(values)
        return array.astype(float) if array.dtype == object else array
    return np.array([str(value) for value in values])


def gather(
    block: Block,
    journal: Journal,
    coordinates: Coordinates,
    variables: Mapping[str, Coordinates],
    prepare: Callable[[int, Result], Result] = lambda _, result: result,
) -> xr.Dataset:
    """The block's outcomes on `coordinates`, whose product is in the order of its keys.

    `variables` maps each numeric result to its own further coordinates. A result that is missing
    or shorter than these is filled with NaN. `prepare` can derive results, given a task's index.
    """
    shape = tuple(map(len, coordinates.values()))
    count = math.prod(shape)
    columns = {
        name: np.full((count, *map(len, further.values())), np.nan)
        for name, further in variables.items()
    }
    columns |= {
        "seconds": np.full(count, np.nan),
        "status": np.full(count, "pending"),
        "message": np.full(count, "", dtype=object),
        "warnings": np.full(count, "", dtype=object),
        "trial": np.array([key.hex() for key in block.keys], dtype=f"U{2 * KEY_BYTES}"),
    }
    for index, record in journal.records(block.keys):
        result = record.result()
        columns["status"][index], columns["seconds"][index] = record.status.name, record.seconds
        for name in ("message", "warnings"):
            columns[name][index] = result.get(name, "")
        if record.status is Status.ok:
            result = prepare(index, result)
            for name in variables:
                filled: Any = (index, *map(slice, np.shape(result[name])))
                columns[name][filled] = result[name]

    further = {name: values for each in variables.values() for name, values in each.items()}
    return xr.Dataset(
        {
            name: (
                (*coordinates, *variables.get(name, ())),
                column.reshape(shape + column.shape[1:]),
            )
            for name, column in columns.items()
        },
        coords={**coordinates, **further},
    )
