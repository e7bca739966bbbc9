"""The path of a run: the points that it has asked for, in their order.

On a processor that rounds differently, a solver asks for other points, which the ledger lacks. The
path says which calls were the run's own, so that it can be handed those instead.

`paths/<name>/<budget>.log` in the ledger's folder has a line with the rounding under which the
solver would choose these points, and then a line for each point: its number and its coordinates.
"""

import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.evaluation import PathLeft, PathName
from surrogate_core.core.file_attributes import names_in, refresh
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.system.atomic import write_atomically
from surrogate_core.system.file_tracking import untracked
from surrogate_core.system.processor import processor_name

MIXED = "mixed"  # the rounding of a path that a run has taken over, which no solver would repeat


class _Logged(NamedTuple):
    rounding: str
    points: list[Array]


class PathLog:
    """Checks a run's points against those that it asked for before, and logs the ones beyond."""

    def __init__(self, simulator: Simulator, name: PathName) -> None:
        folder = simulator.ledger_folder / "paths" / name.run
        self._file, self._rounding = folder / f"{name.budget}.log", _own_rounding()
        with untracked():
            files = (folder / each for each in sorted(names_in(folder)) if each.endswith(".log"))
            logs = {file: _read(file) for file in files}
        # Under another budget and our own rounding, a solver that leaves the path means to.
        paths = [
            log.points[: name.budget]
            for file, log in logs.items()
            if file == self._file or log.rounding != self._rounding
        ]
        self._points: list[Array] = max(paths, key=len, default=[])
        self._asked, self._is_written = 0, False

    def take_over(self) -> list[Array]:
        """Return the logged points, for a run that is to ask for them in place of its solver."""
        self._rounding = MIXED
        return list(self._points)

    def follow(self, x: Array) -> None:
        """Note the run's next point before it is called. Raise PathLeft if another was logged."""
        self._asked += 1
        if self._asked <= len(self._points):
            if not np.array_equal(x, self._points[self._asked - 1], equal_nan=True):
                raise PathLeft
            return
        with untracked():
            if not self._is_written:  # anew, since the file may end in half a line
                lines = [
                    f"{self._rounding}\n".encode(),
                    *map(_line, range(self._asked), self._points),
                ]
                write_atomically(self._file, b"".join(lines))
                self._is_written = True
            with self._file.open("ab") as stream:
                stream.write(_line(self._asked - 1, x))


def _line(number: int, x: Array) -> bytes:
    return f"{json.dumps([number, *x.tolist()])}\n".encode()


def _read(file: Path) -> _Logged:
    """Return a file's path as far as it has no gap. A replay may have written some lines twice."""
    refresh(file)
    rounding, *lines = file.read_bytes().split(b"\n")
    points: list[Array] = []
    for line in lines:
        with suppress(ValueError, TypeError):
            number, *x = json.loads(line)
            points += [np.array(x, float)] if number == len(points) else []
    return _Logged(rounding.decode(errors="replace"), points)


@cache
def _own_rounding() -> str:
    """Return a digest of the kernels in use: NumPy's by their results, and numba's by name."""
    matrix = np.random.default_rng(0).random((40, 40))
    results = matrix @ matrix, np.linalg.inv(matrix), np.exp(matrix), np.log(matrix)
    names = processor_name(), os.environ.get("NUMBA_CPU_NAME")
    return digest(names, *(each.tobytes() for each in results)).hex()
