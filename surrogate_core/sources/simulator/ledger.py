"""The ledger: every call of one version of a simulator, found by its inputs and repeat number.

`ledger/<simulator's key>/` holds these:

- `*.jsonl`: a line for each call, in one file for each writing process. See `call` for a line, and
  `system.append_only` for the rules of these files.
- `*.discarded`: such files, after `--discard-calls`.
- `begun-*`: an empty file, whose name tells this ledger from one that was here and was deleted.
- `retried.json`: the ids of the failed calls that `--retry-failed` has set aside.
- `starts/*.json`: each lists the ids of the calls that the runs on one problem start from.
- `simulator.json`, `checks/`, `orders/` and `paths/`: see `versions`, `spot_check`, `order_log`
  and `path_log`.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from surrogate_core.core.digests import digest, file_digest
from surrogate_core.core.inputs import Value
from surrogate_core.sources.simulator.call import Call, call_key, read_line
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.system.append_only import AppendOnlyWriter, unread_parts
from surrogate_core.system.atomic import read_json, sync_folder, write_atomically, write_json

WORTH_SYNCING = 0.05  # a call that took fewer seconds is cheaper to repeat than to flush


class _Entry(NamedTuple):
    call: Call
    process: int  # the number of the process that made it


class Ledger:
    """An index of the calls on disk, as of the last `refresh`.

    A call is *valid* while its value still counts. `inherit`, `discard` and `retry_failures` change
    only this object, until `save`. For another version of the simulator, give its `folder`.
    """

    def __init__(self, simulator: Simulator, folder: Path | None = None) -> None:
        self.simulator = simulator
        self.folder = folder or simulator.ledger_folder
        self.data: dict[str, str] = {}  # each data file of the calls -> its digest when first seen
        self.damaged: set[Path] = set()
        self.counts: Counter[bool] = Counter()  # of all its calls, by whether they have an error
        self._writer = AppendOnlyWriter(self.folder, ".jsonl")
        self._entries: dict[tuple[Value, ...], list[_Entry]] = {}
        self._read_to: dict[str, int] = {}  # by the stem of a file
        self._last_process: dict[str, int] = {}  # by the stem of a file
        self._files_read: list[dict[str, str]] = []  # by process, in the order of reading
        self._unchanged: list[int] = []  # by process: how many of its first files still are so
        self._retried: set[str] = set(read_json(self.folder / "retried.json") or ())
        self._inherited: dict[str, list[Call]] = {}
        self._to_discard: list[str] = []
        self._has_retried = False
        self.refresh()

    def refresh(self) -> list[Call]:
        """Read the lines that were added since last time, and return their calls."""
        new: list[Call] = []
        for path, stream in unread_parts(self.folder, ".jsonl", self._read_to):
            if path.stem not in self._to_discard:
                *lines, unfinished = stream.read().split(b"\n")
                calls = list(filter(None, map(read_line, lines)))
                if len(calls) < len(lines):
                    self.damaged.add(path)
                self._enter(path.stem, calls, end=stream.tell() - len(unfinished))
                new += calls
        return new

    def with_data(self, data: Mapping[str, str]) -> Self:
        """Return a copy to read from, which takes the data files to have the given digests."""
        other = copy(self)
        other.data = {**self.data, **data}
        other._entries = {key: list(entries) for key, entries in self._entries.items()}
        other._unchanged = [
            next((n for n, name in enumerate(files) if other.data[name] != files[name]), len(files))
            for files in self._files_read
        ]
        return other

    def find(self, x: dict[str, Value], repeat: int) -> Call | None:
        """Return the valid call with these inputs and this repeat number, if there is one."""
        return self._valid(self._entries.get(call_key(x, repeat), []))

    def valid_calls(self) -> Iterator[Call]:
        """Yield the call that counts for each point and repeat number."""
        return filter(None, map(self._valid, self._entries.values()))

    def earlier_calls(self, name: str) -> list[Call]:
        """Return the valid calls that earlier runs had left when this name was first used."""
        calls = {call.id: call for call in self.valid_calls()}
        if (ids := read_json(path := self.folder / "starts" / f"{name}.json")) is None:
            earlier = (id for id, call in calls.items() if call.run != self.simulator.run)
            write_json(path, ids := sorted(earlier, key=lambda id: (calls[id].ended, id)))
        return [calls[id] for id in ids if id in calls]

    def first_call(self) -> Call | None:
        """Return the earliest call, whether or not it is valid."""
        return min((entry.call for entry in self._all()), key=lambda c: c.ended, default=None)

    def data_as_read(self) -> dict[str, str]:
        """Return each data file's digest, as the latest process that read it found it."""
        entries = sorted(self._all(), key=lambda entry: entry.call.ended)
        return {name: was for entry in entries for name, was in entry.call.files.items()}

    def data_of_valid_calls(self) -> dict[str, str]:
        """Return the digests of the unchanged data files that the valid calls' processes read."""
        processes = {entry.process for entry in self._all() if self._has_current_data(entry)}
        unchanged = (islice(self._files_read[n].items(), self._unchanged[n]) for n in processes)
        return {name: was for files in unchanged for name, was in files}

    def digest_now(self, name: str) -> str:
        return file_digest(Path(self.simulator.study_folder, name))

    def revision(self) -> str:
        """Return a digest of the calls that are no longer valid, which new calls do not change."""
        invalid = [
            entry.call.id
            for entries in self._entries.values()
            for entry in entries
            if not self._counts(entry) or (entry.call.error and not self._is_failure(entries))
        ]
        return digest(sorted(invalid), self.discarded, self._mark.name).hex()

    @property
    def discarded(self) -> list[str]:
        """The names of the files whose calls `discard` has set aside."""
        return sorted({*self._to_discard, *(path.stem for path in self.folder.glob("*.discarded"))})

    def add(self, call: Call) -> None:
        """Append a call that was just made."""
        with self._writer.appending(sync=call.seconds > WORTH_SYNCING):
            self._writer.write(call.line())

    def inherit(self, name: str, calls: list[Call]) -> None:
        """Take over calls of another version, as the file `name`."""
        self._inherited[name] = calls
        self._enter(name, calls, end=sum(len(call.line()) for call in calls))

    def discard(self) -> None:
        """Make every call so far stop counting. None is deleted."""
        self._to_discard = [*self._inherited, *(path.stem for path in self.folder.glob("*.jsonl"))]
        self._entries.clear()
        self.counts.clear()

    def retry_failures(self) -> None:
        """Set aside the calls that failed, or that lack an output which the study uses."""
        calls = list(self.valid_calls())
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
        """Write what `inherit`, `discard` and `retry_failures` have changed."""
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
        """The file that tells this ledger from a deleted one, whose trials must not count."""
        journal = sorted(path.name for path in self.simulator.out.glob("journal/*"))
        new = self.folder / f"begun-{digest(journal).hex()}"
        return min(self.folder.glob("begun-*"), default=new)

    def _enter(self, stem: str, calls: Iterable[Call], end: int) -> None:
        """Index the next calls of one file, which reach to the offset `end`."""
        self._read_to[stem] = end
        for call in calls:
            if call.files_read == len(call.files) or stem not in self._last_process:
                self._last_process[stem] = len(self._files_read)
                self._files_read.append({})
                self._unchanged.append(0)
            files = self._files_read[process := self._last_process[stem]]
            # Otherwise a damaged line has named files, and without them no later call is valid.
            if call.files_read == len(files) + len(call.files):
                for name, was in call.files.items():
                    if name not in self.data:
                        self.data[name] = self.digest_now(name)
                    if self._unchanged[process] == len(files) and self.data[name] == was:
                        self._unchanged[process] += 1
                    files[name] = was
            self.counts[bool(call.error)] += 1
            key = call_key(call.x, call.repeat)
            self._entries.setdefault(key, []).append(_Entry(call, process))

    def _all(self) -> Iterator[_Entry]:
        return (entry for entries in self._entries.values() for entry in entries)

    def _valid(self, entries: list[_Entry]) -> Call | None:
        """Return the first success that counts, or else the last failure that does."""
        calls = [entry.call for entry in entries if self._counts(entry)]
        return min(
            calls, key=lambda c: (True, -c.ended) if c.error else (False, c.ended), default=None
        )

    def _is_failure(self, entries: list[_Entry]) -> bool:
        return all(entry.call.error for entry in entries if self._counts(entry))

    def _has_current_data(self, entry: _Entry) -> bool:
        return entry.call.files_read <= self._unchanged[entry.process]

    def _counts(self, entry: _Entry) -> bool:
        has_more_room = entry.call.limit and self.simulator.limits.exceeds(*entry.call.limit)
        is_retried = self._retried and entry.call.id in self._retried
        return self._has_current_data(entry) and not has_more_room and not is_retried
