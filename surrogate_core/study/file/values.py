"""Functions that check one value of a study file, and return it in the form that the code uses.

Each raises a `Mistake`, whose message is written for the author of the study.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from pydantic import ByteSize, TypeAdapter, ValidationError

from surrogate_core.core.errors import suggest
from surrogate_core.study.file.reader import Mistake

MOST_SWEPT_VALUES = 1_000_000
LEAST_MEMORY = 100_000_000
RESERVED_LABELS = ("designs", "summary")


def refuse_unknown_keys(mapping: dict[str, Any], valid: list[str]) -> None:
    for key in mapping:
        if key not in valid:
            raise Mistake(f"Unknown key {key!r}. {suggest(key, valid)}", key)


def number(value: Any) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e308:
        raise Mistake(f"This must be a number such as 0.05 or 1e8, not {shown(value)}.")
    return value


def whole_number(value: Any, least: int, most: int) -> int:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value == int(value)):
        raise Mistake(f"This must be a whole number from {least} to {most:,}, not {shown(value)}.")
    return int(value)


def memory(value: Any) -> int:
    """Return a number of bytes, from text such as `4GB` or `512 MiB`."""
    try:
        amount = TypeAdapter(ByteSize).validate_python(value)
    except ValidationError:
        amount = ByteSize(0)
    # Python and its libraries take more than this, so a smaller amount lacks its unit.
    if not isinstance(value, str) or amount < LEAST_MEMORY:
        raise Mistake(f"Give 100MB or more, with its unit, such as 4GB; not {shown(value)}.")
    return int(amount)


def file_name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise Mistake(f"This must be the name of a file, not {shown(value)}.")
    return value


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def shown(value: Any) -> str:
    """Return a value as a message quotes it."""
    return "empty" if value is None else repr(value)[:60]


def distinct(values: Sequence[Any], what: str = "list") -> tuple[Any, ...]:
    """Return the values, unless there are none or one is repeated. `what` names the list."""
    if not values:
        raise Mistake(f"This {what} is empty. Give at least one value.")
    seen = set[Any]()
    for index, value in enumerate(values):
        # 1, 1.0 and "1" would be the same coordinate or label in the results.
        marks = {str(value), value} if type(value) in (int, float) else {str(value)}
        if marks & seen:
            raise Mistake(f"{shown(value)} is in this {what} twice.", index)
        seen |= marks
    return tuple(values)


class Size(NamedTuple):
    """A size is one or more counts of points or calls, plain or in proportion to the inputs."""

    counts: tuple[int, ...]
    proportional: bool
    listed: bool = False  # written as a list, so it is a dimension of the results
    until: float | None = None  # the error at which an adaptive design stops short of the count


def size(value: Any, proportional_key: str, least: int, most: int) -> Size:
    """Return the size written as `12`, `{key: 10}`, a list of either, or `{key: [5, 10]}`."""
    if isinstance(value, dict):
        refuse_unknown_keys(value, [proportional_key])
        inner = size(value.get(proportional_key), proportional_key, 1, most)
        return inner._replace(proportional=True)
    if not isinstance(value, list):
        return Size((whole_number(value, least, most),), proportional=False)
    parts = [size(item, proportional_key, least, most) for item in value]
    counts = distinct([count for part in parts for count in part.counts])
    if len({part.proportional for part in parts}) > 1:
        raise Mistake(f"Use plain counts or {proportional_key} throughout the list, not both.")
    return Size(counts, parts[0].proportional, listed=True)


@dataclass(frozen=True)
class _Steps(Sequence[float]):
    """A range of decimal numbers that is computed on demand.

    It takes no memory, so a study past the limits is refused at once.
    """

    first: Decimal
    step: Decimal
    positions: range

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> Any:
        return float(self.first + self.positions[index] * self.step)


def swept_list(value: Any) -> tuple[Any, ...]:
    """Return the values of a sweep that is not written as a range."""
    if not isinstance(value, list | None):
        raise Mistake(
            f"A sweep is a list or {{from, to, step}}, not {shown(value)}. "
            "Put a fixed setting under params."
        )
    return distinct(value or [], "sweep")


def swept_range(start: float, stop: float, increment: float) -> Sequence[float]:
    """Return the values from `start` to `stop`, which are integers if the start and step are."""
    # Decimal arithmetic makes the third value from 0.2 by 0.2 exactly the 0.6 that users select.
    first, last, step = (Decimal(str(each)) for each in (start, stop, increment))
    if step == 0:
        raise Mistake("The step cannot be 0.", "step")
    count = math.floor((last - first) / step) + 1
    if count < 1:
        raise Mistake(f"This sweep is empty: steps of {step} never lead from {first} to {last}.")
    if count > MOST_SWEPT_VALUES:
        raise Mistake(f"A sweep holds at most {MOST_SWEPT_VALUES:,} values. Take a larger step.")
    if isinstance(start, int) and isinstance(increment, int):
        return range(int(first), int(first) + count * int(step), int(step))
    if abs(step) < 2 * math.ulp(max(abs(first), abs(last))):
        raise Mistake("This step is lost in rounding. Take a larger one.", "step")
    return _Steps(first, step, range(count))


def entries(value: Any) -> dict[str, Any]:
    """Return entries by label, from a mapping, one name, or a list of names and mappings."""
    if not value:
        raise Mistake("This is empty. Give at least one entry.")
    found: dict[str, Any] = {}
    folded: set[str] = set()
    for index, item in enumerate(as_list(value)):
        if not isinstance(item, str | dict):
            raise Mistake(f"An entry is a name or 'label: {{...}}', not {shown(item)}.", index)
        for label, entry in ({item: None} if isinstance(item, str) else item).items():
            place = index if isinstance(value, list) else label
            check_label(label, place)
            # Labels name folders in the store, and many file systems ignore case.
            if label.casefold() in folded:
                raise Mistake(f"Duplicate label {label!r} (letter case aside).", place)
            folded.add(label.casefold())
            found[label] = entry
    return found


def check_label(label: str, place: str | int) -> None:
    """Raise a `Mistake` unless the label can name a folder in the results."""
    if label.casefold() in RESERVED_LABELS:
        raise Mistake(f"The results use the name {label!r}. Choose another label.", place)
    if "/" in label or "\\" in label:
        raise Mistake(f"The label {label!r} cannot hold a slash or a backslash.", place)
    if not label.strip() or not label.isprintable() or len(label.encode()) > 200:
        raise Mistake(f"The label {label[:60]!r} must be 1 to 200 bytes of printable text.", place)
    if label in (".", "..", "zarr.json") or label.startswith(".z"):
        raise Mistake(f"Zarr keeps the name {label!r} for itself. Choose another label.", place)
