"""Keeping Python's garbage collector from slowing the processes that load large libraries.

Imports make hundreds of thousands of objects that live for good. At its default pace the collector
goes through them again and again, and once more at exit, which is a quarter of a short command.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_seldom() -> None:
    """Make this process look for garbage seldom, and not at exit."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Hide all objects that exist at the end of the block from the collector, for good."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
