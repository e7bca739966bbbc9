"""Keyed tasks, kept as a product of cases and settings so that large studies stay small."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import blake2b
from itertools import product, starmap
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.digests import KEY_BYTES, digest
from surrogate_core.study.fingerprint import Fingerprint
from surrogate_core.trials.task import Task

KEY = np.dtype(f"S{KEY_BYTES}")
Keys = NDArray[np.bytes_]
Item = TypeVar("Item")


def whole_key(key: bytes) -> bytes:
    """Return an item of `Keys` with the zeros at its end, which NumPy drops."""
    return key.ljust(KEY_BYTES, b"\0")


class Product(Generic[Item]):
    """A lazy list of `make` at every combination of the axes. The last axis changes fastest."""

    def __init__(self, make: Callable[..., Item], *axes: Sequence[Any]) -> None:
        self._make, self._axes = make, axes

    def __len__(self) -> int:
        return math.prod(map(len, self._axes))

    def __iter__(self) -> Iterator[Item]:
        return starmap(self._make, product(*self._axes))

    def __getitem__(self, index: int) -> Item:
        values = []
        for axis in reversed(self._axes):
            index, position = divmod(index, len(axis))
            values.append(axis[position])
        return self._make(*reversed(values))

    @cached_property
    def digests(self) -> list[bytes]:
        return list(map(digest, self))


class Case(NamedTuple):
    """What a task works on: a problem, a seed, and so on."""

    arguments: dict[str, Any]
    inputs: dict[str, bytes]
    # The version of the code behind the problem's source. It is no part of the block's, or adding
    # a simulator to an experiment would rerun its other problems.
    code: bytes = b""


class Origin(NamedTuple):
    """What a block's tasks have in common."""

    name: str
    function: str  # module:attribute
    plugin: str | None  # module:attribute of the model or solver
    code: Fingerprint


@dataclass(frozen=True)
class Block:
    """One function, called for every case with every variation. Variations change fastest."""

    origin: Origin
    cases: Product[Case]
    variations: Product[dict[str, Any]]
    # For each equal part of the tasks, which is one problem's: the calls that one makes at once.
    widths: tuple[int, ...] = (1,)
    passes_code: bool = False  # whether the function gets its code's version, as `code`

    def __len__(self) -> int:
        return len(self.cases) * len(self.variations)

    @cached_property
    def keys(self) -> Keys:
        return self.keys_under(self.origin.code)

    def keys_under(self, code: Fingerprint) -> Keys:
        """Return the keys that these tasks have with any version of their code."""
        shared = digest(self.origin.function, code.version)
        keys = (
            blake2b(shared + case + variation, digest_size=KEY_BYTES).digest()
            for case, variation in product(self.cases.digests, self.variations.digests)
        )
        return np.fromiter(keys, KEY, len(self))

    def widths_of(self, indices: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.array(self.widths)[indices // (len(self) // len(self.widths))]

    def key(self, index: int) -> bytes:
        return whole_key(self.keys[index])

    def case(self, index: int) -> Case:
        return self.cases[index // len(self.variations)]

    def tasks(self, indices: Iterable[int]) -> Iterator[Task]:
        case_at, variation_at = cache(self.cases.__getitem__), cache(self.variations.__getitem__)
        columns = len(self.variations)
        code = {"code": self.origin.code.version.hex()} if self.passes_code else {}
        for index in indices:
            case = case_at(index // columns)
            arguments = case.arguments | variation_at(index % columns) | code
            yield Task(self.key(index), arguments, case.inputs)
