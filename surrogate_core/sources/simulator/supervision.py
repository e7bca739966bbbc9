"""Starting a simulator's process, holding it to its limits, and ending all that it started."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psutil

from surrogate_core.sources.simulator.simulator import Outcome, Simulator
from surrogate_core.system.environment import ONE_THREAD
from surrogate_core.system.processes import (
    CHILD_SUBREAPER,
    ProcessTree,
    set_process_option,
    size_text,
)

CHECK_SECONDS = 0.1
STOPPED_SECONDS = 1.0  # a longer gap between two checks means that Slurm suspended the job
# What users, Slurm and the kernel send. An exit code above 128 is the program's own answer.
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Interrupted(Exception):
    """The process was killed from outside, which may be no fault of the call."""


class Child:
    def __init__(self, simulator: Simulator, arguments: Sequence[str], **options: Any) -> None:
        self._simulator = simulator
        environment = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
        if simulator.cores:
            environment |= dict.fromkeys(ONE_THREAD, str(simulator.cores))
        set_process_option(CHILD_SUBREAPER, 1)  # even a daemon then stays our descendant
        self._others = set(psutil.Process().children(recursive=True))
        self.process = subprocess.Popen(
            arguments, env=environment, stdin=subprocess.DEVNULL, start_new_session=True, **options
        )
        self._family = ProcessTree(self.process.pid, has_children=True)

    def has_ended_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def watch(
        self,
        is_done_within: Callable[[float], bool],
        progress: Callable[[], None],
        grace: float = 0,
    ) -> Outcome | None:
        """Wait for the end of a call. Gives an outcome only if it passed a limit."""
        timeout, memory = self._simulator.timeout, self._simulator.memory
        left, checked = timeout + grace, time.monotonic()
        while not is_done_within(CHECK_SECONDS):
            progress()
            left -= min(-checked + (checked := time.monotonic()), STOPPED_SECONDS)
            if left < 0:
                return Outcome({}, f"It timed out after {timeout:g} seconds.", ("timeout", timeout))
            if memory and self._family.memory() > memory:
                return Outcome(
                    {}, f"It passed its memory, {size_text(memory)}.", ("memory", memory)
                )
        return None

    def failure(self) -> Outcome:
        """For a process that has ended by itself."""
        code = self.process.wait()
        cause = f"exited with code {code}"
        if code < 0:
            cause = f"was ended by signal {-code} ({signal.strsignal(-code)})"
        if -code in _FROM_OUTSIDE:
            raise Interrupted(f"It {cause}.")
        return Outcome({}, f"It {cause}.")

    def end(self) -> None:
        with suppress(OSError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for _ in range(10):  # a survivor may start another while it is being ended
            left = set(psutil.Process().children(recursive=True)) - self._others
            if not left:
                return
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(left, timeout=0.5)
