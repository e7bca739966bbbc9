"""The type of an input: real, on a log scale, an integer or a category."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from surrogate_core.core.errors import suggest

Value = float | int | str
MOST_CHOICES = 100
_KEYS = ("range", "log", "integer", "choices")


class InputType(NamedTuple):
    """How an input's number is to be understood. A category's number is its choice's index."""

    log: bool = False
    integer: bool = False
    choices: tuple[str, ...] = ()

    def value(self, number: float) -> Value:
        """Return the input as a user's function gets it: a float, an int or a choice's text."""
        if self.choices:
            return self.choices[round(number)]
        return round(number) if self.integer else number + 0.0  # so that −0 is 0

    def number(self, value: Any) -> float:
        """Return the number for a value that a user gives, or raise ValueError."""
        if not self.choices:
            return float(value)
        if (text := str(value)) not in self.choices:
            raise ValueError(f"There is no choice {text!r}. {suggest(text, self.choices)}")
        return float(self.choices.index(text))


REAL = InputType()


def written(value: Value) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def read_input(given: Any) -> tuple[tuple[float, float], InputType]:
    """Return the bounds and the type of an input as a user writes it, or raise ValueError.

    It is a fixed value, [lowest, highest], {range, log, integer}, or {choices}.
    """
    if isinstance(given, str):
        raise ValueError(f"A range is [lowest, highest]. For text, write {{choices: [{given}]}}.")
    if not isinstance(given, Mapping):
        # A fixed whole number stays one, so that fixing an integer input gives 7 and not 7.0.
        kind = InputType(integer=type(given) is int)
        return _read_range([given, given] if _is_number(given) else given), kind
    for key in given:
        if key not in _KEYS:
            raise ValueError(f"Unknown key {key!r}. {suggest(str(key), _KEYS)}")
    if "choices" in given:
        if len(given) > 1:
            raise ValueError("An input with 'choices' takes no other key.")
        choices = _read_choices(given["choices"])
        return (0.0, len(choices) - 1.0), InputType(choices=choices)
    if "range" not in given:
        raise ValueError("Give 'range' or 'choices'.")
    (low, high), flags = _read_range(given["range"]), [given.get(k, False) for k in _KEYS[1:3]]
    if not all(isinstance(flag, bool) for flag in flags):
        raise ValueError("Write true or false for 'log' and 'integer'.")
    kind = InputType(*flags)
    if kind != REAL and not math.isfinite(high - low):
        raise ValueError("An integer input, or one on a log scale, needs two finite bounds.")
    if kind.log and low <= 0:
        raise ValueError(f"On a log scale the lowest value must be above 0, not {low:g}.")
    if kind.integer and not (low.is_integer() and high.is_integer()):
        raise ValueError("The bounds of an integer input must be whole numbers.")
    if kind.integer and max(-low, high) >= 2**53:
        raise ValueError("An integer input must stay below 9e15 in size, to be held exactly.")
    if kind.log and low < high < low * (1 + 1e-6):
        raise ValueError("This range is too narrow for a log scale. Leave out 'log'.")
    return (low, high), kind


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def _read_range(ends: Any) -> tuple[float, float]:
    if not isinstance(ends, list | tuple) or len(ends) != 2 or not all(map(_is_number, ends)):
        raise ValueError(f"A range is two numbers, [lowest, highest], not {ends!r:.80}.")
    if any(1e300 < abs(end) < math.inf for end in ends):
        raise ValueError("This bound is too large. For no bound, write .inf or -.inf.")
    low, high = map(float, ends)
    if low > high or math.isnan(high - low):
        raise ValueError(f"The lowest value, {ends[0]}, must be below the highest.")
    return low, high


def _read_choices(given: Any) -> tuple[str, ...]:
    if not isinstance(given, list | tuple) or not 0 < len(given) <= MOST_CHOICES:
        raise ValueError(f"'choices' is a list of 1 to {MOST_CHOICES} names.")
    for choice in given:
        # A number with a point would lose its spelling, as 1.10 does.
        if type(choice) not in (str, int) or not str(choice).isprintable() or choice == "":
            raise ValueError(f"A choice is one line of text, in quotes, not {choice!r:.80}.")
    if len(set(choices := tuple(map(str, given)))) < len(choices):
        raise ValueError(f"The choice {max(choices, key=choices.count)!r} is there twice.")
    return choices
