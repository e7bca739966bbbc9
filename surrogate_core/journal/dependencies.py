"""The dependencies of a record: the code of its block, and the files that its process had read.

Code is known beforehand and is part of a task's key. Data files are known only once a trial opens
them, so they are kept beside its record, which counts only while they are unchanged.
"""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Self

import msgpack

from surrogate_core.core.digests import KEY_BYTES, file_digest
from surrogate_core.study.fingerprint import Fingerprint
from surrogate_core.study.planning.block import Origin


@dataclass(frozen=True, eq=False)
class Dependencies:
    """The code and the data files of a record, as a chain, so that a new file costs one link."""

    origin: Origin
    files: dict[str, str]  # path, from the study's folder if it is inside -> digest
    parent: "Dependencies | None" = None

    def with_files(self, files: dict[str, str]) -> "Dependencies":
        return Dependencies(self.origin, files, self) if files else self

    def changed_files(self, folder: str) -> frozenset[str]:
        """Return the files of this link, but not of its parents, that have changed since."""
        return frozenset(n for n, was in self.files.items() if file_digest(Path(folder, n)) != was)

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
