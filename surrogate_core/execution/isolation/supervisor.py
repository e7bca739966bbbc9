"""The worker's side of running trials in other processes.

Signals cannot stop native code, so a timeout needs a process to kill. Each plug-in has its own,
which keeps one plug-in's global state from another, and tells whose data a file is.
"""

import select
import socket
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

import psutil

from surrogate_core.execution import allocation
from surrogate_core.execution.isolation.delegation import Delegation
from surrogate_core.execution.isolation.dependency_tracker import DependencyTracker
from surrogate_core.execution.isolation.fork_server import ForkServer
from surrogate_core.execution.isolation.runner import (
    HEARTBEAT_SECONDS,
    LOADING_SECONDS,
    LONGEST_BATCH_SECONDS,
    WAITING,
    Halted,
    Request,
    failure_record,
)
from surrogate_core.journal.record import Dependencies, Record, Status
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.file_tracking import FileEvent
from surrogate_core.system.processes import (
    CHECK_SECONDS,
    ProcessFailure,
    ProcessTree,
    ResourcePool,
    Supervisor,
    size_text,
)
from surrogate_core.trials.task import Task

MOST_RUNNERS = 8
PAUSE_SECONDS = 0.5  # for the signal that killed a runner to reach its worker too
CLEANING_SECONDS = 10  # for a reaper to end all that its runner started
FULL = 0.9  # of a pool, which leaves time to act before Slurm or the kernel ends the whole job
RESERVE = 0.05  # of the machine's memory

# Is called often while a batch runs, and may raise Halted. Once it is certain that the running task
# will be the batch's last, the argument is the number of tasks that the batch runs, and else 0.
OnCheck = Callable[[int], None]


class _RunnerProcess:
    """A worker's handle on one runner."""

    def __init__(
        self, server: ForkServer, origin: Origin, study_folder: str, pool: ResourcePool | None
    ) -> None:
        self.connection, self._lifeline = server.start_runner(origin, pool)
        self.files = DependencyTracker(origin, study_folder)
        self.tree: ProcessTree | None = None  # known once it has started
        self.has_served = False
        self._poll = select.poll()
        self._poll.register(self.connection, select.POLLIN)

    def is_ready_within(self, seconds: float) -> bool:
        """Return whether it has sent a message or has died, which always closes its socket."""
        return bool(self._poll.poll(1000 * seconds))

    def receive(self) -> Any:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            raise self._wait_for_reaper() from None

    def end(self) -> None:
        with self._lifeline, self.connection, suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)
            self._wait_for_reaper()

    def _wait_for_reaper(self) -> ProcessFailure:
        """Wait until all that the runner started has ended, and return how the runner did."""
        self._lifeline.settimeout(CLEANING_SECONDS)
        with suppress(OSError, ValueError):
            return ProcessFailure.of_exit(int(self._lifeline.recv(100)))
        return ProcessFailure("was lost", "killed")


class TrialSupervisor:
    """Runs one worker's tasks in runners, and turns a hang or a crash into that task's record.

    `pool` is for a worker that has inherited none. `server` is a fork server that it shares.
    """

    def __init__(
        self, study_folder: str, pool: ResourcePool | None = None, server: ForkServer | None = None
    ) -> None:
        self._study_folder, self._owns_server = study_folder, server is None
        self._server, self._given_pool = server or ForkServer(study_folder), pool
        self._runners: dict[tuple[str | None, bytes], _RunnerProcess] = {}  # latest used last
        self._pool = pool or ResourcePool.inherited() or allocation.pool(allocation.cores())
        self._all_workers = ProcessTree(self._pool.owner)
        self._done = 0  # how many tasks of the current request have a record

    def run(
        self, request: Request, on_check: OnCheck = lambda _: None, calls: Delegation | None = None
    ) -> Generator[tuple[Record, Dependencies], None, None]:
        """Yield the records of the first tasks, in order: at least one, and not always all.

        A task that may not be to blame for the end of its process gets one more try in a new one.
        With `calls`, the tasks are runs, which hand their calls to it.
        """
        origin, request = request.origin, request._replace(delegates=calls is not None)
        identity, self._done = (origin.plugin, origin.code.version), 0
        for is_second_try in (False, True):
            runner, is_alive = self._take_runner(identity, origin), False
            try:
                crash = yield from self._run_in(runner, request, on_check, calls)
                is_alive = crash is None
            finally:
                if is_alive:
                    self._runners[identity] = runner
                else:
                    runner.end()
            if crash is None or self._done == len(request.tasks):
                return
            record, may_be_innocent = crash
            if is_second_try and runner.tree is None:
                raise Halted("A worker cannot start the process for its trials.")
            if is_second_try or not may_be_innocent:
                yield record, runner.files.dependencies(origin, request.tasks[self._done], True)
                return
            request = request._replace(tasks=request.tasks[: self._done + 1])

    def close(self) -> None:
        while self._runners:
            self._runners.popitem()[1].end()
        if self._owns_server:
            self._server.end()

    def _take_runner(self, identity: tuple[str | None, bytes], origin: Origin) -> _RunnerProcess:
        if runner := self._runners.pop(identity, None):
            if not runner.is_ready_within(0) and not runner.files.is_outdated():
                return runner
            runner.end()
        if len(self._runners) >= MOST_RUNNERS:
            self._runners.pop(next(iter(self._runners))).end()
        return _RunnerProcess(self._server, origin, self._study_folder, self._given_pool)

    def _run_in(
        self, runner: _RunnerProcess, request: Request, on_check: OnCheck, calls: Delegation | None
    ) -> Generator[tuple[Record, Dependencies], None, tuple[Record, bool] | None]:
        """Yield the records that one runner gives for the request's remaining tasks.

        If the runner fails, return the record of that, and whether its task may be innocent.
        """
        begun = started = time.monotonic()

        def check() -> None:
            is_overdue = time.monotonic() - begun > LONGEST_BATCH_SECONDS + 2 * CHECK_SECONDS
            is_last = is_overdue and runner.tree and not runner.is_ready_within(0)
            on_check(self._done + 1 if is_last else 0)
            if runner.tree:
                self._require_room_for_others(runner.tree.memory())

        supervisor = Supervisor(request.limits, check, 0 if runner.tree else LOADING_SECONDS)
        with suppress(OSError):  # receiving then finds it dead
            runner.connection.send(request._replace(tasks=request.tasks[self._done :]))
        while True:
            try:
                supervisor.wait(runner.is_ready_within, runner.tree)
                reply = runner.receive()
            except ProcessFailure as failure:
                record = failure_record(failure, time.monotonic() - started)
                return record, _may_be_innocent(failure, runner)
            if isinstance(reply, Record):
                if reply.status is Status.crashed:  # for want of memory, as below
                    return reply, runner.has_served
                task, failed = request.tasks[self._done], reply.status is not Status.ok
                yield reply, runner.files.dependencies(request.origin, task, failed)
                self._done, runner.has_served = self._done + 1, True
                started = time.monotonic()
                supervisor.restart_timeout(HEARTBEAT_SECONDS)
            elif isinstance(reply, float):
                supervisor.restart_timeout(reply + HEARTBEAT_SECONDS)
            elif isinstance(reply, FileEvent):
                runner.files.note(reply)
                if runner.tree:
                    runner.tree.has_children = runner.files.has_spawned
            elif isinstance(reply, int):
                runner.tree = ProcessTree(reply, has_children=False)
                begun = started = time.monotonic()
                supervisor.restart_timeout(LOADING_SECONDS)
            elif calls and isinstance(reply, Task):
                calls.start(reply)
            elif calls and reply == WAITING:  # each call has a supervisor and a timeout of its own
                key, record = calls.wait(lambda: on_check(0))
                if record.status is not Status.ok:  # not the simulator but its caller has failed
                    return record, False
                with suppress(OSError):
                    runner.connection.send({key: record.result()})
                supervisor.restart_timeout(HEARTBEAT_SECONDS)
            elif isinstance(reply, Halted):
                raise reply
            else:
                return None

    def _require_room_for_others(self, used: int) -> None:
        """Let a trial pass its worker's share of the memory only while the others leave room."""
        room = FULL * self._pool.size
        share = room / self._pool.workers
        if used < share / 2:  # the libraries and the idle processes take some of the share
            return
        machine = psutil.virtual_memory()
        is_machine_full = machine.available < RESERVE * machine.total
        if is_machine_full or (used > share and self._all_workers.memory() > room):
            raise ProcessFailure(
                f"ran out of memory: its workers have {size_text(self._pool.size)} in all. "
                "Use fewer workers, or a larger allocation",
                "memory",
            )


def _may_be_innocent(failure: ProcessFailure, runner: _RunnerProcess) -> bool:
    if failure.kind == "memory":
        return runner.has_served  # earlier tasks may have leaked it
    if failure.kind == "killed" or (failure.kind == "exit" and runner.tree is None):
        time.sleep(PAUSE_SECONDS)
        return True
    return False
