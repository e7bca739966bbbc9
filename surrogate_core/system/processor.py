"""The name of this machine's processor."""

import platform
from contextlib import suppress
from pathlib import Path


def processor_name() -> str:
    with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
        return (
            next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
        )
    return platform.processor()
