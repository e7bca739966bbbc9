"""Folders of append-only files, which is how both the journal and the ledger are stored.

The two have different records, but the same rules:

- Each writer has a file of its own, so writing needs no lock.
- Each record has a checksum. A writer that dies loses only the record that it was writing.
- A writer never appends after a torn record. It starts another file instead.
- Files only grow, so a reader goes on from the end of the last whole record that it has read.
- Of several records for one key, the first success counts, or else the last failure.
"""

import os
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from surrogate_core.core.digests import signature
from surrogate_core.core.file_attributes import names_in, refresh
from surrogate_core.system.atomic import sync_folder


class AppendOnlyWriter:
    """Appends records to a file of its own in a folder."""

    _stream: BinaryIO

    def __init__(self, folder: Path, suffix: str) -> None:
        self.folder, self._suffix = folder, suffix
        self._path, self._size = folder, 0  # the size if every write so far has succeeded

    @contextmanager
    def appending(self, sync: bool = True) -> Iterator[bool]:
        """Open the file for `write`, and give whether it is a new one.

        With `sync`, the records survive a power cut, and show on other hosts, once the block ends.
        """
        found = signature(self._path)
        if is_new := not found or found.size != self._size:
            name = f"{time.time_ns()}-{uuid.uuid4().hex[:12]}{self._suffix}"
            self._path, self._size = self.folder / name, 0
            self.folder.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as self._stream:
            yield is_new
            if sync:
                os.fsync(self._stream.fileno())
        if is_new:
            sync_folder(self.folder)

    def write(self, record: bytes) -> None:
        self._size += len(record)
        self._stream.write(record)
        self._stream.flush()


def unread_parts(
    folder: Path, suffix: str, read_to: Mapping[str, int]
) -> Iterator[tuple[Path, BinaryIO]]:
    """Yield each file that has more than `read_to` gives for its stem, opened at that offset.

    Every file is opened and read from, since a size alone may come from this node's cache.
    """
    for name in sorted(names_in(folder)):
        if name.endswith(suffix) and _has_byte(
            f"{folder}/{name}", start := read_to.get(name.removesuffix(suffix), 0)
        ):
            with (path := folder / name).open("rb") as stream:
                stream.seek(start)
                yield path, stream


def _has_byte(file: str, offset: int) -> bool:
    refresh(file)
    with suppress(FileNotFoundError, IsADirectoryError):
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return bool(os.pread(descriptor, 1, offset))
        finally:
            os.close(descriptor)
    return False
