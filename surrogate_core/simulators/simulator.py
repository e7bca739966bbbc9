"""What a simulator is, and what one call of it gives."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from surrogate_core.digests import digest, file_digest

UNNAMED = ""  # the name of an output that is only a number


class CannotCall(BaseException):
    """Leaves the trial pending. Not an Exception, so that no solver can swallow it."""


class Outcome(NamedTuple):
    outputs: dict[str, float]
    error: str = ""
    limit: tuple[str, float] | None = None  # the one that the call passed, and its size


@dataclass(frozen=True)
class Simulator:
    """A Python function or a command. Only the fields up to `files` determine its values."""

    inputs: tuple[str, ...]
    function: str | None  # module:attribute
    command: tuple[str, ...]
    templates: dict[str, str]  # the name in the call's folder -> the template
    files: dict[str, str]  # its program, code, templates and `depends`, by name -> digest

    paths: dict[str, str]  # where each of `files` is
    linked: tuple[str, ...]  # those that are linked into the call's folder
    label: str
    study_folder: str
    out: Path
    timeout: float
    cores: int | None
    memory: int | None
    max_parallel: int | None
    keep_all: bool  # the folders of calls that worked, too
    loaded_at: float

    @cached_property
    def key(self) -> str:
        inputs = self.inputs if self.function else sorted(self.inputs)
        return digest(inputs, self.function, self.command, self.templates, self.files).hex()

    @property
    def program(self) -> str:
        return self.function or self.command[0]

    @property
    def limits(self) -> dict[str, float]:
        return {"timeout": self.timeout, "memory": self.memory or float("inf")}

    def require_unchanged(self) -> None:
        """A value must never be recorded for other files than those that made it."""
        for name, was in self.files.items():
            if file_digest(Path(self.paths[name])) != was:
                raise CannotCall(f"{name} is not what it was when the run started.")
