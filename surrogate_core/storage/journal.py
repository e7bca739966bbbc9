"""Append-only files of checksummed records, one file per writer.

A file is its header line, then frames: the CRC-32 of the rest of the frame, the payload's length,
the key, the status, the seconds, the payload. Reading stops at the first frame that is cut short or
damaged, so a writer that dies loses only the record that it was writing.
"""

import os
import struct
import sys
import time
import uuid
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

from surrogate_core.errors import InputError
from surrogate_core.storage.record import Record, Status

_NAME = b"surrogate-core journal "
_HEADER = _NAME + b"1\n"
_CHECKSUM = struct.Struct("<I")
_FRAME = struct.Struct("<I12sBd")


class Entry(NamedTuple):
    """Where a record is, with what planning needs to know of it."""

    file: str
    offset: int
    length: int
    status: Status
    seconds: float

    def read(self) -> Record:
        with Path(self.file).open("rb") as stream:
            return self.read_from(stream)

    def read_from(self, stream: BinaryIO) -> Record:
        stream.seek(self.offset)
        return Record(self.status, self.seconds, stream.read(self.length))


class JournalWriter:
    """Owns one new file. No file is ever reopened, so nothing is written after a torn frame."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = (folder / f"{time.time_ns()}-{uuid.uuid4().hex[:12]}.journal").open("xb")
        self._file.write(_HEADER)

    def append(self, key: bytes, record: Record) -> None:
        body = _FRAME.pack(len(record.payload), key, record.status, record.seconds) + record.payload
        self._file.write(_CHECKSUM.pack(zlib.crc32(body)) + body)
        self._file.flush()

    def sync(self) -> None:
        """Make the records so far survive a power cut, and show on other hosts."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


class Journal:
    """An index of the records in a folder, as of the last `refresh`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.entries: dict[bytes, Entry] = {}
        self._read_to: dict[str, int] = {}
        self.refresh()

    @property
    def extent(self) -> dict[str, int]:
        """How much of each file is indexed. Files only grow, so this identifies the contents."""
        return dict(self._read_to)

    def refresh(self) -> None:
        for path in sorted(self.folder.glob("*.journal")):
            for key, entry in self._new_entries(path):
                known = self.entries.get(key)
                # A task can be recorded twice, by two runs at once. Its first success stands.
                if known is None or known.status is not Status.ok:
                    self.entries[key] = entry
                self._read_to[path.name] = entry.offset + entry.length

    def records(self, keys: Sequence[bytes]) -> Iterator[tuple[int, Record]]:
        """Each recorded key's position in `keys` and its record, in the order of the files."""
        found = sorted(
            (self.entries[key], index) for index, key in enumerate(keys) if key in self.entries
        )
        for file, group in groupby(found, lambda pair: pair[0].file):
            with Path(file).open("rb") as stream:
                for entry, index in group:
                    yield index, entry.read_from(stream)

    def _new_entries(self, path: Path) -> Iterator[tuple[bytes, Entry]]:
        file, statuses = sys.intern(str(path)), list(Status)
        with path.open("rb") as stream:
            header = stream.readline(100)
            if header != _HEADER:
                if header.startswith(_NAME) and header.endswith(b"\n"):
                    raise InputError(
                        f"{path} has journal format {header[len(_NAME) :].decode().strip()}, "
                        "which is newer than this surrogate-core reads. Upgrade it."
                    )
                return
            size = os.fstat(stream.fileno()).st_size
            offset = stream.seek(self._read_to.get(path.name, len(_HEADER)))
            while (offset := offset + _CHECKSUM.size + _FRAME.size) <= size:
                (checksum,) = _CHECKSUM.unpack(stream.read(_CHECKSUM.size))
                head = stream.read(_FRAME.size)
                length, key, status, seconds = _FRAME.unpack(head)
                if offset + length > size or checksum != zlib.crc32(head + stream.read(length)):
                    return
                yield key, Entry(file, offset, length, statuses[status], seconds)
                offset += length
