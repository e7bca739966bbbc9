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
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from surrogate_core.core.digests import signature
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
    folder: Path, suffix: str, read_to: Mapping[str, int], trust_sizes: bool = False
) -> Iterator[tuple[Path, BinaryIO]]:
    """Yield each file of the folder, opened at the offset that `read_to` has for its stem.

    With `trust_sizes`, a file that has not grown is skipped. That is quicker, but on a network
    file system only opening a file is sure to show what another host has just written.
    """
    for path in sorted(folder.glob(f"*{suffix}")):
        start = read_to.get(path.stem, 0)
        if (found := signature(path)) and not (trust_sizes and found.size <= start):
            with path.open("rb") as stream:
                stream.seek(start)
                yield path, stream
