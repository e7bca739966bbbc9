"""Getting a simulator's values: from the ledger, or else from new calls, which are added to it."""

import math
import os
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple, TypeVar

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.errors import CannotCall
from surrogate_core.core.evaluation import Progress, Workers
from surrogate_core.core.inputs import Value
from surrogate_core.core.space import Space
from surrogate_core.sources.simulator import slots, spot_check
from surrogate_core.sources.simulator.call import Call, call_key, read_line
from surrogate_core.sources.simulator.call_folders import CallFolders
from surrogate_core.sources.simulator.command import Command
from surrogate_core.sources.simulator.function import FunctionProcess
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.simulator.simulator import CallResult, Simulator, Variables
from surrogate_core.system.file_tracking import CHANGED, changed_files, untracked
from surrogate_core.system.locks import LockLost, require_locks
from surrogate_core.system.processes import ProcessFailure

HOPELESS = 8  # failed calls in one run, after which a simulator that has never worked is given up
# When a job is ended, its simulator may die a moment before we do. That is no failure to record.
PAUSE_SECONDS = 0.3
WATCHING_SHARE = 0.05  # of the time, at most, goes into looking for edits of many data files
MOST_LOSSES = 3  # of its locks, by one call. Something may be deleting their files.
_T = TypeVar("_T")


class _Session:
    """A simulator's ledger and program, kept from task to task since both are slow to load."""

    def __init__(self, simulator: Simulator) -> None:
        self.ledger = Ledger(simulator)
        self.program = self._new_program()
        self.folders = CallFolders(simulator)
        self.may_add_calls = False
        self._next_look = 0.0

    def edited_data(self) -> list[str]:
        """Return the data files that have changed, or none if it is too soon to look again."""
        if (started := time.monotonic()) < self._next_look:
            return []
        edited = changed_files(self.ledger.simulator.study_folder, self.ledger.data)
        self._next_look = 0 if edited else started + (time.monotonic() - started) / WATCHING_SHARE
        return edited

    def call(
        self,
        x: dict[str, Value],
        folder: Path,
        progress: Progress,
        variables: Variables | None,
    ) -> CallResult:
        """Run the program, or raise LockLost if others have taken its locks or its workspace."""

        def check() -> None:
            progress()
            require_locks(renew=False)

        try:
            return self.program.call(x, folder, check, variables)
        finally:
            require_locks()
            self.require_workspace()

    def require_workspace(self) -> None:
        if (workspace := self.program.data.workspace) and workspace.is_lost():
            raise LockLost(workspace.lease)

    def restart(self) -> None:
        self.program.end()
        self.program = self._new_program()

    def _new_program(self) -> FunctionProcess | Command:
        simulator = self.ledger.simulator
        return FunctionProcess(simulator) if simulator.function else Command(simulator)


_sessions: dict[tuple[Path, str, object], _Session] = {}
# A session makes one call at a time.
_one_thread_at_a_time = threading.RLock()


class Wanted(NamedTuple):
    """A call that a task has asked for, and that may not have been made yet."""

    x: Array
    repeat: int


class Caller:
    """Gives one task the values of a simulator.

    A task's n-th request for a point gets that point's n-th repeat, which all tasks share. A call
    has failed for this task if it lacks one of `outputs`.
    """

    def __init__(
        self, simulator: Simulator, outputs: Sequence[str | None], progress: Progress
    ) -> None:
        self._simulator, self._outputs, self._progress = simulator, outputs, progress
        with _one_thread_at_a_time, untracked():
            self._session = _session_of(simulator)
        self._ledger = self._session.ledger
        self._repeats: Counter[bytes] = Counter()
        self._has_worked = False
        self.first_error = ""

    def next_call(self, x: Array) -> Call:
        """Return the first repeat at `x` that this task has not had yet."""
        return self.fetch(*self.request(x))

    def request(self, x: Array) -> Wanted:
        """Ask for the next repeat at `x`, which can be fetched later."""
        with _one_thread_at_a_time:
            self._repeats[place := (x + 0.0).tobytes()] += 1  # so that −0 is 0
            return Wanted(x, self._repeats[place] - 1)

    def take_earlier(self, name: str, space: Space) -> list[tuple[Array, Call]]:
        """Return `Ledger.earlier_calls` with their points. This task has then had those repeats."""
        found = []
        with _one_thread_at_a_time, untracked():
            for call in self._ledger.earlier_calls(name):
                with suppress(ValueError):  # a call that the study's inputs no longer allow
                    x = space.exact_point(call.x)
                    self._repeats |= {(x + 0.0).tobytes(): call.repeat + 1}
                    found.append((x, call))
        return found

    def first_ended(self, wanted: Sequence[Wanted]) -> int:
        """Return the position of the call that ended first, or 0 if none has been made."""
        ends = [call.ended if (call := self._find(each)) else math.inf for each in wanted]
        return ends.index(min(ends))

    def key_of(self, wanted: Wanted) -> bytes:
        return self._key(self._named(wanted.x), wanted.repeat)

    def has_called(self, x: Array) -> bool:
        return (x + 0.0).tobytes() in self._repeats

    def error_of(self, call: Call) -> str:
        """Return why a call failed, if it did. Raise CannotCall if the simulator never works."""
        error = call.failure(self._outputs)
        self._has_worked |= not error
        if error and not self.first_error:
            self.first_error = call.described(error, self._simulator)
        if error and not self._has_worked:
            self.stop_if_hopeless(HOPELESS)
        return error

    def fetch(self, x: Array, repeat: int = 0) -> Call:
        """Return the call from the ledger, after making it if it is not there."""
        named = self._named(x)
        with _one_thread_at_a_time, untracked():
            call = self._ledger.find(named, repeat) or self._persist(self._add, named, repeat)
        self._progress()
        return call

    def try_out(self, x: Array) -> tuple[Call, str]:
        """Make one real call: the spot check if there is an earlier value, or else a call at x.

        Returns the call and the check's verdict, which is empty unless the simulator has changed.
        """
        with _one_thread_at_a_time, untracked():
            if earlier := spot_check.reference_call(self._ledger):
                return self._persist(self._spot_check, earlier)
            named = self._named(x)
            return self._persist(self._add, named, 0, self._ledger.find(named, 0)), ""

    def stop_if_hopeless(self, least: int = 0) -> None:
        """Raise CannotCall if no call has ever worked, and `least` have failed in this run."""
        error_of = methodcaller("failure", self._outputs)
        with _one_thread_at_a_time, untracked():
            self._ledger.refresh()
            self._has_worked = not all(map(error_of, self._ledger.valid_calls()))
            calls = [] if self._has_worked else list(self._ledger.valid_calls())
        if calls and sum(call.run == self._simulator.run for call in calls) >= least:
            first = min(calls, key=lambda call: call.ended)
            raise CannotCall(
                f"Every call of '{self._simulator.label}' so far has failed. The first:\n  "
                f"{first.described(error_of(first), self._simulator)}\n"
                "If the cause lies outside the simulator's files, add --retry-failed once it is "
                "mended."
            )

    def _find(self, wanted: Wanted) -> Call | None:
        with _one_thread_at_a_time:
            return self._ledger.find(self._named(wanted.x), wanted.repeat)

    def _key(self, x: dict[str, Value], repeat: int) -> bytes:
        return digest(self._simulator.key, call_key(x, repeat))

    def _named(self, x: Array) -> dict[str, Value]:
        named = self._simulator.named(x)
        return {name: named[name] for name in self._simulator.history.order or named}

    def _persist(self, action: Callable[..., _T], *arguments: object) -> _T:
        """Do an action that makes calls, and start it again whenever it loses a lock."""
        for _ in range(MOST_LOSSES):
            try:
                self._session.require_workspace()
                return action(*arguments)
            except LockLost as loss:
                self._session.restart()
                folder = loss.folder
        raise CannotCall(f"Calls of '{self._simulator.label}' keep losing their lock in {folder}.")

    def _add(self, x: dict[str, Value], repeat: int, instead_of: Call | None = None) -> Call:
        key = self._key(x, repeat)
        with slots.claim(self._simulator, key, self._progress):
            self._ledger.refresh()  # another trial may have made it meanwhile
            if (found := self._ledger.find(x, repeat)) and found != instead_of:
                return found
            self._require_spot_check()
            # Each version of a call has its own folder, as an earlier one may yet count again.
            name = digest(key, self._simulator.history.revision).hex()[:16]
            call, folder = self._make(x, repeat, name, self._ledger.counts)
            data = self._session.program.data
            if edited := self._simulator.edited_files():
                # No one knows which version it used. It is recorded for --keep-calls to decide.
                data.add(data.portable(self._simulator.paths[edited[0]]), CHANGED)
            self._ledger.add(call := data.record_in(call))
            self._ledger.refresh()
            self._session.folders.put_away(call, folder, self._progress)
            if edited:
                self._session.program.end()
            _refuse_edits(edited)
        return call

    def _require_spot_check(self) -> None:
        if self._session.may_add_calls:
            return
        with slots.spot_checking(self._simulator, self._progress):
            verdict = spot_check.verdict_of_this_run(self._ledger)
            if verdict is None and (earlier := spot_check.reference_call(self._ledger)):
                verdict = self._spot_check(earlier)[1]
        if verdict:
            raise CannotCall(verdict)
        self._session.may_add_calls = True

    def _spot_check(self, earlier: Call) -> tuple[Call, str]:
        def repeat(number: int) -> Call:
            name = f"check-{self._simulator.run}-{number}"
            call, folder = self._make(earlier.x, earlier.repeat, name, Counter())
            self._session.folders.put_away(call, folder, self._progress)
            return call

        return spot_check.spot_check(self._ledger, earlier, repeat)

    def _make(
        self, x: dict[str, Value], repeat: int, name: str, earlier: Counter[bool]
    ) -> tuple[Call, Path]:
        """Return a new call and the folder that it ran in. `earlier` is as `Ledger.counts`."""
        simulator, folders = self._simulator, self._session.folders
        with slots.resources(simulator, self._progress) as variables:
            _refuse_edits(simulator.edited_files() or self._session.edited_data())
            folder, started = folders.unused(name), time.monotonic()
            outputs, error, limit = self._attempt(x, folder, variables)
            seconds = time.monotonic() - started
        is_clean = not error and all(map(math.isfinite, outputs.values()))
        if not is_clean and not error and len(outputs) == 1:
            outputs, error = {}, f"Its value is {next(iter(outputs.values()))}."
        place = folders.place_for(folder, not is_clean, earlier[bool(error)])
        kept = os.path.relpath(place, simulator.out) if place else ""
        whose = simulator.run, simulator.history.stream
        call = Call(x, repeat, outputs, error, limit, {}, kept, seconds, time.time(), 0, *whose)
        return call, folder

    def _attempt(
        self, x: dict[str, Value], folder: Path, variables: Variables | None, is_last: bool = False
    ) -> CallResult:
        """Run the simulator once, and once more if it is killed from outside."""
        try:
            result = self._session.call(x, folder, self._progress, variables)
        except ProcessFailure as failure:
            if failure.kind == "killed":
                time.sleep(2 * PAUSE_SECONDS)
                if not is_last:
                    shutil.rmtree(folder, ignore_errors=True)
                    return self._attempt(x, folder, variables, is_last=True)
            limit = (failure.kind, failure.limit) if failure.limit else None
            return CallResult({}, f"It {failure}.", limit)
        if result.error and not self._simulator.function:
            time.sleep(PAUSE_SECONDS)
        return result


class DelegatingCaller(Caller):
    """A caller that has workers make the calls which the ledger lacks, as soon as it is asked."""

    def __init__(
        self,
        simulator: Simulator,
        outputs: Sequence[str | None],
        progress: Progress,
        workers: Workers,
    ) -> None:
        super().__init__(simulator, outputs, progress)
        self._workers = workers
        # As the workers report them: a network file system may be slow to show their lines here.
        self._reported: dict[bytes, Call | None] = {}

    def request(self, x: Array) -> Wanted:
        self._start(wanted := super().request(x))
        return wanted

    def fetch(self, x: Array, repeat: int = 0) -> Call:
        self._start(wanted := Wanted(x, repeat))
        while not (call := self._find(wanted)):
            self._wait()
        self._progress()
        return call

    def first_ended(self, wanted: Sequence[Wanted]) -> int:
        """Wait until one of these calls has ended, and return the position of the first."""
        self._refresh()
        while not any(map(self._find, wanted)):
            self._wait()
        return super().first_ended(wanted)

    def _find(self, wanted: Wanted) -> Call | None:
        return super()._find(wanted) or self._reported.get(self._task_key(wanted))

    def _task_key(self, wanted: Wanted) -> bytes:
        """Return the key under which runs share a call, whose limits decide whether it fails."""
        return digest(self.key_of(wanted), self._simulator.limits)

    def _start(self, wanted: Wanted) -> None:
        if self._find(wanted) or (key := self._task_key(wanted)) in self._reported:
            return
        self._refresh()  # another run may have made it meanwhile
        if not self._find(wanted):
            self._reported[key] = None
            self._workers.start(key, {"simulator": self._simulator} | wanted._asdict())

    def _wait(self) -> None:
        for key, result in self._workers.wait().items():
            self._reported[key] = read_line(result["line"])
        self._refresh()

    def _refresh(self) -> None:
        with _one_thread_at_a_time, untracked():
            self._ledger.refresh()


def _refuse_edits(names: list[str]) -> None:
    """Raise CannotCall if a file was edited: a value counts only for the files that made it."""
    if names:
        raise CannotCall(f"{names[0]} is not what it was when the run started.")


def _session_of(simulator: Simulator) -> _Session:
    for key, session in list(_sessions.items()):
        if key[0] == simulator.out and session.ledger.simulator.run != simulator.run:
            _sessions.pop(key).program.end()
    # Two entries of a study may give one simulator different limits.
    key = simulator.out, simulator.key, (simulator.limits, simulator.cores, simulator.ranks)
    if key not in _sessions:
        _sessions[key] = _Session(simulator)
    return _sessions[key]


def end_sessions() -> None:
    """End this process's simulators, and remove their working folders."""
    while _sessions:
        _sessions.popitem()[1].program.end()
