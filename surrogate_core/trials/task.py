"""A unit of work, as plain data that can be sent to another process."""

from typing import Any, NamedTuple

Result = dict[str, Any]


class Task(NamedTuple):
    """A call of its block's function: `function(**arguments, **inputs, progress=...)`."""

    key: bytes  # hashes all that determines the result
    arguments: dict[str, Any]
    inputs: dict[str, bytes]  # further arguments: the results of the tasks with these keys
