"""Starting processes, holding them to their limits, and ending everything that they started.

The process of a trial and the process of a simulator are both watched by a `Supervisor`.
"""

import ctypes
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Self

import psutil

from surrogate_core.system.launchers import LAUNCHER

PARENT_DEATH_SIGNAL, CHILD_SUBREAPER = 1, 36
CHECK_SECONDS = 0.1
SUSPENDED_SECONDS = 1.0  # a longer gap between two checks means that Slurm suspended the job
RELIST_SECONDS = 2.0  # finding a process's children means reading about every process
LAUNCHER_SECONDS = 8.0  # for an MPI launcher to end its ranks
# Users, Slurm and the kernel send these. An exit code above 128 is the program's own answer.
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_POOL_VARIABLE = "SURROGATE_POOL"


class ResourceLimits(NamedTuple):
    """The seconds without progress, and the bytes of memory, that one trial or call may take."""

    timeout: float
    memory: int | None = None

    def exceeds(self, name: str, size: float) -> bool:
        """Return whether the limit `name` is above `size`, at which an earlier attempt failed."""
        return (getattr(self, name) or math.inf) > size


class ResourcePool(NamedTuple):
    """The memory and cores that the workers under one process share."""

    owner: int  # a process id
    size: int  # in bytes
    workers: int
    cores: int

    def as_environment(self) -> dict[str, str]:
        return {_POOL_VARIABLE: " ".join(map(str, self))}

    @classmethod
    def inherited(cls) -> Self | None:
        text = os.environ.get(_POOL_VARIABLE)
        return cls(*map(int, text.split())) if text else None


class ProcessFailure(Exception):
    """A supervised process ended, or passed a limit, before it answered.

    The text completes a sentence about the process, such as "exited with code 7". A process that
    was `killed` from outside may not be to blame: its whole job may be ending.
    """

    def __init__(
        self, text: str, kind: Literal["timeout", "memory", "exit", "killed"], limit: float = 0
    ) -> None:
        super().__init__(text)
        self.kind, self.limit = kind, limit

    @classmethod
    def of_exit(cls, code: int) -> Self:
        if code >= 0:
            return cls(f"exited with code {code}", "exit")
        text = f"was ended by signal {-code} ({signal.strsignal(-code)})"
        return cls(text, "killed" if -code in _FROM_OUTSIDE else "exit")

    @classmethod
    def of_memory(cls, limit: int) -> Self:
        return cls(f"passed the memory limit of {size_text(limit)}", "memory", limit)


class ProcessTree:
    """A process and, if it may have started any, its descendants."""

    def __init__(self, pid: int, has_children: bool = True) -> None:
        self._pid, self.has_children = pid, has_children
        self._members: list[psutil.Process] = []
        self._listed = -RELIST_SECONDS

    def memory(self) -> int:
        """Return the resident memory of all the processes, in bytes."""
        if time.monotonic() - self._listed > RELIST_SECONDS:
            self._listed = time.monotonic()
            with suppress(psutil.Error):
                head = psutil.Process(self._pid)
                self._members = [head, *(head.children(True) if self.has_children else [])]
        total = 0
        for member in self._members:
            with suppress(psutil.Error):
                total += member.memory_info().rss
        return total


class Supervisor:
    """Waits for a process, and holds it to a timeout and a memory limit meanwhile.

    `on_check` is called ten times a second, and may raise to end the wait. `grace` is a number of
    seconds on top of the timeout, for imports. Time spent suspended does not count.
    """

    def __init__(
        self, limits: ResourceLimits, on_check: Callable[[], None], grace: float = 0
    ) -> None:
        self._limits, self._on_check, self._checked = limits, on_check, time.monotonic()
        self.restart_timeout(grace)

    def restart_timeout(self, grace: float = 0) -> None:
        self._since, self._allowed = time.monotonic(), self._limits.timeout + grace

    def wait(self, is_ready_within: Callable[[float], bool], tree: ProcessTree | None) -> None:
        """Return once the process is ready, or raise ProcessFailure if it passes a limit first."""
        timeout, memory = self._limits
        while True:
            if (gap := (now := time.monotonic()) - self._checked) >= CHECK_SECONDS:
                self._checked = now
                if gap > SUSPENDED_SECONDS:
                    self._since = min(self._since + gap - CHECK_SECONDS, now)
                if tree and memory and tree.memory() > memory:
                    raise ProcessFailure.of_memory(memory)
                self._on_check()
                if now - self._since > self._allowed and not is_ready_within(0):
                    raise ProcessFailure(f"timed out after {timeout:g} seconds", "timeout", timeout)
            if is_ready_within(CHECK_SECONDS):
                return


def start_process(arguments: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start a program out of reach of Ctrl-C, which must leave work pending and not failed."""
    return subprocess.Popen(arguments, stdin=subprocess.DEVNULL, start_new_session=True, **options)


class ChildProcess:
    """A program that is ended together with everything that it started, even a daemon."""

    def __init__(self, arguments: Sequence[str], **options: Any) -> None:
        set_process_option(CHILD_SUBREAPER, 1)  # orphans then stay our descendants
        self._others = _descendants()
        self.process = start_process(arguments, **options)
        self.tree = ProcessTree(self.process.pid)

    def has_ended_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def end(self, on_wait: Callable[[], None] = lambda: None) -> None:
        """End it. `on_wait` is called while an MPI launcher ends its ranks."""
        left = _descendants() - self._others
        _end_launchers(left, on_wait)
        kill(-self.process.pid)
        self.process.wait()
        if left:
            end_descendants(spared=self._others)


def module_command(module: str, *arguments: object) -> list[str]:
    """Return the command that runs one of our modules, whatever lies in its working folder."""
    return [sys.executable, "-P", "-u", "-m", module, *map(str, arguments)]


def end_descendants(spared: Set[psutil.Process] = frozenset()) -> None:
    """Kill the descendants of this process, and wait until they are gone."""
    for _ in range(10):  # a survivor may start another while it is being ended
        if not (left := _descendants() - spared):
            return
        _end_launchers(left, lambda: None)
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=0.5)


def _end_launchers(processes: Set[psutil.Process], on_wait: Callable[[], None]) -> None:
    """Have the MPI launchers among these processes end their ranks, and wait until they have.

    Ranks on other nodes, and all those of `srun`, are not our descendants. If their launcher were
    killed, they would keep their cores and their licence.
    """
    if not (launchers := set(filter(_is_live_launcher, processes))):
        return
    deadline = time.monotonic() + LAUNCHER_SECONDS
    # Or a script would go on to its next line. Ranks and daemons are their launcher's to end.
    for process in processes - launchers:
        with suppress(psutil.Error):
            if launchers.isdisjoint(process.parents()):
                process.kill()
    for launcher in launchers:
        with suppress(psutil.Error):
            if launcher.name() != "srun" or launchers.isdisjoint(launcher.parents()):
                launcher.terminate()  # an inner `srun` is how a launcher reaches other nodes
    while any(map(_is_live_launcher, launchers)) and time.monotonic() < deadline:
        with suppress(Exception):  # whatever else has gone wrong, the ranks must end
            on_wait()
        time.sleep(CHECK_SECONDS)


def _is_live_launcher(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(LAUNCHER.fullmatch(process.name())) and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(pid: int) -> None:
    """Kill a process if it still exists. A negative number stands for that process's group."""
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)


def set_process_option(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def size_text(size: float) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))
