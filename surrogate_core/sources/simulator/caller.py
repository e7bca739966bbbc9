"""Getting a simulator's value: from the ledger, or else by a call that then goes into it."""

import math
import os
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.sources.simulator import slots, spot_check
from surrogate_core.sources.simulator.call import Call, call_key
from surrogate_core.sources.simulator.command import Command
from surrogate_core.sources.simulator.function import FunctionProcess
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.simulator.simulator import CannotCall, Outcome, Simulator
from surrogate_core.sources.simulator.supervision import Interrupted
from surrogate_core.system.file_tracking import CHANGED, bookkeeping

HOPELESS = 8  # failures in one run, of a simulator that has never worked
# When a job is ended, its simulator may die a moment before we do. That is no failure to record.
PAUSE_SECONDS = 0.3
WATCHING_SHARE = 0.05  # of the time, at most, goes into looking for edits of many data files


class _Session:
    """What this process keeps of a simulator from task to task, since each takes time to make."""

    def __init__(self, simulator: Simulator) -> None:
        self.ledger = Ledger(simulator)
        self.runner = FunctionProcess(simulator) if simulator.function else Command(simulator)
        self.may_add_calls = False
        self._next_look = 0.0

    def edited_data(self) -> list[str]:
        if (started := time.monotonic()) < self._next_look:
            return []
        edited = self.ledger.edited_data()
        self._next_look = 0 if edited else started + (time.monotonic() - started) / WATCHING_SHARE
        return edited


_sessions: dict[tuple[Path, str, object], _Session] = {}
# The locks in `slots` keep processes apart, but not the threads of one.
_one_thread_at_a_time = threading.RLock()


class Caller:
    """For one task. Its n-th call at a point is that point's n-th repeat, for every task."""

    def __init__(
        self, simulator: Simulator, output: str | None, progress: Callable[[], None]
    ) -> None:
        self._simulator, self._output, self._progress = simulator, output, progress
        with _one_thread_at_a_time, bookkeeping():
            self._session = _session_of(simulator)
        self._ledger = self._session.ledger
        self._repeats: Counter[bytes] = Counter()
        self._has_worked = False
        self.first_error = ""
        self.seconds = 0.0  # that its calls took when they were made

    def __call__(self, x: Array) -> float:
        return self.value_of(self.next_call(x)) if all(map(math.isfinite, x)) else math.nan

    def next_call(self, x: Array) -> Call:
        with _one_thread_at_a_time:
            self._repeats[place := (x + 0.0).tobytes()] += 1  # so that −0 is 0
            call = self.fetch(x, self._repeats[place] - 1)
            self.seconds += call.seconds
        return call

    def has_called(self, x: Array) -> bool:
        return (x + 0.0).tobytes() in self._repeats

    def value_of(self, call: Call) -> float:
        """NaN if it failed. Raises CannotCall if the simulator seems never to work."""
        value, error = call.value(self._output)
        self._has_worked |= not error
        if error and not self.first_error:
            self.first_error = call.described(error, self._simulator)
        if error and not self._has_worked:
            self.stop_if_hopeless(lambda call: call.value(self._output)[1], HOPELESS)
        return value

    def fetch(self, x: Array, repeat: int = 0) -> Call:
        named = self._named(x)
        with _one_thread_at_a_time, bookkeeping():
            call = self._ledger.find(named, repeat) or self._add(named, repeat)
        self._progress()
        return call

    def try_out(self, x: Array) -> tuple[Call, str]:
        """Make one real call: the spot check if there is an earlier value, or else a call at x.

        With it comes the check's verdict, which is empty unless the simulator has changed.
        """
        with _one_thread_at_a_time, bookkeeping():
            if earlier := spot_check.reference_call(self._ledger):
                return self._spot_check(earlier)
            named = self._named(x)
            return self._add(named, 0, instead_of=self._ledger.find(named, 0)), ""

    def stop_if_hopeless(self, error_of: Callable[[Call], str], least: int = 0) -> None:
        """If no call has ever worked, and at least `least` have failed in this run."""
        with _one_thread_at_a_time, bookkeeping():
            self._ledger.refresh()
            self._has_worked = not all(map(error_of, self._ledger.standing()))
            calls = [] if self._has_worked else list(self._ledger.standing())
        if calls and sum(call.run == self._simulator.run for call in calls) >= least:
            first = min(calls, key=lambda call: call.ended)
            raise CannotCall(
                f"Every call of '{self._simulator.label}' so far has failed. The first:\n  "
                f"{first.described(error_of(first), self._simulator)}\n"
                "If the cause lies outside the simulator's files, add --retry-failed once it is "
                "mended."
            )

    def _named(self, x: Array) -> dict[str, float]:
        named = dict(zip(self._simulator.inputs, (x + 0.0).tolist(), strict=True))
        return {name: named[name] for name in self._simulator.history.order or named}

    def _add(self, x: dict[str, float], repeat: int, instead_of: Call | None = None) -> Call:
        key = digest(self._simulator.key, call_key(x, repeat))
        with slots.claim(self._simulator, key, self._progress):
            self._ledger.refresh()  # another trial may have made it meanwhile
            if (found := self._ledger.find(x, repeat)) and found != instead_of:
                return found
            self._require_spot_check()
            # Each version of a call has its own folder, as an earlier one may yet count again.
            name = digest(key, self._simulator.history.revision).hex()[:16]
            call, data = self._make(x, repeat, name), self._session.runner.data
            if edited := self._simulator.edited_files():
                # No one knows which version it used. It is recorded for --keep-calls to decide.
                data.add(self._simulator.portable(self._simulator.paths[edited[0]]), CHANGED)
            self._ledger.add(call := data.record_in(call))
            self._ledger.refresh()
            if edited:
                self._session.runner.end()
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
            return self._make(earlier.x, earlier.repeat, f"check-{self._simulator.run}-{number}")

        return spot_check.spot_check(self._ledger, earlier, repeat)

    def _make(self, x: dict[str, float], repeat: int, name: str) -> Call:
        simulator = self._simulator
        folder = simulator.out / "calls" / simulator.key[:8] / name
        with slots.resources(simulator, self._progress):
            _refuse_edits(simulator.edited_files() or self._session.edited_data())
            started = time.monotonic()
            outputs, error, limit = self._attempt(x, folder)
            seconds = time.monotonic() - started
        is_clean = not error and all(map(math.isfinite, outputs.values()))
        if is_clean and not simulator.keep_all:
            shutil.rmtree(folder, ignore_errors=True)
        kept = os.path.relpath(folder, simulator.out) if folder.exists() else ""
        if not is_clean and not error and len(outputs) == 1:
            outputs, error = {}, f"Its value is {next(iter(outputs.values()))}."
        whose = simulator.run, simulator.history.stream
        return Call(x, repeat, outputs, error, limit, {}, kept, seconds, time.time(), 0, *whose)

    def _attempt(self, x: dict[str, float], folder: Path, is_last: bool = False) -> Outcome:
        shutil.rmtree(folder, ignore_errors=True)  # what an interrupted call left
        try:
            outcome = self._session.runner.call(x, folder, self._progress)
        except Interrupted as interruption:
            time.sleep(2 * PAUSE_SECONDS)
            return Outcome({}, str(interruption)) if is_last else self._attempt(x, folder, True)
        is_own_failure = outcome.error and not outcome.limit and not self._simulator.function
        time.sleep(PAUSE_SECONDS if is_own_failure else 0)
        return outcome


def _refuse_edits(names: list[str]) -> None:
    """A value must never count for other files than those that made it."""
    if names:
        raise CannotCall(f"{names[0]} is not what it was when the run started.")


def _session_of(simulator: Simulator) -> _Session:
    for key, session in list(_sessions.items()):
        if key[0] == simulator.out and session.ledger.simulator.run != simulator.run:
            _sessions.pop(key).runner.end()
    # Two entries of a study may give one simulator different limits.
    key = simulator.out, simulator.key, (simulator.timeout, simulator.cores, simulator.memory)
    if key not in _sessions:
        _sessions[key] = _Session(simulator)
    return _sessions[key]


def end_sessions() -> None:
    """End this process's simulators, and remove their working folders."""
    while _sessions:
        _sessions.popitem()[1].runner.end()
