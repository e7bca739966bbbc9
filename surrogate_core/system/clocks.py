"""Comparing times that come from other clocks than ours: a file server's, or another node's."""

import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from surrogate_core.core.file_attributes import SECOND_NS, is_rounded

DRIFT_SECONDS = 10.0  # after so long, a clock is read again
UNCERTAIN_NS = 2 * SECOND_NS  # both a file's time and our reading of its clock may be rounded
_TICK_NS = 20_000_000  # a file's times lag its clock by up to this

# By device: our monotonic time in nanoseconds, and then the time of a new file.
_readings: dict[int, tuple[int, int]] = {}


def may_be_since(time_ns: int, folder: Path, moment_ns: int) -> bool:
    """Return whether the time of a file in `folder` may be later than a `time.monotonic_ns()`.

    With whole seconds, a time up to UNCERTAIN_NS before that moment may be.
    """
    ours, theirs = _reading(folder)
    latest = time_ns + (SECOND_NS if is_rounded(time_ns) else _TICK_NS)
    return latest > theirs - (ours - moment_ns)


def time_after(earlier: Iterable[float]) -> float:
    """Return the time to store with an event, so that it follows those that other nodes stored."""
    return max([time.time(), *(each + 0.001 for each in earlier)])


def _reading(folder: Path) -> tuple[int, int]:
    """Return our time and the file system's. If no file can be made, ours stands for both."""
    now, device = time.monotonic_ns(), -1
    with suppress(OSError):
        last = _readings.get(device := folder.stat().st_dev)
        if not last or now - last[0] > DRIFT_SECONDS * SECOND_NS:
            with tempfile.TemporaryFile(dir=folder, prefix=".", buffering=0) as new:
                new.write(b"0")  # contents may be stamped by another server than names are
                stamped = os.fstat(new.fileno()).st_ctime_ns
                _readings[device] = time.monotonic_ns(), stamped
    return _readings.get(device) or (now, time.time_ns())
