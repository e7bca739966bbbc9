"""The format of one file of the journal. `system.append_only` gives the rules for writing it.

A file is its header line, then frames: the CRC-32 of the rest of the frame, the payload's length,
a key, a kind, a number, the payload. Reading stops at the first frame that is cut short or damaged.

A record's kind is its status, and its number is its seconds. A frame of kind DEPENDENCIES gives the
dependencies of the records after it, and its number is the time of writing. Its payload is empty if
the file already has it.
"""

import os
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from surrogate_core.core.errors import InputError
from surrogate_core.journal.record import Dependencies, Record
from surrogate_core.system.append_only import AppendOnlyWriter

SUFFIX = ".journal"
DEPENDENCIES = 255
_NAME = b"surrogate-core journal "
_HEADER = _NAME + b"1\n"
_CHECKSUM = struct.Struct("<I")
_FRAME = struct.Struct("<I12sBd")


def read_frames(stream: BinaryIO) -> Iterator[tuple[bytes, int, float, bytes, int]]:
    """Yield the key, kind, number, payload and end of each whole frame from the stream's place."""
    if not stream.tell() and (header := stream.readline(100)) != _HEADER:
        if header.startswith(_NAME) and header.endswith(b"\n"):
            version = header[len(_NAME) :].decode(errors="replace").strip()
            raise InputError(
                f"{stream.name} has journal format {version}, "
                "which is newer than this surrogate-core reads. Upgrade it."
            )
        return
    size, head_size = os.fstat(stream.fileno()).st_size, _CHECKSUM.size + _FRAME.size
    end = stream.tell()
    while len(head := stream.read(head_size)) == head_size:
        length, key, kind, number = _FRAME.unpack_from(head, _CHECKSUM.size)
        if (end := end + head_size + length) > size:
            return
        payload = stream.read(length)
        if _CHECKSUM.unpack_from(head)[0] != zlib.crc32(head[_CHECKSUM.size :] + payload):
            return
        yield key, kind, number, payload, end


class JournalWriter(AppendOnlyWriter):
    """Appends records, and the dependencies that they have, to a journal file of its own."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, SUFFIX)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Open the file for `append`. The records are on the disk once the block ends."""
        self._latest: Dependencies | None = None
        with self.appending() as is_new:
            if is_new:
                self._declared: set[bytes] = set()
                self.write(_HEADER)
            yield

    def append(self, key: bytes, record: Record, dependencies: Dependencies) -> None:
        if dependencies is not self._latest:
            self._declare(dependencies)
        self._write_frame(key, *record)

    def _declare(self, dependencies: Dependencies) -> None:
        chain = [dependencies]
        while (parent := chain[-1].parent) and parent.key not in self._declared:
            chain.append(parent)
        for link in reversed(chain):
            payload = b"" if link.key in self._declared else link.payload
            self._write_frame(link.key, DEPENDENCIES, time.time(), payload)
            self._declared.add(link.key)
        self._latest = dependencies

    def _write_frame(self, key: bytes, kind: int, number: float, payload: bytes) -> None:
        body = _FRAME.pack(len(payload), key, kind, number) + payload
        self.write(_CHECKSUM.pack(zlib.crc32(body)) + body)
