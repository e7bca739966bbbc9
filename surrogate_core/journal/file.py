"""One file of the journal: append-only, checksummed, and with a single writer.

A file is its header line, then frames: the CRC-32 of the rest of the frame, the payload's length,
a key, a kind, a number, the payload. Reading stops at the first frame that is cut short or damaged,
so a writer that dies loses only the record that it was writing.

A record's kind is its status, and its number its seconds. A frame of kind DEPENDENCIES gives the
basis of
the records after it, and its number is the time of writing. Its payload is empty if the file
already has it.
"""

import os
import struct
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from surrogate_core.core.errors import InputError
from surrogate_core.journal.dependencies import Dependencies
from surrogate_core.journal.record import Record

DEPENDENCIES = 255
_NAME = b"surrogate-core journal "
_HEADER = _NAME + b"1\n"
_CHECKSUM = struct.Struct("<I")
_FRAME = struct.Struct("<I12sBd")


class Frame(NamedTuple):
    key: bytes
    kind: int
    number: float
    payload: bytes
    end: int  # in the file


def read_frames(path: Path, start: int = 0) -> Iterator[Frame]:
    """The whole frames from `start` on, which is 0 or the end of a frame."""
    with path.open("rb") as stream:
        header = stream.readline(100)
        if header != _HEADER:
            if header.startswith(_NAME) and header.endswith(b"\n"):
                version = header[len(_NAME) :].decode(errors="replace").strip()
                raise InputError(
                    f"{path} has journal format {version}, "
                    "which is newer than this surrogate-core reads. Upgrade it."
                )
            return
        size, head_size = os.fstat(stream.fileno()).st_size, _CHECKSUM.size + _FRAME.size
        end = stream.seek(start or len(_HEADER))
        while len(head := stream.read(head_size)) == head_size:
            length, key, kind, number = _FRAME.unpack_from(head, _CHECKSUM.size)
            if (end := end + head_size + length) > size:
                return
            payload = stream.read(length)
            if _CHECKSUM.unpack_from(head)[0] != zlib.crc32(head[_CHECKSUM.size :] + payload):
                return
            yield Frame(key, kind, number, payload, end)


class JournalWriter:
    """Appends to a file of its own, and starts another rather than write after a torn frame."""

    _stream: BinaryIO
    _size: int  # of the file, if every write so far has succeeded

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._start_file()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Records appended in here then survive a power cut, and show on other hosts."""
        if not self._path.exists() or self._path.stat().st_size != self._size:
            self._start_file()
        self._basis: Dependencies | None = None
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as self._stream:
            if not self._size:
                self._size = self._stream.write(_HEADER)
            yield
            self._stream.flush()
            os.fsync(self._stream.fileno())

    def append(self, key: bytes, record: Record, basis: Dependencies) -> None:
        if basis is not self._basis:
            self._declare(basis)
        self._write(key, record.status, record.seconds, record.payload)
        self._stream.flush()

    def _start_file(self) -> None:
        self._path = self.folder / f"{time.time_ns()}-{uuid.uuid4().hex[:12]}.journal"
        self._size = 0
        self._declared: set[bytes] = set()

    def _declare(self, basis: Dependencies) -> None:
        chain = [basis]
        while (parent := chain[-1].parent) and parent.key not in self._declared:
            chain.append(parent)
        for link in reversed(chain):
            payload = b"" if link.key in self._declared else link.payload
            self._write(link.key, DEPENDENCIES, time.time(), payload)
            self._declared.add(link.key)
        self._basis = basis

    def _write(self, key: bytes, kind: int, number: float, payload: bytes) -> None:
        body = _FRAME.pack(len(payload), key, kind, number) + payload
        self._size += _CHECKSUM.size + len(body)
        self._stream.write(_CHECKSUM.pack(zlib.crc32(body)) + body)
