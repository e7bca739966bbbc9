"""The outcome of one task, and its encoding."""

from enum import IntEnum
from typing import Any, NamedTuple

import msgpack
import numpy as np

_ARRAY = 1  # msgpack extension type: a shape and little-endian doubles


class Status(IntEnum):
    """The numbers are part of the journal's format."""

    ok = 0
    error = 1
    timeout = 2
    crashed = 3
    pending = 4  # has no record


class Record(NamedTuple):
    status: Status
    seconds: float
    payload: bytes

    @classmethod
    def of(cls, status: Status, seconds: float, **result: Any) -> "Record":
        # An exception's text can hold lone surrogates, from undecodable file names.
        payload = msgpack.packb(result, default=_pack_array, unicode_errors="backslashreplace")
        return cls(status, seconds, payload)

    def result(self) -> dict[str, Any]:
        """Numbers, text and read-only arrays, by name. Every failure has a `message`."""
        return msgpack.unpackb(self.payload, ext_hook=_unpack_array)


def _pack_array(value: Any) -> Any:
    array = np.asarray(value, dtype="<f8")
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.shape, array.tobytes()]))


def _unpack_array(_: int, packed: bytes) -> Any:
    shape, content = msgpack.unpackb(packed)
    return np.frombuffer(content, dtype="<f8").reshape(shape)
