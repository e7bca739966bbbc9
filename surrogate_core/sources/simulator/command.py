"""Calling an external command, each time in a new folder, and reading what it prints."""

import os
import re
from collections.abc import Container, Mapping
from pathlib import Path

from surrogate_core.core.digests import signature
from surrogate_core.core.errors import CannotCall
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.inputs import Value
from surrogate_core.sources.simulator.file_use import DataFiles
from surrogate_core.sources.simulator.simulator import UNNAMED, CallResult, Simulator, Variables
from surrogate_core.sources.simulator.workspace import Workspace
from surrogate_core.sources.table.numbers import plain_number
from surrogate_core.system.file_tracking import Access, FileEvent
from surrogate_core.system.processes import ChildProcess, ProcessFailure, Supervisor

TAIL_BYTES = 100_000
_FIELD = re.compile(rb"\{([^{}]+)\}")
# Python's formats, as far as decks need them. One needs a type, a precision or an alignment, so
# that a deck's own {name:1} is left alone.
_FORMAT = re.compile(r"[<>^]?[-+ ]?0?\d{0,2}(\.\d{1,2}|(\.\d{1,2})?[deEfFgGs])|[<>^]\d{1,2}")
# `drag=0.1 lift=2`, with commas or semicolons if need be, with colons, or as a flat JSON object.
_PAIR = re.compile(r"""[\s,;]*["']?([^\s=:,;"']+)["']?\s*[=:]\s*([^\s,;]+)[\s,;]*""")
_FROM_LAUNCHER = re.compile(r"(?m)^((srun|slurmstepd)\S*:.*|-+)$")  # after the program's own words
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


def fill(text: bytes, values: Mapping[str, Value]) -> bytes:
    """Return the text with each `{name}` or `{name:format}` replaced. Other braces stay."""

    def filled(found: re.Match[bytes]) -> bytes:
        name, style = _split(found[1].decode(errors="replace"), values)
        return format(values[name], style).encode() if name in values else found[0]

    return _FIELD.sub(filled, text)


def filled_word(word: str, values: Mapping[str, Value]) -> str:
    """Return one word of a command with these values in its fields."""
    return os.fsdecode(fill(os.fsencode(word), values))


def fields(text: bytes, inputs: Container[str]) -> set[tuple[str, str]]:
    """Return the names that stand in braces in the text, each with its format."""
    return {_split(each.decode(errors="replace"), inputs) for each in _FIELD.findall(text)}


def _split(field: str, inputs: Container[str]) -> tuple[str, str]:
    name, _, style = field.rpartition(":")
    is_formatted = field not in inputs and name in inputs and _FORMAT.fullmatch(style)
    return (name, style) if is_formatted else (field, "")


class Command:
    """Makes a command's calls, one at a time.

    The files that a call is given are a worker's copies, made once and again only after a call has
    changed one. So a large mesh is not copied for every call, and its original cannot be harmed.
    """

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self.data = DataFiles(simulator, None)

    def call(
        self,
        x: dict[str, Value],
        folder: Path,
        progress: Progress,
        variables: Variables | None = None,
    ) -> CallResult:
        simulator = self._simulator
        values = {"cores": simulator.cores or simulator.cores_used, **x}
        values |= simulator.params
        if self.data.workspace is None and (simulator.linked or simulator.file_arguments):
            self.data = DataFiles(simulator, Workspace(simulator, progress))
        folder.mkdir(parents=True)
        given = {name: self._provide(name) for name in simulator.linked}
        self._fill_folder(folder, given, values)
        arguments, choices = [], {name: each for name, each in x.items() if isinstance(each, str)}
        for written in simulator.command:
            word = filled_word(written, simulator.params | choices)  # either may name a file
            if word in simulator.file_arguments:
                start, name = simulator.file_arguments[word]
                given[name] = self._provide(name)
                arguments.append(f"{start}{given[name]}")
            elif word in simulator.paths and word not in simulator.templates:
                arguments.append(simulator.paths[word])
            else:
                arguments.append(filled_word(written, values))
        try:
            return _run(
                simulator, arguments, variables or simulator.environment(), folder, progress
            )
        finally:
            self.data.end_call()
            self._keep_changed_files(folder, given)

    def end(self) -> None:
        if self.data.workspace:
            self.data.workspace.close()
        self.data = DataFiles(self._simulator, None)

    def _provide(self, name: str) -> Path:
        """Return the path at which a call gets one of the user's files, and track that file."""
        simulator, workspace = self._simulator, self.data.workspace
        path = Path(os.path.normpath(Path(simulator.study_folder, name)))
        # An option's file elsewhere may be a log. It counts as an input only if calls leave it be.
        is_input = name in simulator.files or path.is_relative_to(simulator.study_folder)
        if workspace and is_input and workspace.mirrored(path).exists():
            path = workspace.mirrored(path)
            if name not in simulator.linked:
                workspace.make_private(path)
        self.data.note(
            FileEvent(Access.read if is_input else Access.mention, str(path), signature(path))
        )
        return path

    def _fill_folder(
        self, folder: Path, given: dict[str, Path], values: Mapping[str, Value]
    ) -> None:
        """Put the filled templates, and links to the given files, in a call's folder."""
        simulator = self._simulator
        for name in (*simulator.templates, *given):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name, template in simulator.templates.items():
            source = Path(simulator.paths[template])
            (folder / name).write_bytes(fill(source.read_bytes(), values))
            (folder / name).chmod(source.stat().st_mode | 0o200)
        for name, path in given.items():
            (folder / name).symlink_to(path)

    def _keep_changed_files(self, folder: Path, given: dict[str, Path]) -> None:
        """Move the copies that a call changed to its folder, and link the others' originals."""
        for name, path in given.items():
            if (workspace := self.data.workspace) and workspace.holds(path):
                link = folder / (name if name in self._simulator.linked else path.name)
                if is_ours := link.is_symlink() and link.readlink() == path:
                    link.unlink()
                kept = link.with_name(f"{link.name}.changed") if os.path.lexists(link) else link
                if not workspace.take_if_changed(path, kept) and is_ours:
                    link.symlink_to(workspace.original(path))


def _run(
    simulator: Simulator,
    arguments: list[str],
    variables: Variables,
    folder: Path,
    progress: Progress,
) -> CallResult:
    """Run the command and read its outputs. Raise ProcessFailure if something else ended it."""
    printed, errors = folder / "stdout.txt", folder / "stderr.txt"
    with printed.open("wb") as stdout, errors.open("wb") as stderr:
        try:
            child = ChildProcess(arguments, env=variables, cwd=folder, stdout=stdout, stderr=stderr)
        except OSError as error:
            hint = " A script needs a #! line that names its interpreter, and Unix line ends."
            raise CannotCall(f"{arguments[0]} cannot be started: {error.strerror}.{hint}") from None
    try:
        Supervisor(simulator.limits, progress).wait(child.has_ended_within, child.tree)
    finally:
        child.end(progress)
    if code := child.process.returncode:
        if (failure := ProcessFailure.of_exit(code)).kind == "killed":
            raise failure
        said = _last_line(errors, _FROM_LAUNCHER) or _last_line(errors) or _last_line(printed)
        return CallResult({}, f"It {failure}." + (said and f" Its last words: {said[:300]}"))
    line = _last_line(printed)
    if outputs := read_outputs(line):
        return CallResult(outputs)
    what = f"Its last line, {line[:200]!r}, is neither a number nor name=value pairs."
    return CallResult({}, what if line else "It printed nothing.")


def _last_line(path: Path, ignored: re.Pattern[str] | None = None) -> str:
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - TAIL_BYTES, 0))
        text = stream.read().decode(errors="replace")
    lines = _COLOUR.sub("", ignored.sub("", text) if ignored else text).strip().splitlines()
    return lines[-1].strip() if lines else ""


def read_outputs(line: str) -> dict[str, float]:
    """Return the outputs on a line by name, or none unless all of the line is understood."""
    if (number := plain_number(line)) is not None:
        return {UNNAMED: number}
    line, outputs = line.removeprefix("{").removesuffix("}"), {}
    position = 0
    while position < len(line):
        pair = _PAIR.match(line, position)
        if pair is None or pair[1] in outputs:
            return {}
        if (number := plain_number("nan" if pair[2] == "null" else pair[2])) is None:
            return {}
        outputs[pair[1]], position = number, pair.end()
    return outputs
