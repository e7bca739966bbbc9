"""Every call of one version of a simulator, found by its inputs and its repeat number.

`ledger/<simulator's key>/` holds these:

- `*.jsonl`: a line for each call, in one file for each writing process. See `call`.
- `*.discarded`: such files, after `--discard-calls`.
- `begun-*`: an empty file, whose name tells this ledger from one that was here and was deleted.
- `retried.json`: the ids of the failed calls that `--retry-failed` has set aside.
- `simulator.json` and `checks/`: see `versions` and `spot_check`.
"""

import math
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from surrogate_core.core.digests import digest, file_digest
from surrogate_core.sources.simulator.call import Call, call_key, read_line
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.system.atomic import read_json, sync_folder, write_atomically, write_json

WORTH_SYNCING = 0.05  # seconds of a call


class _Process:
    """The data files that one process has read, in order."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.unchanged = 0  # how many of the first ones are as it read them


class _Entry(NamedTuple):
    call: Call
    process: _Process

    @property
    def is_current(self) -> bool:
        return self.call.files_read <= self.process.unchanged


class Ledger:
    """The calls on disk as of the last `refresh`. A call *stands* while its value still counts.

    `inherit`, `discard` and `retry_failures` change only this object, until `save`. For another
    version of the simulator, give its `folder`, and the digests that its `data` files had.
    """

    def __init__(
        self, simulator: Simulator, folder: Path | None = None, data: Mapping[str, str] = {}
    ) -> None:
        self.simulator = simulator
        self.folder = folder or simulator.out / "ledger" / simulator.key
        self.data = dict(data)  # each data file of the calls -> its digest when first looked at
        self.damaged: set[Path] = set()
        self._entries: dict[tuple[float, ...], list[_Entry]] = {}
        self._read_to: dict[str, tuple[int, _Process]] = {}
        self._retried: set[str] = set(read_json(self.folder / "retried.json") or ())
        self._inherited: dict[str, list[Call]] = {}
        self._to_discard: list[str] = []
        self._has_retried = False
        self._own: Path | None = None
        self.refresh()

    def refresh(self) -> list[Call]:
        """Read the lines that were added since last time, and return their calls."""
        new: list[Call] = []
        for path in sorted(self.folder.glob("*.jsonl")):
            start, process = self._read_to.get(path.stem, (0, _Process()))
            if path.stem in self._to_discard or path.stat().st_size <= start:
                continue
            with path.open("rb") as stream:
                stream.seek(start)
                *lines, unfinished = stream.read().split(b"\n")
                end = stream.tell() - len(unfinished)
            calls = list(filter(None, map(read_line, lines)))
            if len(calls) < len(lines):
                self.damaged.add(path)
            self._read_to[path.stem] = end, self._enter(calls, process)
            new += calls
        return new

    def find(self, x: dict[str, float], repeat: int) -> Call | None:
        return self._standing(self._entries.get(call_key(x, repeat), []))

    def standing(self) -> Iterator[Call]:
        return filter(None, map(self._standing, self._entries.values()))

    def first_call(self) -> Call | None:
        """The earliest, whether or not it stands."""
        return min((entry.call for entry in self._all()), key=lambda c: c.ended, default=None)

    def data_as_read(self) -> dict[str, str]:
        """Each data file's digest, as the latest process that read it found it."""
        entries = sorted(self._all(), key=lambda entry: entry.call.ended)
        return {name: was for entry in entries for name, was in entry.call.files.items()}

    def data_of_standing_calls(self) -> dict[str, str]:
        processes = {entry.process for entry in self._all() if entry.is_current}
        return {
            name: was
            for each in processes
            for name, was in islice(each.files.items(), each.unchanged)
        }

    def edited_data(self) -> list[str]:
        """The data files that have changed since this object first looked at them."""
        return [name for name, was in self.data.items() if self.digest_now(name) != was]

    def digest_now(self, name: str) -> str:
        return file_digest(Path(self.simulator.study_folder, name))

    def revision(self) -> str:
        """A digest of the calls that have stopped counting. Adding calls does not change it."""
        fallen = [
            entry.call.id
            for entries in self._entries.values()
            for entry in entries
            if not self._counts(entry) or (entry.call.error and not self._is_failure(entries))
        ]
        discarded = [*self._to_discard, *(path.stem for path in self.folder.glob("*.discarded"))]
        return digest(sorted(fallen), sorted(set(discarded)), self._mark.name).hex()

    def add(self, call: Call) -> None:
        """Append a call that was just made."""
        is_new = self._own is None
        if is_new:
            self.folder.mkdir(parents=True, exist_ok=True)
        # A failed write may leave half a line, so the next goes to a new file.
        path, self._own = self._own or self.folder / f"{uuid.uuid4().hex[:12]}.jsonl", None
        with path.open("ab") as stream:
            stream.write(call.line())
            stream.flush()
            if call.seconds > WORTH_SYNCING:
                os.fsync(stream.fileno())
        if is_new:
            sync_folder(self.folder)
        self._own = path

    def inherit(self, name: str, calls: list[Call]) -> None:
        """Take over calls of another version, as the file `name`."""
        self._inherited[name] = calls
        self._read_to[name] = (
            sum(len(call.line()) for call in calls),
            self._enter(calls, _Process()),
        )

    def discard(self) -> None:
        """Make every call so far stop counting. None is deleted."""
        self._to_discard = [*self._inherited, *(path.stem for path in self.folder.glob("*.jsonl"))]
        self._entries.clear()

    def retry_failures(self) -> None:
        """Set aside the calls that failed, or that lack an output which the study uses."""
        calls = list(self.standing())
        # An output that no call has is a misspelling, which calling again would not mend.
        used = {name for call in calls for name in call.outputs} & set(self.simulator.outputs)
        failed = {
            call_key(call.x, call.repeat)
            for call in calls
            if call.error or not all(math.isfinite(call.outputs.get(n, math.nan)) for n in used)
        }
        self._retried |= {entry.call.id for key in failed for entry in self._entries[key]}
        self._has_retried |= bool(failed)

    def save(self) -> None:
        if not self._mark.exists():
            write_atomically(self._mark, b"")
        for name, calls in self._inherited.items():
            write_atomically(self.folder / f"{name}.jsonl", b"".join(map(Call.line, calls)))
        for name in self._to_discard:
            (self.folder / f"{name}.jsonl").replace(self.folder / f"{name}.discarded")
        if self._to_discard:
            sync_folder(self.folder)
        if self._has_retried:
            write_json(self.folder / "retried.json", sorted(self._retried))
        self._inherited, self._to_discard, self._has_retried = {}, [], False

    @cached_property
    def _mark(self) -> Path:
        """Trials that came from a deleted ledger cannot be checked, so they must not count."""
        journal = sorted(path.name for path in self.simulator.out.glob("journal/*"))
        new = self.folder / f"begun-{digest(journal).hex()}"
        return min(self.folder.glob("begun-*"), default=new)

    def _enter(self, calls: Iterable[Call], process: _Process) -> _Process:
        """Index the calls of one file. Returns the process that made the last."""
        for call in calls:
            if call.files_read == len(call.files):
                process = _Process()
            # Otherwise a damaged line has named files, and without them no later call can stand.
            if call.files_read == len(process.files) + len(call.files):
                for name, was in call.files.items():
                    if name not in self.data:
                        self.data[name] = self.digest_now(name)
                    if process.unchanged == len(process.files) and self.data[name] == was:
                        process.unchanged += 1
                    process.files[name] = was
            self._entries.setdefault(call_key(call.x, call.repeat), []).append(
                _Entry(call, process)
            )
        return process

    def _all(self) -> Iterator[_Entry]:
        return (entry for entries in self._entries.values() for entry in entries)

    def _standing(self, entries: list[_Entry]) -> Call | None:
        """The first success, or else the last failure."""
        calls = [entry.call for entry in entries if self._counts(entry)]
        return min(
            calls, key=lambda c: (True, -c.ended) if c.error else (False, c.ended), default=None
        )

    def _is_failure(self, entries: list[_Entry]) -> bool:
        return all(entry.call.error for entry in entries if self._counts(entry))

    def _counts(self, entry: _Entry) -> bool:
        limit = entry.call.limit
        has_more_room = limit is not None and self.simulator.limits[limit[0]] > limit[1]
        is_retried = bool(self._retried) and entry.call.id in self._retried
        return entry.is_current and not has_more_room and not is_retried
