"""What a simulator is, and what one call of it gives."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import NamedTuple

from surrogate_core.core.digests import digest, file_digest

UNNAMED = ""  # the name of an output that is only a number
FIRST_STREAM = "simulator"
_PYTHON = re.compile(r"(python|pypy)[\d.]*")


class CannotCall(BaseException):
    """Leaves the trial pending. Not an Exception, so that no solver can swallow it."""


class Outcome(NamedTuple):
    outputs: dict[str, float]
    error: str = ""
    limit: tuple[str, float] | None = None  # the one that the call passed, and its size


class LedgerState(NamedTuple):
    """What a simulator's ledger says about it when a run starts, as far as trials depend on it."""

    revision: str = ""  # changes whenever a recorded call stops counting
    stream: str = FIRST_STREAM  # names the random numbers of its designs, starts and folds
    order: tuple[str, ...] = ()  # of the inputs, as solvers first met them


def is_python(program: str) -> bool:
    return _PYTHON.fullmatch(PurePath(program).name) is not None


@dataclass(frozen=True)
class Simulator:
    """A Python function or a command. Only the fields up to `files` determine its values."""

    inputs: tuple[str, ...]
    takes_array: bool  # a function f(x), for which the order of the inputs matters
    function: str | None  # module:attribute
    command: tuple[str, ...]
    templates: dict[str, str]  # the name in the call's folder -> the template
    files: dict[str, str]  # its program, code, templates and `depends`, by name -> digest

    paths: dict[str, str]  # where each of `files` is
    linked: tuple[str, ...]  # files of the study's folder that each call's folder needs
    file_arguments: dict[str, tuple[str, str]]  # an argument -> its text before a file, and that
    label: str
    study_folder: str
    out: Path
    timeout: float
    cores: int | None
    memory: int | None
    max_parallel: int | None
    keep_all: bool  # the folders of calls that worked, too
    run: str  # identifies the run that makes the calls
    outputs: tuple[str, ...] = ()  # all that the study uses
    history: LedgerState = field(default_factory=LedgerState)

    @cached_property
    def key(self) -> str:
        """The name of its ledger's folder."""
        inputs = self.inputs if self.takes_array else sorted(self.inputs)
        command = self.command and (self.program, *self.command[1:])
        return digest("ledger 2", inputs, self.function, command, self.templates, self.files).hex()

    @property
    def identity(self) -> bytes:
        """A digest of all that determines the values that its trials get."""
        return digest(self.key, self.history)

    @property
    def program(self) -> str:
        return self.function or ("python" if is_python(self.command[0]) else self.command[0])

    @property
    def limits(self) -> dict[str, float]:
        return {"timeout": self.timeout, "memory": self.memory or float("inf")}

    def edited_files(self) -> list[str]:
        """Those of `files` that are no longer what they were when the study was read."""
        now = {name: file_digest(Path(self.paths[name])) for name in self.files}
        return [name for name, was in self.files.items() if now[name] != was]

    def portable(self, path: str) -> str:
        """The path as the ledger names it: from the study's folder, if it is inside."""
        return path.removeprefix(f"{self.study_folder}/")
