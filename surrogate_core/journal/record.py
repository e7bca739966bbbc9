"""The record of one finished task, and how its result is encoded."""

from enum import IntEnum
from typing import Any, NamedTuple

import msgpack
import numpy as np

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


def _pack_array(value: Any) -> Any:
    array = np.asarray(value, dtype="<f8")
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.shape, array.tobytes()]))


def _unpack_array(_: int, packed: bytes) -> Any:
    shape, content = msgpack.unpackb(packed)
    return np.frombuffer(content, dtype="<f8").reshape(shape)
