"""Getting a simulator's value: from the ledger, or else by a call that then goes into it."""

import math
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from surrogate_core.arrays import Array
from surrogate_core.digests import digest
from surrogate_core.errors import suggest
from surrogate_core.simulators import slots
from surrogate_core.simulators.command import run_command
from surrogate_core.simulators.function import FunctionProcess
from surrogate_core.simulators.ledger import Call, Ledger, call_key
from surrogate_core.simulators.signals import needs, unheard
from surrogate_core.simulators.simulator import UNNAMED, CannotCall, Outcome, Simulator
from surrogate_core.simulators.supervision import Interrupted

HOPELESS = 8  # failures in one run, of a simulator that has never worked
# When a job is ended, its simulator may die a moment before we do. That is no failure to record.
PAUSE_SECONDS = 0.3

# Kept from task to task: reading a ledger and importing a function take time.
_open: dict[tuple[Path, str], tuple[Ledger, FunctionProcess]] = {}


def value_of(call: Call, output: str | None) -> tuple[float, str]:
    """The value, or NaN and why there is none."""
    if call.error:
        return math.nan, call.error
    # Strictly, or a last line such as "iterations: 12" would pass for the value.
    if (value := call.outputs.get(output or UNNAMED)) is None:
        names = [name for name in call.outputs if name != UNNAMED]
        if output is None:
            return math.nan, f"It names its values: {', '.join(names)}. Pick one under 'output'."
        hint = suggest(output, names) or "For a plain number, leave out 'output'."
        return math.nan, f"It gives no output {output!r}. {hint}"
    return (value, "") if math.isfinite(value) else (math.nan, f"Its value is {value}.")


def described(call: Call, error: str, simulator: Simulator) -> str:
    place = ", ".join(f"{name} = {value:.6g}" for name, value in call.x.items())
    kept = f" Its output is in {simulator.out / call.folder}." if call.folder else ""
    return f"At {place}: {error}{kept}"


class Caller:
    """For one task. Its n-th call at a point is that point's n-th repeat, for every task."""

    def __init__(
        self, simulator: Simulator, output: str | None, progress: Callable[[], None]
    ) -> None:
        self._simulator, self._output, self._progress = simulator, output, progress
        known = _open.get(identity := (simulator.out, simulator.key))
        if known is None or known[0].simulator.loaded_at != simulator.loaded_at:
            if known:
                known[1].end()
            with unheard():
                _open[identity] = Ledger(simulator), FunctionProcess(simulator)
        self._ledger, self._function = _open[identity]
        self._repeats: Counter[bytes] = Counter()
        self._has_worked = False
        self.first_error = ""
        self.needed: set[str] = set()  # files that the values stand on, from the study's folder

    def __call__(self, x: Array) -> float:
        if not all(map(math.isfinite, x)):
            return math.nan
        x = x + 0.0  # so that −0 is 0
        self._repeats[x.tobytes()] += 1
        return self.value(x, self._repeats[x.tobytes()] - 1)

    def has_called(self, x: Array) -> bool:
        return (x + 0.0).tobytes() in self._repeats

    def value(self, x: Array, repeat: int = 0) -> float:
        call = self.fetch(x, repeat)
        value, error = value_of(call, self._output)
        self._has_worked |= not error
        if error and not self.first_error:
            self.first_error = described(call, error, self._simulator)
        if error and not self._has_worked:
            self.stop_if_hopeless(lambda call: value_of(call, self._output)[1], HOPELESS)
        return value

    def fetch(self, x: Array, repeat: int = 0, again: bool = False) -> Call:
        """With `again`, a failure from before this run does not stand."""
        named = dict(zip(self._simulator.inputs, x.tolist(), strict=True))
        with unheard():
            call = self._ledger.find(named, repeat)
            is_stale = again and call and call.error and call.ended < self._simulator.loaded_at
            if call is None or is_stale:
                call = self._make(named, repeat, instead_of=call)
        retries = [os.path.relpath(self._ledger.retry_file, self._simulator.study_folder)]
        for path in {*call.files, *(retries if call.error else [])} - self.needed:
            self.needed.add(path)
            needs(path)
        self._progress()
        return call

    def stop_if_hopeless(self, error_of: Callable[[Call], str], least: int = 0) -> None:
        """If no call has ever worked, and at least `least` have failed since this run began."""
        with unheard():
            self._ledger.refresh()
            calls = list(self._ledger.standing())
        self._has_worked = not all(map(error_of, calls))
        recent = sum(call.ended > self._simulator.loaded_at for call in calls)
        if calls and not self._has_worked and recent >= least:
            first = min(calls, key=lambda call: call.ended)
            raise CannotCall(
                f"Every call of '{self._simulator.label}' so far has failed. The first:\n  "
                f"{described(first, error_of(first), self._simulator)}\n"
                "If the cause lies outside the simulator's files, add --retry-failed once it is "
                "mended."
            )

    def _make(self, x: dict[str, float], repeat: int, instead_of: Call | None) -> Call:
        simulator, key = self._simulator, digest(self._simulator.key, call_key(x, repeat))
        folder = simulator.out / "calls" / simulator.key[:8] / key.hex()[:16]
        with slots.claim(simulator, key, self._progress):
            self._ledger.refresh()  # another trial may have made it meanwhile
            if (found := self._ledger.find(x, repeat)) and found != instead_of:
                return found
            with slots.resources(simulator, self._progress):
                simulator.require_unchanged()
                started = time.monotonic()
                outcome = self._attempt(x, folder)
                seconds = time.monotonic() - started
            simulator.require_unchanged()
            is_clean = not outcome.error and all(map(math.isfinite, outcome.outputs.values()))
            if is_clean and not simulator.keep_all:
                shutil.rmtree(folder, ignore_errors=True)
            kept = str(folder.relative_to(simulator.out)) if folder.exists() else ""
            if not is_clean and not outcome.error and len(outcome.outputs) == 1:
                outcome = Outcome({}, f"Its value is {next(iter(outcome.outputs.values()))}.")
            call = Call(x, repeat, *outcome, self._function.files, kept, seconds, time.time())
            self._ledger.add(call)
            if instead_of and not call.error:  # trials that met the failure must see this
                self._ledger.outdate_trials()
        return call

    def _attempt(self, x: dict[str, float], folder: Path, is_last: bool = False) -> Outcome:
        shutil.rmtree(folder, ignore_errors=True)  # what an interrupted call left
        try:
            if self._simulator.function:
                return self._function.call(x, folder, self._progress)
            folder.mkdir(parents=True)
            outcome = run_command(self._simulator, x, folder, self._progress)
        except Interrupted as interruption:
            time.sleep(2 * PAUSE_SECONDS)
            return Outcome({}, str(interruption)) if is_last else self._attempt(x, folder, True)
        time.sleep(PAUSE_SECONDS if outcome.error and not outcome.limit else 0)
        return outcome


def end_functions() -> None:
    while _open:
        _open.popitem()[1][1].end()
