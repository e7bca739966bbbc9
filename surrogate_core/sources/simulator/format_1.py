"""Reading a ledger of format 1, whose calls the first run copies into the current format.

Its folder was named by another key, which counted the Python interpreter and the order of a
function's inputs, and did not count a `#!` line or most of a script's modules. Its lines have no
checksum, and each lists all the data files that its process had read.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from surrogate_core.core.digests import digest, file_digest, source_digest
from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.simulator import Simulator, is_python
from surrogate_core.system.append_only import unread_parts
from surrogate_core.system.atomic import read_json
from surrogate_core.system.own_files import is_generated


def copy_name(folder: Path) -> str:
    """Return the name that the folder's calls get in the ledger that takes them over."""
    return f"from-{folder.name}"


def is_copied(folder: Path) -> bool:
    return any(folder.parent.glob(f"*/{copy_name(folder)}.*"))


def holds_calls_of(simulator: Simulator, folder: Path, about: dict[str, Any] | None) -> bool:
    """Return whether the folder's calls counted for `simulator` under format 1.

    `about` is its simulator.json, or None if that is damaged.
    """
    if simulator.params:
        return False
    if (first := next(_lines(folder), None)) is None or set(first.x) != set(simulator.inputs):
        return False
    order = tuple(first.x) if simulator.function else sorted(first.x)
    if simulator.takes_array and order != simulator.inputs:
        return False
    command = simulator.command
    if about:
        files, program = about["files"], about["program"]
        if command and is_python(command[0]) and is_python(program):
            command = (program, *command[1:])
        recorded = (name for name in files if not (command and is_python(name)))
        if any(_has_changed(simulator, name, files[name]) for name in recorded):
            return False
        named = (*simulator.linked, *simulator.file_arguments)
        if any(name in simulator.files and name not in files for name in named):
            return False
    else:
        names = {*simulator.files, *command[:1]} & simulator.paths.keys()
        files = {name: _digest(Path(simulator.paths[name])) for name in names}
    key = digest(order, simulator.function, command, simulator.templates, files)
    return key.hex() == folder.name


def read_calls(folder: Path) -> list[Call]:
    """Return the calls in the current format, less the failures that were to be retried."""
    retry_before = (read_json(folder / "retry.json") or {}).get("before", 0)
    calls, before = [], dict[str, str]()
    for call in _lines(folder):
        if not call.error or call.ended > retry_before:
            known = before if before.items() <= call.files.items() else {}
            new = {name: was for name, was in call.files.items() if name not in known}
            calls.append(call._replace(files=new, files_read=len(call.files)))
            before = call.files
    return calls


def _lines(folder: Path) -> Iterator[Call]:
    for _, stream in unread_parts(folder, ".jsonl", {}):
        for line in stream:
            with suppress(ValueError, TypeError):  # cut short by a kill, or of a later format
                yield Call(**json.loads(line))


def _has_changed(simulator: Simulator, name: str, was: str) -> bool:
    path = Path(simulator.paths.get(name) or Path(simulator.study_folder, name))
    if name not in simulator.paths and any(map(is_generated, (path, *path.parents))):
        return False
    return _digest(path) != was


def _digest(path: Path) -> str:
    is_source = path.suffix == ".py" and path.is_file()
    return source_digest(path.read_bytes()) if is_source else file_digest(path)
