"""A simulator's earlier versions: what has changed since them, and keeping their calls.

A version is a ledger's folder together with the digests of its data files. The folder's
`simulator.json` says whose it is, and under `uses` which data its latest runs found. It only
serves to explain changes and to find the calls for `--keep-calls`, and each run writes it again.
"""

import math
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from surrogate_core.core.errors import InputError
from surrogate_core.sources.simulator import format_1
from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.simulator.simulator import Simulator, is_python
from surrogate_core.system.atomic import read_json, write_json
from surrogate_core.system.clocks import time_after
from surrogate_core.system.file_tracking import CHANGED

FORMAT = 2
_ABOUT = "simulator.json"


class EarlierVersion(NamedTuple):
    """A version of a simulator from before an edit, whose calls `--keep-calls` can take over."""

    ledger: Ledger  # in which its calls are valid
    changes: list[str]  # the files that differ from the current version's
    is_latest: bool  # no run has used the current version since


def open_ledger(simulator: Simulator) -> Ledger:
    """Return the simulator's ledger, with the calls of format 1 that no run has copied yet."""
    folders = dict(_folders(simulator))
    ledger = Ledger(simulator)
    for folder, about in folders.items():
        if _may_be_format_1(folder, about) and format_1.holds_calls_of(simulator, folder, about):
            ledger.inherit(format_1.copy_name(folder), format_1.read_calls(folder))
    return ledger


def unidentified(ledgers: Collection[Ledger]) -> Iterator[Path]:
    """Yield each damaged simulator.json of a ledger that is neither one of these nor copied."""
    if not ledgers:
        return
    for folder, about in _folders(next(iter(ledgers)).simulator):  # all share one output folder
        if about or not (folder / _ABOUT).exists() or format_1.is_copied(folder):
            continue
        if not any(
            folder == each.folder or format_1.holds_calls_of(each.simulator, folder, None)
            for each in ledgers
        ):
            yield folder / _ABOUT


def note_use(ledger: Ledger) -> None:
    """Record that a run is about to use this version."""
    uses = (read_json(ledger.folder / _ABOUT) or {}).get("uses", [])
    others = [use for use in uses if _differences(use["data"], ledger.data)]
    described = ((folder, about) for folder, about in _folders(ledger.simulator) if about)
    now = time_after(use["at"] for each in described for use in _uses(*each))
    describe(ledger.simulator, ledger.folder, [*others[-1:], {"at": now, "data": ledger.data}])


def describe(simulator: Simulator, folder: Path, uses: list[dict[str, Any]]) -> None:
    """Write the simulator.json of a ledger's folder."""
    about = {"format": FORMAT, "label": simulator.label, "program": simulator.program}
    about |= {"inputs": sorted(simulator.inputs), "files": simulator.files}
    write_json(folder / _ABOUT, about | {"uses": uses})


def earlier_version(ledger: Ledger, current_keys: Collection[str]) -> EarlierVersion | None:
    """Return the simulator's latest version that has calls and is not the current one."""
    simulator, is_latest, opened = ledger.simulator, True, {ledger.folder: ledger}
    uses = [
        (use["at"], folder, about, use["data"])
        for folder, about in _folders(simulator)
        if about and _is_version_of(simulator, folder, about, current_keys)
        for use in _uses(folder, about)
    ]
    for _, folder, about, data in sorted(uses, key=lambda use: -use[0]):
        is_same_code = folder == ledger.folder or (
            about["format"] == 1 and format_1.holds_calls_of(simulator, folder, about)
        )
        opened[folder] = opened.get(folder) or _opened(simulator, folder, about)
        data = opened[folder].data_as_read() | data
        changes = _differences(data, {name: ledger.digest_now(name) for name in data})
        if not is_same_code:
            files = {name: was for name, was in about["files"].items() if not is_python(name)}
            changes |= {name for name, _ in files.items() ^ simulator.files.items()}
            changes = changes or {"its command or function"}
        if not changes:
            is_latest = False
        elif any((earlier := opened[folder].with_data(data)).valid_calls()):
            return EarlierVersion(earlier, sorted(changes), is_latest)
    return None


def keep_calls(ledger: Ledger, earlier: EarlierVersion) -> int:
    """Make the earlier version's calls count for the current one. Return how many were added.

    None are added if the two have given different values: the user then means a later change.
    """
    calls = list(earlier.ledger.valid_calls())
    twins = [ledger.find(call.x, call.repeat) for call in calls]
    if not all(_agree(call, twin) for call, twin in zip(calls, twins, strict=True) if twin):
        return 0
    read = earlier.ledger.data_of_valid_calls()
    data = {name: ledger.digest_now(name) for name, was in read.items() if was != CHANGED}
    new = [
        call._replace(files={}, files_read=len(data))
        for call, twin in zip(calls, twins, strict=True)
        if not twin
    ]
    if new:
        ledger.inherit(f"kept-{uuid.uuid4().hex[:12]}", [new[0]._replace(files=data), *new[1:]])
    return len(new)


def _folders(simulator: Simulator) -> Iterator[tuple[Path, dict[str, Any] | None]]:
    """Yield the folder of every ledger, with its simulator.json if that is whole."""
    for folder in sorted(simulator.out.glob("ledger/" + "[0-9a-f]" * 24)):
        about = read_json(folder / _ABOUT)
        if about and about["format"] > FORMAT:
            raise InputError(
                f"{folder} has format {about['format']}, which is newer than this surrogate-core. "
                "Upgrade it."
            )
        yield folder, about


def _uses(folder: Path, about: dict[str, Any]) -> list[dict[str, Any]]:
    return about.get("uses") or [{"at": (folder / _ABOUT).stat().st_mtime, "data": {}}]


def _may_be_format_1(folder: Path, about: dict[str, Any] | None) -> bool:
    return (not about or about["format"] == 1) and not format_1.is_copied(folder)


def _is_version_of(
    simulator: Simulator, folder: Path, about: dict[str, Any], current_keys: Collection[str]
) -> bool:
    if folder.name in current_keys or about["inputs"] != sorted(simulator.inputs):
        return folder.name == simulator.key
    if about["format"] > 1:
        return about["label"] == simulator.label
    # Format 1 has no labels. Its keys differ also where only an argument does.
    is_same_program = about["program"] in (simulator.function, *simulator.command[:1])
    has_same_files = bool(about["files"].keys() & simulator.files.keys())
    return is_same_program and has_same_files and not format_1.is_copied(folder)


def _opened(simulator: Simulator, folder: Path, about: dict[str, Any]) -> Ledger:
    if about["format"] > 1:
        return Ledger(simulator, folder)
    ledger = Ledger(simulator, folder / "none")
    ledger.inherit(folder.name, format_1.read_calls(folder))
    return ledger


def _differences(one: dict[str, str], other: dict[str, str]) -> set[str]:
    return {name for name in one.keys() & other.keys() if one[name] != other[name]}


def _agree(one: Call, other: Call) -> bool:
    shared = one.outputs.keys() & other.outputs.keys()
    pairs = ((one.outputs[name], other.outputs[name]) for name in shared)
    return all(math.isclose(a, b) or math.isnan(a + b) for a, b in pairs)
