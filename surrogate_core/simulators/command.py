"""One call of an external command, in a folder of its own."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from surrogate_core.simulators.printed import read_outputs
from surrogate_core.simulators.simulator import CannotCall, Outcome, Simulator
from surrogate_core.simulators.supervision import Child

TAIL_BYTES = 100_000
_FIELD = re.compile(rb"\{([^{}]+)\}")


def fill(text: bytes, values: Mapping[str, object]) -> bytes:
    """Replace each `{name}`. Other braces stay: many input formats have their own."""
    known = {name.encode(): repr(value).encode() for name, value in values.items()}
    return _FIELD.sub(lambda found: known.get(found[1], found[0]), text)


def fields(text: bytes) -> set[str]:
    return {name.decode(errors="replace") for name in _FIELD.findall(text)}


def run_command(
    simulator: Simulator, x: dict[str, float], folder: Path, progress: Callable[[], None]
) -> Outcome:
    values = {"cores": simulator.cores or 1} | x
    _furnish(folder, simulator, values)
    arguments = [
        simulator.paths[word]
        if word in simulator.paths and word not in simulator.templates
        else os.fsdecode(fill(os.fsencode(word), values))
        for word in simulator.command
    ]
    printed, complaints = folder / "stdout.txt", folder / "stderr.txt"
    with printed.open("wb") as stdout, complaints.open("wb") as stderr:
        try:
            child = Child(simulator, arguments, cwd=folder, stdout=stdout, stderr=stderr)
        except OSError as error:
            hint = " A script needs a #! line that names its interpreter, and Unix line ends."
            raise CannotCall(f"{arguments[0]} cannot be started: {error.strerror}.{hint}") from None
    try:
        if stopped := child.watch(child.has_ended_within, progress):
            return stopped
    finally:
        child.end()
    if child.process.returncode:
        said = _last_line(complaints) or _last_line(printed)
        return Outcome(
            {}, child.failure().error + (f" Its last words: {said[:300]}" if said else "")
        )
    line = _last_line(printed)
    if outputs := read_outputs(line):
        return Outcome(outputs)
    what = f"Its last line, {line[:200]!r}, is neither a number nor name=value pairs."
    return Outcome({}, what if line else "It printed nothing.")


def _furnish(folder: Path, simulator: Simulator, values: Mapping[str, object]) -> None:
    for name in (*simulator.templates, *simulator.linked):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, template in simulator.templates.items():
        source = Path(simulator.paths[template])
        (folder / name).write_bytes(fill(source.read_bytes(), values))
        (folder / name).chmod(source.stat().st_mode | 0o200)
    for name in simulator.linked:
        (folder / name).symlink_to(simulator.paths[name])


def _last_line(path: Path) -> str:
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - TAIL_BYTES, 0))
        lines = stream.read().decode(errors="replace").strip().splitlines()
    return lines[-1].strip() if lines else ""
