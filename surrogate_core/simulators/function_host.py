"""The process in which a user's function runs. It answers each x with outputs, or a traceback."""

import inspect
import os
import pkgutil
import sys
import time
import traceback
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from surrogate_core.digests import file_digest, signature
from surrogate_core.simulators.signals import library_folders
from surrogate_core.simulators.simulator import UNNAMED

_CODE = (".py", ".pyc", ".nbi", ".nbc")  # the simulator's key has its source
_CLOCK_TICK_NS = 20_000_000


def takes_names(function: Callable[..., Any], inputs: Collection[str]) -> bool:
    """Whether it is `f(span, angle)` rather than `f(x)`."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return False
    return set(inputs) <= set(parameters) and list(inputs) != ["x"]


class DataFiles:
    """Those that this process has read, and that neither it nor its children have written."""

    def __init__(self, folder: str) -> None:
        self._folder, self._ignored = folder, library_folders(folder)
        self._since = time.time_ns() - _CLOCK_TICK_NS
        self._read: dict[str, str | None] = {}
        self._written: set[str] = set()
        sys.addaudithook(self._hear)

    def digests(self) -> dict[str, str]:
        for path in [path for path, known in self._read.items() if known is None]:
            found = signature(path)
            if found is None or found.changed_ns > self._since:
                self._written.add(path)
            self._read[path] = "" if path in self._written else file_digest(Path(path))
        return {
            path.removeprefix(f"{self._folder}/"): known
            for path, known in self._read.items()
            if known and path not in self._written
        }

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100 - links stay unresolved
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        elif not path.startswith(self._ignored) and not path.endswith(_CODE):
            self._read.setdefault(path, None)


def serve(connection: Connection, target: str) -> None:
    sys.path.append(folder := str(Path.cwd()))
    files = DataFiles(folder)
    while True:
        x, outputs, failure = connection.recv(), {}, ""
        try:
            function = pkgutil.resolve_name(target)
            value = function(**x) if takes_names(function, x) else function(np.array([*x.values()]))
            named = value if isinstance(value, Mapping) else {UNNAMED: value}
            outputs = {str(name): float(np.asarray(each).item()) for name, each in named.items()}
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:300]
            failure = f"{cause}\n\n{traceback.format_exc()}"
        connection.send((outputs, failure, files.digests()))


if __name__ == "__main__":
    os.set_inheritable(descriptor := int(sys.argv[1]), False)
    with suppress(EOFError, ConnectionError):
        serve(Connection(descriptor), sys.argv[2])
