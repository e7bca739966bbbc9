"""The description of a simulator, and the result of one call of it."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest, file_digest
from surrogate_core.core.inputs import REAL, InputType, Value
from surrogate_core.system.environment import ONE_THREAD
from surrogate_core.system.launchers import outside_our_step
from surrogate_core.system.processes import ResourceLimits

UNNAMED = ""  # the name of an output that is only a number
FIRST_STREAM = "simulator"
Variables = dict[str, str]  # of the environment
_PYTHON = re.compile(r"(python|pypy)[\d.]*")


class CallResult(NamedTuple):
    """The outputs of one call by name, or else the reason why it failed."""

    outputs: dict[str, float]
    error: str = ""
    limit: tuple[str, float] | None = None  # the limit that the call passed, and its size


class LedgerState(NamedTuple):
    """The facts from a simulator's ledger that trials depend on, as of the start of a run."""

    revision: str = ""  # changes whenever a recorded call stops counting
    stream: str = FIRST_STREAM  # names the random numbers of its designs, starts and folds
    order: tuple[str, ...] = ()  # of the inputs, as solvers first met them


def is_python(program: str) -> bool:
    return _PYTHON.fullmatch(PurePath(program).name) is not None


@dataclass(frozen=True)
class Simulator:
    """A user's function or command. The fields up to `files`, and `params`, fix its values."""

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
    launcher: str | None  # such as mpirun, if its command or code has one
    ranks: int | None  # if it uses MPI and their number is known
    memory: int | None
    max_parallel: int | None
    keep: str  # what becomes of the folders of its calls: packed, all or failed
    run: str  # identifies the run that makes the calls
    outputs: tuple[str, ...] = ()  # all that the study uses
    types: dict[str, InputType] = field(default_factory=dict)  # of those that are not plain reals
    params: dict[str, Any] = field(default_factory=dict)  # settings that every call gets
    history: LedgerState = field(default_factory=LedgerState)

    @cached_property
    def key(self) -> str:
        """A digest of what determines the values, which names the folder of the ledger."""
        inputs = self.inputs if self.takes_array else sorted(self.inputs)
        command = self.command and (self.program, *self.command[1:])
        parts = inputs, self.function, command, self.templates, self.files
        return digest("ledger 2", *parts, *([self.params] if self.params else [])).hex()

    @property
    def identity(self) -> bytes:
        """A digest of everything that determines the values that trials get."""
        return digest(self.key, self.history)

    @property
    def ledger_folder(self) -> Path:
        return self.out / "ledger" / self.key

    @property
    def program(self) -> str:
        return self.function or ("python" if is_python(self.command[0]) else self.command[0])

    @property
    def limits(self) -> ResourceLimits:
        return ResourceLimits(self.timeout, self.memory)

    @property
    def threads(self) -> int | None:
        """The number of threads of each of its processes, or None to leave that to the program."""
        if self.ranks:
            return max((self.cores or 1) // self.ranks, 1)
        return 1 if self.launcher else self.cores

    @property
    def cores_used(self) -> int:
        """The number of cores that one call keeps busy, as far as the study tells."""
        return max(self.cores or 1, self.ranks or 1)

    def environment(self) -> Variables:
        """Return the variables for its process, in which `threads` replaces our own limit."""
        inherited = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
        threads = dict.fromkeys(ONE_THREAD if self.threads else (), str(self.threads))
        return outside_our_step(inherited) | threads

    def named(self, x: Array) -> dict[str, Value]:
        """Return a point as it is called and recorded. A category is its text, not its index."""
        pairs = zip(self.inputs, x.tolist(), strict=True)
        return {name: self.types.get(name, REAL).value(number) for name, number in pairs}

    def edited_files(self) -> list[str]:
        """Return the names in `files` whose content has changed since the study was read."""
        now = {name: file_digest(Path(self.paths[name])) for name in self.files}
        return [name for name, was in self.files.items() if now[name] != was]
