"""The limits of this process's control groups, in version 1 or 2.

A batch system sets them on the job's group, some levels above that of the process. Dask and psutil
do not look there.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIP, HIERARCHIES = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limits() -> Iterator[int]:
    """Yield each limit on memory, in bytes."""
    for group in _groups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            yield from _numbers(group / name)


def core_limits() -> Iterator[int]:
    """Yield each quota of CPU time, rounded up to whole cores."""
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            match [number for name in names for number in _numbers(group / name)]:
                case [quota, period]:
                    yield math.ceil(quota / period)


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's group and of all the groups above it."""
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (HIERARCHIES / controllers / each for each in (group, *group.parents))


def _numbers(path: Path) -> list[int]:
    """Return the numbers in a file, without the "max" or -1 that stands for no limit."""
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""
