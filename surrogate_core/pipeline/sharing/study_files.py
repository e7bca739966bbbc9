"""Choosing the files that an archive holds beside the results: those that the study has read."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from surrogate_core.core.digests import ABSENT, digest, file_digest
from surrogate_core.core.errors import InputError
from surrogate_core.study.file import schema
from surrogate_core.study.file.problem_schema import TableEntry
from surrogate_core.study.file.reader import StudyFile
from surrogate_core.study.planning.plan import Plan
from surrogate_core.system.own_files import is_generated

_PRIVATE_NAME = re.compile(r"^\.|secret|credential|passw|token|api.?key|\.(lic|env|pem)$", re.I)
_PRIVATE_KEY = re.compile(rb"BEGIN [A-Z ]*PRIVATE KEY")
_KEY_WITHIN = 1_000_000  # bytes from the start of a file


class Choice(NamedTuple):
    """What the user says about files, each of which is a path or a folder."""

    include: Collection[Path] = ()
    exclude: Collection[Path] = ()


class StudyFiles:
    """The files of a study, sorted into those that are `packed` and those `left_out`, with why."""

    def __init__(self, plan: Plan, read: Iterable[str], choice: Choice) -> None:
        self.folder = folder = Path(plan.study.folder)
        names = set(_named(plan))
        # These are part of the trials' keys, but lie where another machine has its own.
        self.needed = sorted(name for name, path in names if not self._is_portable(name, path))
        named = {_absolute(Path(path)) for name, path in names if self._is_portable(name, path)}
        named |= {file for each in choice.include for file in _files_in(each)}
        # Only a file that is itself named is packed whatever it looks like.
        included = {file for each in choice.include if each.is_file() for file in _files_in(each)}
        excluded = {file for each in choice.exclude for file in _files_in(each)}
        found = {_absolute(folder / name) for name in read} | named
        found -= {_absolute(Path(path)) for name, path in names if name in self.needed}

        self.packed, self.left_out = {folder / plan.study.path.name}, dict[Path, str]()
        for path in sorted(each for each in found - self.packed if each.is_file()):
            if path in excluded:
                self.left_out[path] = "is excluded"
            elif path in included:
                self.packed.add(path)
            elif path not in named and not path.is_relative_to(folder):
                self.left_out[path] = "lies outside the study's folder"
            elif self._looks_private(path):
                self.left_out[path] = "looks private"
            else:
                self.packed.add(path)
        self.root = Path(os.path.commonpath([path.parent for path in self.packed]))

    def renamed(self, files: dict[str, str]) -> dict[str, str]:
        """Return the digests of some data files, as they must read in the archive.

        A result must count there exactly if it does here, also where its file stays behind.
        """
        return dict(map(self._renamed, files, files.values()))

    def _renamed(self, name: str, was: str) -> tuple[str, str]:
        if (path := _absolute(self.folder / name)) in self.packed:
            return os.path.relpath(path, self.folder), was
        if was == ABSENT and not path.exists() and path.is_relative_to(self.folder):
            return name, was
        is_unchanged = file_digest(path) == was
        return f"left-out-{digest(name).hex()[:8]}/{path.name}", ABSENT if is_unchanged else "other"

    def _is_portable(self, name: str, path: str) -> bool:
        return not Path(name).is_absolute() and _absolute(self.folder / name) == _absolute(
            Path(path)
        )

    def _looks_private(self, path: Path) -> bool:
        parts = [part for part in Path(os.path.relpath(path, self.folder)).parts if part != ".."]
        if any(map(_PRIVATE_NAME.search, [*parts, path.resolve().name])):
            return True
        with path.open("rb") as stream:
            return _PRIVATE_KEY.search(stream.read(_KEY_WITHIN)) is not None


def is_output(path: Path) -> bool:
    """Return whether a run of some study has made this file, or a folder that it lies in."""
    return any(map(is_generated, (path, *path.parents)))


def _named(plan: Plan) -> Iterator[tuple[str, str]]:
    """Yield the name and the path of each file that the study names, or that its code imports."""
    for simulator in plan.study.simulators:
        yield from ((name, simulator.paths[name]) for name in simulator.files)
    for problem in (p for each in plan.study.experiments for p in each.problems.values()):
        yield from problem.source.modules.items()
    for code in (block.origin.code for block in plan.work):
        yield from ((name, code.paths[name]) for name in code.data)
        yield from code.modules.items()
    for experiment in schema.parse(StudyFile(plan.study.path)).experiments.values():
        for name in (e.table for e in experiment.problems.values() if isinstance(e, TableEntry)):
            if Path(name).is_absolute():
                raise InputError(
                    f"{plan.study.path} names the table {name} by a path that no other machine "
                    "has. Give it from the study's folder, which runs nothing again."
                )
            yield name, str(Path(plan.study.folder, name))


def _files_in(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    path = path.absolute().parent.resolve() / path.name
    files = (each for each in path.rglob("*") if not is_output(each)) if path.is_dir() else [path]
    return list(map(_absolute, files))


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link is packed under its own name
