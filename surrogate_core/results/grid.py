"""Laying a block's records out on the dimensions of the results."""

import math
from binascii import hexlify
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import KEY_BYTES
from surrogate_core.journal.journal import Journal, Rows
from surrogate_core.journal.record import Status
from surrogate_core.results.variables import dimension_names
from surrogate_core.results.zarr_files import chunk_shape
from surrogate_core.study.planning.block import Block
from surrogate_core.study.study import ConfiguredMethod, Experiment
from surrogate_core.trials.task import Result

NUMBERS_IN_A_CHUNK = 2_000_000
TEXTS_IN_A_CHUNK = 10_000  # a traceback takes a few kilobytes
WIDEST_IN_MEMORY = 8  # numbers for each trial; wider variables are read as they are written
MOST_IN_MEMORY = 50_000  # numbers in all, of a wider variable that is read at once all the same

Coordinates = Mapping[str, Any]


class Variable(NamedTuple):
    """A numeric result. One that is shorter than its further coordinates is filled with NaN."""

    further: Coordinates = MappingProxyType({})
    derive: Callable[[int, Result], Any] | None = None  # given a task's index and its result

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.further.values()))


def optional(name: str, **further: Any) -> Variable:
    """Return a variable that some records lack. It is NaN there."""
    absent = np.empty(0) if further else np.nan
    return Variable(further, lambda _, result: result.get(name, absent))


def case_coordinates(experiment: Experiment) -> dict[str, Any]:
    return {"problem": np.array(list(experiment.problems)), "seed": np.array(experiment.seeds)}


def sweep_coordinates(method: ConfiguredMethod) -> dict[str, Any]:
    names = dimension_names(list(method.sweep))
    return dict(zip(names, map(_coordinate, method.sweep.values()), strict=True))


def problem_coordinates(experiment: Experiment) -> dict[str, Any]:
    """Return the further coordinates along `problem`. A missing number is NaN, and a text ""."""
    rows = [each.coordinates for each in experiment.problems.values()]
    names = list(dict.fromkeys(name for row in rows for name in row))
    swept = (n for method in experiment.methods.values() for n in sweep_coordinates(method))
    coordinates = {}
    for name, stored in zip(names, dimension_names(names, swept), strict=True):
        are_numbers = all(type(row.get(name, 0)) in (int, float) for row in rows)
        values = [row.get(name, math.nan if are_numbers else "") for row in rows]
        coordinates[stored] = ("problem", _coordinate(values))
    return coordinates


def _coordinate(values: Sequence[Any]) -> Any:
    """Return numbers or booleans as they are, and anything else, or a mixture, as text."""
    kinds = set(map(type, values))
    if kinds <= {int, float} or kinds == {bool}:
        array = np.array(list(values))
        return array.astype(float) if array.dtype == object else array
    return np.array([str(value) for value in values])


def gather(
    block: Block, journal: Journal, coordinates: Coordinates, variables: Mapping[str, Variable]
) -> xr.Dataset:
    """Return the block's records on `coordinates`, whose product is in the order of its keys."""
    shape, rows = tuple(map(len, coordinates.values())), journal.find(block.keys)
    widest = max(WIDEST_IN_MEMORY, MOST_IN_MEMORY / max(len(rows), 1))
    narrow = {name: each for name, each in variables.items() if math.prod(each.shape) <= widest}
    columns = _read(journal, rows, range(len(rows)), narrow) | {
        "seconds": rows["seconds"].copy(),
        "status": np.array([status.name for status in Status])[rows["status"]],
        "trial": np.frombuffer(hexlify(block.keys.tobytes()), f"S{2 * KEY_BYTES}").astype(str),
    }
    arrays = {name: column.reshape(shape + column.shape[1:]) for name, column in columns.items()}
    arrays |= {
        name: _Unread(journal, rows.reshape(shape), name, variables[name]).in_chunks()
        for name in variables.keys() - narrow.keys()
    }

    further = {name: values for each in variables.values() for name, values in each.further.items()}
    group = xr.Dataset(
        {
            name: ((*coordinates, *variables.get(name, Variable()).further), array)
            for name, array in arrays.items()
        },
        coords={**coordinates, **further},
    )
    for name in ("message", "warnings"):
        group[name].encoding["chunks"] = chunk_shape(shape, TEXTS_IN_A_CHUNK)
    return group


def _read(
    journal: Journal, rows: Rows, indices: Any, variables: Mapping[str, Variable]
) -> dict[str, Any]:
    """Return `variables`, messages and warnings, for the tasks with these rows and indices."""
    columns: dict[str, Any] = {
        name: np.full((len(rows), *each.shape), np.nan) for name, each in variables.items()
    }
    texts = {name: np.full(len(rows), "", dtype=object) for name in ("message", "warnings")}
    distinct: dict[str, str] = {}  # so that a million failures hold one traceback
    for position, record in journal.records(rows):
        result = record.result()
        for name, column in texts.items():
            if text := result.get(name):
                column[position] = distinct.setdefault(text, text)
        if record.status is Status.ok:
            for name, (further, derive) in variables.items():
                value = derive(indices[position], result) if derive else result[name]
                filled = (position, *map(slice, value.shape)) if further else position
                columns[name][filled] = value
    return columns | texts


class _Unread:
    """An array that is read from the journal when it is sliced."""

    def __init__(self, journal: Journal, rows: Rows, name: str, variable: Variable) -> None:
        self._journal, self._rows, self._name, self._variable = journal, rows, name, variable
        self.shape = rows.shape + variable.shape
        self.ndim, self.dtype = len(self.shape), np.dtype(float)

    def __getitem__(self, slices: tuple[slice, ...]) -> Array:
        trials, further = slices[: self._rows.ndim], slices[self._rows.ndim :]
        spans = [range(length)[part] for length, part in zip(self._rows.shape, trials, strict=True)]
        indices = np.ravel_multi_index(np.ix_(*spans), self._rows.shape).ravel()
        rows = self._rows[trials]
        values = _read(self._journal, rows.ravel(), indices, {self._name: self._variable})
        return values[self._name].reshape(rows.shape + self._variable.shape)[(..., *further)]

    def in_chunks(self) -> Any:
        import dask.array  # slow to import, and a small study does not need it

        trials = NUMBERS_IN_A_CHUNK // math.prod(self._variable.shape)
        chunk = chunk_shape(self._rows.shape, trials) + self._variable.shape
        return dask.array.from_array(self, chunk, name=False, meta=np.empty(0))
