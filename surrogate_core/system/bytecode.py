"""Removing bytecode that may be older than its source."""

from contextlib import suppress
from glob import escape
from pathlib import Path


def remove_stale_bytecode(source: Path) -> None:
    """Make every version of Python compile `source` again, if it was changed after they last did.

    Python itself compares only the size and the second of modification. A quick edit keeps both,
    and so does a copy that preserves times. Neither can keep the time of change.
    """
    with suppress(OSError):
        changed = source.stat().st_ctime_ns
        for cached in source.with_name("__pycache__").glob(f"{escape(source.stem)}.*.pyc"):
            if cached.stat().st_mtime_ns <= changed:
                cached.unlink()
