"""The record of one finished task, its dependencies, and how both are encoded.

A record depends on the code of its block, and on the files that its process had read. Code is known
beforehand and is part of a task's key. Data files are known only once a trial opens them, so they
are kept beside its record, which counts only while they are unchanged.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import msgpack
import numpy as np

from surrogate_core.core.digests import KEY_BYTES
from surrogate_core.study.fingerprint import Fingerprint
from surrogate_core.study.planning.block import Origin

_ARRAY = 1  # msgpack extension type: a shape and little-endian doubles


class Status(IntEnum):
    """The way in which a task ended. The numbers are part of the journal's format."""

    ok = 0
    error = 1
    timeout = 2
    crashed = 3
    pending = 4  # has no record


class Record(NamedTuple):
    """The status of a finished task, the time that it took, and its packed result."""

    status: Status
    seconds: float
    payload: bytes

    @classmethod
    def of(cls, status: Status, seconds: float, **result: Any) -> "Record":
        # An exception's text can hold lone surrogates, from undecodable file names.
        payload = msgpack.packb(result, default=_pack_array, unicode_errors="backslashreplace")
        return cls(status, seconds, payload)

    def result(self) -> dict[str, Any]:
        """Return the numbers, texts and read-only arrays by name. A failure has a `message`."""
        return msgpack.unpackb(self.payload, ext_hook=_unpack_array)


@dataclass(frozen=True, eq=False)
class Dependencies:
    """The code and the data files of a record, as a chain, so that a new file costs one link."""

    origin: Origin
    files: dict[str, str]  # path, from the study's folder if it is inside -> digest
    parent: "Dependencies | None" = None

    def with_files(self, files: dict[str, str]) -> "Dependencies":
        return Dependencies(self.origin, files, self) if files else self

    @cached_property
    def payload(self) -> bytes:
        link = self.parent.key if self.parent else self.origin
        return msgpack.packb([link, self.files], unicode_errors="surrogateescape")

    @cached_property
    def key(self) -> bytes:
        return blake2b(self.payload, digest_size=KEY_BYTES).digest()

    @classmethod
    def from_payload(cls, payload: bytes, known: dict[bytes, Self]) -> Self:
        link, files = msgpack.unpackb(payload, unicode_errors="surrogateescape")
        if isinstance(link, bytes):
            return cls(known[link].origin, files, known[link])
        name, function, plugin, code = link
        return cls(Origin(name, function, plugin, Fingerprint(*code)), files)


def _pack_array(value: Any) -> Any:
    array = np.asarray(value, dtype="<f8")
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.shape, array.tobytes()]))


def _unpack_array(_: int, packed: bytes) -> Any:
    shape, content = msgpack.unpackb(packed)
    return np.frombuffer(content, dtype="<f8").reshape(shape)
