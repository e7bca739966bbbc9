"""In a runner: hearing which files a task opens, through Python's audit events."""

import ast
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from surrogate_core.digests import signature, syntax_tree
from surrogate_core.execution.messages import Act, Event
from surrogate_core.simulators.signals import NEEDS, UNHEARD, library_folders

# Formats whose usual libraries open files in native code, where Python does not hear of it.
_NATIVE = re.compile(
    r".+\.(h5|hdf5?|nc4?|cdf|mat|parquet|feather|arrow|onnx|pth?|safetensors|ubj|cgns|vt[kiprsu])",
    re.IGNORECASE,
)
_NUMBA_CACHE = (".nbi", ".nbc")
_SPAWNING = {"os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen"}
_HEARD = _SPAWNING | {"open", "os.rename", "os.remove", "ctypes.dlopen", NEEDS, UNHEARD}
_CLOCK_TICK_NS = 20_000_000  # a file's times lag the clock by up to this


class Listener:
    def __init__(self, study_folder: str, report: Callable[[Event], None]) -> None:
        self._report, self._process = report, os.getpid()
        self._study_folder = study_folder
        self._ignored, self._unheard = library_folders(study_folder), 0
        self._seen: set[tuple[Act, str]] | None = None
        self.read_source = False
        sys.addaudithook(self._hear)

    def start(self) -> None:
        self._seen, self._since = set(), time.time_ns() - _CLOCK_TICK_NS

    def stop(self) -> None:
        self._seen = None

    def name_native_files(self, texts: Iterable[str]) -> None:
        for text in filter(_NATIVE.fullmatch, texts):
            self._note(Act.mention, os.path.join(self._study_folder, text))  # noqa: PTH118

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _HEARD or self._seen is None or os.getpid() != self._process:
            return
        if event == UNHEARD:
            self._unheard += arguments[0]
        elif event == NEEDS:
            self._tell(Event(Act.need, os.path.normpath(Path(self._study_folder, arguments[0]))))
        elif event == "open":
            changes = arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL)
            self._note(Act.write if changes else Act.read, arguments[0])
        elif event == "os.rename":
            self._note(Act.write, arguments[1])
        elif event == "os.remove":
            self._note(Act.write, arguments[0])
        elif event == "ctypes.dlopen":
            self._note(Act.mention, arguments[0])
        else:
            self._tell(Event(Act.spawn))
            if event == "subprocess.Popen":  # a program, or a script, of the user's own
                for word in arguments[1][:2]:
                    self._note(Act.mention, word)

    def _note(self, act: Act, file: Any) -> None:
        if self._unheard or not isinstance(file, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100 - links stay unresolved
        if path.startswith(self._ignored) or path.endswith(_NUMBA_CACHE):
            return
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        self.read_source |= path.endswith(".py")
        found = signature(path)
        self._tell(Event(act, path, found, found is not None and found.changed_ns > self._since))

    def _tell(self, event: Event) -> None:
        if (seen := self._seen) is not None and event[:2] not in seen:
            seen.add(event[:2])
            self._report(event)


def texts_in(value: Any) -> Iterator[str]:
    """Every string in a task's settings."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def texts_in_source(path: Path) -> Iterator[str]:
    """Every string in a module, both as it is and as a file beside the module."""
    tree = syntax_tree(path.read_bytes()) if path.suffix == ".py" else None
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from (node.value, str(path.parent / node.value))
