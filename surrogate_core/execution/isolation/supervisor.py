"""Runs tasks in other processes, so that a hang or a crash costs only its own trial.

Signals cannot stop native code, so a deadline needs a process to kill. Each plug-in has its own,
which keeps one's global state from another and tells whose data a file is.
"""

import signal
import time
from collections.abc import Callable, Generator
from typing import NamedTuple

from surrogate_core.execution.isolation.handles import ForkServer, RunnerProcess
from surrogate_core.execution.isolation.memory import MemoryRule, past_limit, pool_of_this_worker
from surrogate_core.execution.isolation.messages import (
    HEARTBEAT_SECONDS,
    LOADING_SECONDS,
    LONGEST_BATCH_SECONDS,
    Halt,
    Limits,
    Request,
)
from surrogate_core.journal.dependencies import Dependencies
from surrogate_core.journal.record import Record, Status
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.file_tracking import Event
from surrogate_core.system.processes import Pool, ProcessTree

CHECK_SECONDS = 0.1
STOPPED_SECONDS = 1.0  # a longer gap between two checks means that this process stood still
MOST_RUNNERS = 8
# What users and Slurm send. A whole job is ending then, or the kernel is short of memory.
_FROM_OUTSIDE = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
PAUSE_SECONDS = 0.5  # for the same signal to reach this worker

# Told whether the task that is running will be the batch's last. It may raise Halted.
Attend = Callable[[bool], None]


class Halted(Exception):
    """The tasks that have no record yet stay pending, for the reason given."""


class _Death(NamedTuple):
    record: Record
    doubtful: bool  # the task may not be to blame, so it gets another try in a new process


class TrialSupervisor:
    def __init__(self, study_folder: str, pool: Pool | None = None) -> None:
        """`pool` is for a process that has inherited none."""
        self._study_folder, self._pool = study_folder, pool
        self._nursery = ForkServer(study_folder, pool)
        self._runners: dict[tuple[str | None, bytes], RunnerProcess] = {}  # latest used last
        self._memory = MemoryRule(pool or pool_of_this_worker())

    def run(
        self, request: Request, attend: Attend = lambda _: None
    ) -> Generator[tuple[Record, Dependencies], None, None]:
        """The records of the first tasks, in order: at least one, and not always all."""
        origin = request.origin
        identity = (origin.plugin, origin.code.version)
        for is_second_try in (False, True):
            runner = self._take_runner(identity, origin)
            before, alive = runner.tasks_done, False
            try:
                death = yield from self._converse(runner, request, attend)
                alive = death is None
            finally:
                if alive:
                    self._runners[identity] = runner
                else:
                    runner.end()
            left = request.tasks[runner.tasks_done - before :]
            if death is None or not left:
                return
            if is_second_try and runner.family is None:
                raise Halted("A worker cannot start the process for its trials.")
            if is_second_try or not death.doubtful:
                yield death.record, runner.reads.basis(origin, left[0], failed=True)
                return
            request = request._replace(tasks=left[:1])

    def close(self) -> None:
        while self._runners:
            self._runners.popitem()[1].end()
        self._nursery.end()

    def _take_runner(self, identity: tuple[str | None, bytes], origin: Origin) -> RunnerProcess:
        if runner := self._runners.pop(identity, None):
            if not runner.speaks_within(0) and not runner.reads.is_outdated():
                return runner
            runner.end()
        if len(self._runners) >= MOST_RUNNERS:
            self._runners.pop(next(iter(self._runners))).end()
        if self._nursery.has_ended():
            self._nursery.end()
            self._nursery = ForkServer(self._study_folder, self._pool)
        return self._nursery.start_runner(origin)

    def _converse(
        self, runner: RunnerProcess, request: Request, attend: Attend
    ) -> Generator[tuple[Record, Dependencies], None, _Death | None]:
        timeout, tasks = request.limits.timeout, iter(request.tasks)
        begun = started = heard = checked = time.monotonic()
        grace = 0.0 if runner.family else LOADING_SECONDS
        while True:
            if (now := time.monotonic()) - checked >= CHECK_SECONDS:
                if now - checked > STOPPED_SECONDS:  # Slurm suspended the job: no trial's fault
                    heard = min(heard + now - checked, now)
                checked = now
                overdue = now - begun > LONGEST_BATCH_SECONDS + 2 * CHECK_SECONDS
                attend(overdue and runner.family is not None and not runner.speaks_within(0))
                if death := self._check_memory(runner, request.limits, now - started):
                    return death
                late = now - heard > timeout + grace + HEARTBEAT_SECONDS
                if late and not runner.speaks_within(0):
                    message = f"No progress for {timeout:g} seconds."
                    record = Record.of(
                        Status.timeout, now - started, message=message, timeout=timeout
                    )
                    return _Death(record, doubtful=False)
            try:
                if request.tasks:
                    runner.connection.send(request)
                    request = request._replace(tasks=[])
                if not runner.speaks_within(CHECK_SECONDS):
                    continue
                reply = runner.connection.recv()
            except (EOFError, OSError):
                return _death_of(runner, now - started)

            if isinstance(reply, Record):
                if reply.status is Status.crashed:  # for want of memory
                    return _Death(reply, doubtful=runner.tasks_done > 0)
                runner.tasks_done += 1
                failed = reply.status is not Status.ok
                yield reply, runner.reads.basis(request.origin, next(tasks), failed)
                started = heard = time.monotonic()
            elif isinstance(reply, float):
                heard, grace = time.monotonic(), reply
            elif isinstance(reply, Event):
                runner.reads.note(reply)
            elif isinstance(reply, int):
                runner.family = ProcessTree(reply, has_children=False)
                begun = started = heard = time.monotonic()
            elif isinstance(reply, Halt):
                raise Halted(reply.reason)
            else:
                return None

    def _check_memory(self, runner: RunnerProcess, limits: Limits, seconds: float) -> _Death | None:
        if runner.family is None:
            return None
        runner.family.has_children = runner.reads.files.has_spawned
        used = runner.family.memory()
        if limits.memory and used > limits.memory:
            facts = {"message": past_limit(limits.memory), "memory": limits.memory}
        elif self._memory.crowds_out_others(used):
            facts = {"message": self._memory.explain()}
        else:
            return None
        # Earlier tasks may have leaked it.
        return _Death(Record.of(Status.crashed, seconds, **facts), doubtful=runner.tasks_done > 0)


def _death_of(runner: RunnerProcess, seconds: float) -> _Death:
    code = runner.exit_code()
    if code is None:
        cause = "was lost"
    elif code < 0:
        cause = f"was ended by signal {-code} ({signal.strsignal(-code)})"
    else:
        cause = f"exited with code {code}"
    doubtful = code is None or -code in _FROM_OUTSIDE or runner.family is None
    if doubtful:
        time.sleep(PAUSE_SECONDS)
    message = f"The trial's process {cause}."
    return _Death(Record.of(Status.crashed, seconds, message=message), doubtful)
