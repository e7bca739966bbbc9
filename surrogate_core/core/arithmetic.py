"""Arithmetic on named values, which a study can hold because it can run no code."""

import ast
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any

import numpy as np

from surrogate_core.core.errors import suggest

LONGEST = 500  # characters; this also keeps the recursion shallow
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_OF_ONE = ("abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan")
_OF_MANY = {"min": np.minimum, "max": np.maximum}
_CONSTANTS = {"pi": np.pi}


@np.errstate(all="ignore")
def names_in(formula: str) -> list[str]:
    """Return the values that a formula names. Raise ValueError unless it is plain arithmetic."""
    names: dict[str, float] = {}
    _value(_parse(formula), lambda name: names.setdefault(name, 1.0))
    return [name for name in names if name not in _CONSTANTS]


@np.errstate(all="ignore")
def evaluate(formula: str, values: Mapping[str, Any]) -> float:
    """Return a formula's value, which is NaN where it has none or lacks an operand."""
    known = {**_CONSTANTS, **values}  # an input or an output may well be called pi
    value = float(_value(_parse(formula), lambda name: known.get(name, np.nan)))
    return value if np.isfinite(value) else np.nan


@cache
def _parse(formula: str) -> ast.expr:
    if len(formula) > LONGEST:
        raise ValueError(f"A formula has at most {LONGEST:,} characters.")
    try:
        return ast.parse(formula.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"{formula!r:.80} is not a formula.") from None


def _value(node: ast.expr, look_up: Callable[[str], Any]) -> Any:
    """Return a node's value in float64, so that no power of integers can take for ever."""
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return np.float64(min(number, np.finfo(float).max.item()))
        case ast.Name(id=name):
            return np.float64(look_up(name))
        case ast.BinOp(op=ast.BitXor()):
            raise ValueError("Write a power as **, not ^.")
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, look_up), _value(right, look_up))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(operand, look_up))
        case ast.Call(ast.Name(id=name), [one], []) if name in _OF_ONE:
            return getattr(np, name)(_value(one, look_up))
        case ast.Call(ast.Name(id=name), [_, _, *_] as many, []) if name in _OF_MANY:
            return reduce(_OF_MANY[name], (_value(each, look_up) for each in many))
        case ast.Call(ast.Name(id=name)) if name not in (known := [*_OF_ONE, *_OF_MANY]):
            raise ValueError(f"There is no function {name!r}. {suggest(name, known)}")
    raise ValueError(f"{ast.unparse(node)!r:.80} is not arithmetic on numbers and names.")
