"""`surrogate replay`: running one task again in this process, where a debugger works."""

import re
from collections.abc import Iterator
from contextlib import chdir

import numpy as np

from surrogate_core.core.digests import KEY_BYTES
from surrogate_core.core.errors import InputError
from surrogate_core.execution.forecasts import earlier_versions
from surrogate_core.execution.isolation.runner import run_task
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Status
from surrogate_core.sources.simulator.caller import end_sessions
from surrogate_core.study.planning.block import Block, Keys
from surrogate_core.study.planning.plan import Plan
from surrogate_core.trials.task import Result, Task


def find_task(plan: Plan, journal: Journal, trial: str) -> tuple[Block, Task]:
    """Return the task whose key starts with `trial`, and its block.

    A key from before the code was edited is found too, since debugging means editing it.
    """
    trial = trial.strip().lower()
    if not re.fullmatch(f"[0-9a-f]{{6,{2 * KEY_BYTES}}}", trial):
        raise InputError(
            f"{trial!r} is not a trial's key. Give at least its first 6 characters, from "
            "`surrogate status` or the variable `trial` of the results."
        )
    low, high = (np.bytes_(bytes.fromhex(trial.ljust(2 * KEY_BYTES, end))) for end in "0f")
    found: dict[bytes, tuple[Block, Task]] = {}
    for is_current in (True, False):
        for block, keys in _keys(plan, journal, is_current):
            for task in block.tasks(np.flatnonzero((keys >= low) & (keys <= high)).tolist()):
                found.setdefault(task.key, (block, task))
        if len(found) > 1:
            raise InputError(
                f"The keys of {len(found)} trials start with {trial}. Give more of it."
            )
        if found:
            return found.popitem()[1]
    raise InputError(f"{plan.study.path} has no trial {trial}.")


def replay(plan: Plan, journal: Journal, block: Block, task: Task) -> Result:
    """Run a task on its stored designs, or on new ones if there are none. Nothing is recorded."""
    stored = journal.locate(set(task.inputs.values()))
    inputs = {
        name: stored[key].read().result()
        if key in stored and stored[key].status is Status.ok
        else replay(plan, journal, *find_task(plan, journal, key.hex()))
        for name, key in task.inputs.items()
    }
    try:
        with chdir(plan.study.folder):
            return run_task(block.origin, task, inputs, lambda: None)
    finally:
        end_sessions()


def _keys(plan: Plan, journal: Journal, is_current: bool) -> Iterator[tuple[Block, Keys]]:
    history = [] if is_current else journal.history()
    for block in (*plan.calls, *plan.designs, *plan.work):
        if is_current:
            yield block, block.keys
        for code in earlier_versions(block.origin, history):
            yield block, block.keys_under(code)
