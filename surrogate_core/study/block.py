"""Keyed tasks, kept as a product of cases and settings so that large studies stay small."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

from surrogate_core.trials.task import Task

KEY_BYTES = 12


def digest(*facts: Any) -> bytes:
    """A hash of plain data. The order of a mapping's keys does not count."""
    text = json.dumps(facts, sort_keys=True, default=bytes.hex)
    return blake2b(text.encode(), digest_size=KEY_BYTES).digest()


class Case(NamedTuple):
    """What a task works on: a problem, a seed, and so on."""

    arguments: dict[str, Any]
    inputs: dict[str, bytes]


@dataclass(frozen=True)
class Block:
    """One function, called for every case with every variation. Variations change fastest."""

    name: str
    function: str
    code: bytes  # a digest of all the code that the function runs
    cases: list[Case]
    variations: list[dict[str, Any]]
    plugin: str | None = None

    @cached_property
    def keys(self) -> list[bytes]:
        tails = [digest(self.function, self.code, variation) for variation in self.variations]
        heads = map(digest, self.cases)
        return [
            blake2b(head + tail, digest_size=KEY_BYTES).digest() for head in heads for tail in tails
        ]

    def task(self, index: int) -> Task:
        row, column = divmod(index, len(self.variations))
        case = self.cases[row]
        arguments = case.arguments | self.variations[column]
        return Task(self.keys[index], self.function, arguments, case.inputs, self.plugin)
