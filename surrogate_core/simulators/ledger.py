"""Every call of a simulator, found by its inputs and its repeat number.

`ledger/<simulator's key>/` holds `simulator.json`, and one `.jsonl` file for each writing process,
with a line for each call. A line that was cut short is skipped.
"""

import json
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from surrogate_core.digests import file_digest
from surrogate_core.errors import InputError
from surrogate_core.simulators.simulator import Simulator

FORMAT = 1
WORTH_SYNCING = 0.05  # seconds of a call


class Call(NamedTuple):
    x: dict[str, float]
    repeat: int
    outputs: dict[str, float]
    error: str  # empty if it worked
    limit: tuple[str, float] | None
    files: dict[str, str]  # the data that a function had read -> digest
    folder: str  # what it left, from the output folder
    seconds: float
    ended: float


def call_key(x: dict[str, float], repeat: int) -> tuple[float, ...]:
    return (*(x[name] for name in sorted(x)), repeat)


def write_whole(path: Path, content: Any) -> None:
    """As JSON, so that no reader sees a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    draft.write_text(json.dumps(content))
    draft.replace(path)


class Ledger:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.folder = simulator.out / "ledger" / simulator.key
        # Failures from before the time in this file no longer stand.
        self.retry_file = self.folder / "retry.json"
        self._calls: dict[tuple[float, ...], list[Call]] = {}
        self._read_to: dict[str, int] = {}
        self._own: Path | None = None
        self._retry_before, self._retry_limits = 0.0, None
        with suppress(FileNotFoundError):
            found = json.loads((self.folder / "simulator.json").read_bytes())["format"]
            if found > FORMAT:
                raise InputError(
                    f"{self.folder} has format {found}, which is newer than this surrogate-core. "
                    "Upgrade it."
                )
        self.refresh()

    def refresh(self) -> None:
        with suppress(FileNotFoundError):
            retry = json.loads(self.retry_file.read_bytes())
            self._retry_before, self._retry_limits = retry["before"], retry["limits"]
        for path in self.folder.glob("*.jsonl"):
            if path.stat().st_size > (start := self._read_to.get(path.name, 0)):
                with path.open("rb") as stream:
                    stream.seek(start)
                    whole = stream.read().rpartition(b"\n")
                self._read_to[path.name] = start + len(whole[0]) + len(whole[1])
                for line in whole[0].splitlines():
                    with suppress(ValueError, TypeError):
                        call = Call(**json.loads(line))
                        self._calls.setdefault(call_key(call.x, call.repeat), []).append(call)

    def find(self, x: dict[str, float], repeat: int) -> Call | None:
        return self._best(self._calls.get(call_key(x, repeat), []))

    def standing(self) -> Iterator[Call]:
        return filter(None, map(self._best, self._calls.values()))

    def outdated_by(self) -> set[str]:
        """The data files whose change has cost calls their standing."""
        lost = (calls for calls in self._calls.values() if not self._best(calls))
        return {name for calls in lost for name in self._changed(calls[-1])}

    def add(self, call: Call) -> None:
        if self._own is None:
            about = {"format": FORMAT, "program": self.simulator.program}
            about |= {"inputs": sorted(self.simulator.inputs), "files": self.simulator.files}
            write_whole(self.folder / "simulator.json", about)
        # A failed write may leave half a line, so the next goes to a new file.
        path, self._own = self._own or self.folder / f"{uuid.uuid4().hex[:12]}.jsonl", None
        with path.open("a") as stream:
            stream.write(json.dumps(call._asdict()) + "\n")
            stream.flush()
            if call.seconds > WORTH_SYNCING:
                os.fsync(stream.fileno())
        self._own = path

    def reopen_failures(self, every_one: bool) -> None:
        """Make trials with failed calls run again: on request, or if a limit has been raised."""
        unsolved = (each for each in self._calls.values() if all(call.error for call in each))
        failures = [max(each, key=lambda call: call.ended) for each in unsolved]
        has_room = self._retry_limits != self.simulator.limits and any(
            map(self._has_more_room, failures)
        )
        if has_room or (every_one and any(call.ended > self._retry_before for call in failures)):
            self._retry_before = time.time() if every_one else self._retry_before
            self.outdate_trials()

    def outdate_trials(self) -> None:
        """Those that met a failed call stand on the file that this changes."""
        state = {"before": self._retry_before, "limits": self.simulator.limits, "at": time.time()}
        write_whole(self.retry_file, state)

    def _best(self, calls: list[Call]) -> Call | None:
        """The first success, or else the last failure that still stands."""
        current = sorted((call for call in calls if not self._changed(call)), key=lambda c: c.ended)
        if worked := [call for call in current if not call.error]:
            return worked[0]
        if current and current[-1].ended > self._retry_before:
            return None if self._has_more_room(current[-1]) else current[-1]
        return None

    def _has_more_room(self, call: Call) -> bool:
        return call.limit is not None and self.simulator.limits[call.limit[0]] > call.limit[1]

    def _changed(self, call: Call) -> list[str]:
        folder = self.simulator.study_folder
        return [name for name, was in call.files.items() if file_digest(Path(folder, name)) != was]
