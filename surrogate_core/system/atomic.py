"""Atomic writes of small files: neither a reader nor a power cut ever finds a part of one."""

import json
import os
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from surrogate_core.core.file_attributes import refresh


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Replace the file, and return once it is on the disk. Its folder is made if need be.

    The file has the permissions `mode`, less the umask, from the moment that it exists.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with open(draft, "wb", opener=partial(os.open, mode=mode)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Flush the folder's list of names to the disk, if the file system supports that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content).encode())


def read_json(path: Path) -> Any:
    """Return the file's content, or None if it is missing, empty or cut short."""
    refresh(path)
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
