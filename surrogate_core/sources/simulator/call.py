"""One recorded call of a simulator, and its line in the ledger.

A line is a JSON object with the fields of `Call`, and last `crc`: the CRC-32 of the text before it.

A process may keep what it has read, so each of its calls depends on all the data files that it has
read so far. A line lists only the new ones, and `files_read` counts them all. So where that is the
number that the line lists, another process begins.
"""

import json
import math
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from surrogate_core.core.digests import digest
from surrogate_core.core.errors import suggest
from surrogate_core.core.inputs import Value, written
from surrogate_core.sources.simulator.simulator import FIRST_STREAM, UNNAMED, Simulator

_CHECKSUM = b', "crc": '


class Call(NamedTuple):
    """One call as the ledger stores it. A new field needs a default, or old calls are lost."""

    x: dict[str, Value]
    repeat: int  # how often the trial had asked for this point before
    outputs: dict[str, float]
    error: str  # empty if it worked
    limit: tuple[str, float] | None
    files: dict[str, str]  # the data files that its process read for the first time -> digest
    folder: str  # what it left, from the output folder
    seconds: float
    ended: float
    files_read: int = 0
    run: str = ""
    stream: str = FIRST_STREAM

    @property
    def id(self) -> str:
        return digest(self.x, self.repeat, self.ended).hex()

    def value(self, output: str | None) -> tuple[float, str]:
        """Return the output's value and an empty text, or NaN and the reason why there is none."""
        if self.error:
            return math.nan, self.error
        # Strictly, or a last line such as "iterations: 12" would pass for the value.
        if (value := self.outputs.get(output or UNNAMED)) is None:
            names = [name for name in self.outputs if name != UNNAMED]
            if not output:
                listed = ", ".join(names)
                return math.nan, f"It names its values: {listed}. Pick one under 'output'."
            hint = suggest(output, names) or "A plain number takes no 'output' and no limits."
            return math.nan, f"It gives no output {output!r}. {hint}"
        return (value, "") if math.isfinite(value) else (math.nan, f"Its value is {value}.")

    def failure(self, outputs: Iterable[str | None]) -> str:
        """Return why the call does not give all these outputs, or nothing if it does."""
        return next(filter(None, (self.value(name)[1] for name in outputs)), self.error)

    def described(self, what: str, simulator: Simulator) -> str:
        """Return the sentence `what`, with the point before it and the call's folder after it."""
        place = ", ".join(f"{name} = {written(value)}" for name, value in self.x.items())
        kept = f" Its output is in {simulator.out / self.folder}." if self.folder else ""
        return f"At {place}: {what}{kept}"

    def line(self) -> bytes:
        text = json.dumps(self._asdict()).encode().removesuffix(b"}")
        return b"%s%s%d}\n" % (text, _CHECKSUM, zlib.crc32(text))


def read_line(line: bytes) -> Call | None:
    """Return the call on a line of the ledger, or None if the line is damaged."""
    text, _, checksum = line.rstrip().rpartition(_CHECKSUM)
    if not text or checksum != b"%d}" % zlib.crc32(text):
        return None
    return Call(**json.loads(text + b"}"))


def call_key(x: dict[str, Value], repeat: int) -> tuple[Value, ...]:
    return (*(x[name] for name in sorted(x)), repeat)
