"""Reading the outputs in a command's last line."""

import re

from surrogate_core.sources.simulator.simulator import UNNAMED
from surrogate_core.sources.table.numbers import plain_number

# `drag=0.1 lift=2`, with commas or semicolons if need be, with colons, or as a flat JSON object.
_PAIR = re.compile(r"""[\s,;]*["']?([^\s=:,;"']+)["']?\s*[=:]\s*([^\s,;]+)[\s,;]*""")


def read_outputs(line: str) -> dict[str, float]:
    """Empty unless all of the line is understood."""
    if (number := plain_number(line)) is not None:
        return {UNNAMED: number}
    line, outputs = line.removeprefix("{").removesuffix("}"), {}
    position = 0
    while position < len(line):
        pair = _PAIR.match(line, position)
        if pair is None or pair[1] in outputs:
            return {}
        if (number := plain_number("nan" if pair[2] == "null" else pair[2])) is None:
            return {}
        outputs[pair[1]], position = number, pair.end()
    return outputs
