"""Drawing a problem's inputs from the distributions that a user gives."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import suggest
from surrogate_core.final_model.response import Response

MOST_OUTSIDE = 0.5  # the share of the draws that may lie outside the data
NOTABLE_OUTSIDE = 0.01


def draw(response: Response, inputs: Mapping[str, Any], unit: Array) -> Array:
    """Return the rows that points of the unit cube stand for, under independent distributions.

    An input that `inputs` leaves out is spread evenly over its bounds, as in a design.
    """
    space = response.space
    for name in (name for name in inputs if name not in space.names):
        raise ValueError(f"There is no input {name!r}. {suggest(str(name), space.names)}")
    rows = space.from_unit_cube(unit)
    for name, given in inputs.items():
        column, kind = space.names.index(name), space.type_of[name]
        values = _quantiles(name, given, unit[:, column], bool(kind.choices))
        if kind.integer and isinstance(given, Real) and not float(given).is_integer():
            raise ValueError(f"{name} is an integer, so it cannot be {given}.")
        if kind.log and not isinstance(given, Real) and (values <= 0).any():
            raise ValueError(f"{name} is on a log scale, so truncate its distribution above 0.")
        rows[:, column] = response.named.inputs[column].numbers(
            np.rint(values) if kind.integer else values
        )
    return rows


def share_outside(response: Response, rows: Array) -> float:
    """Return the share of the rows that lie outside the data. Refuse most, and warn of some."""
    is_outside = response.named.outside_at(rows)
    if (share := float(is_outside.any(axis=1).mean())) <= NOTABLE_OUTSIDE:
        return share
    worst = response.named.inputs[is_outside.sum(axis=0).argmax()]
    span = (
        f", whose data go from {worst.lowest:g} to {worst.highest:g}" if _is_number(worst) else ""
    )
    text = f"{share:.0%} of the distribution lies outside the data, chiefly in {worst.name}{span}."
    if share > MOST_OUTSIDE:
        raise ValueError(f"{text} The model knows nothing there. Run a study that covers it.")
    warnings.warn(f"{text} The model's error there is only a guess.", stacklevel=4)
    return share


def _is_number(each: Any) -> bool:
    return not hasattr(each, "choices")


def _quantiles(name: str, given: Any, levels: Array, is_category: bool) -> Any:
    """Return the values of one input at these levels of its cumulative distribution."""
    if isinstance(given, Mapping):
        shares = np.array(list(given.values()), float)
        if not ((shares >= 0).all() and np.isclose(shares.sum(), 1, atol=1e-6)):
            raise ValueError(f"The probabilities of {name} must be 0 or more, and add up to 1.")
        return np.array(list(given))[np.searchsorted(np.cumsum(shares)[:-1], levels)]
    if isinstance(given, Real) or (is_category and isinstance(given, str)):
        return np.full(len(levels), given)
    # SciPy's frozen distributions have `ppf`, and its newer ones `icdf`.
    inverse = getattr(given, "ppf", None) or getattr(given, "icdf", None)
    if inverse and not is_category and not callable(given) and np.ndim(inverse(0.5)) == 0:
        if np.isnan(values := inverse(levels)).any():
            raise ValueError(f"The distribution of {name} has invalid parameters.")
        return values
    wanted = (
        "a choice, or a dict of the choices' probabilities"
        if is_category
        else "a number, or a SciPy distribution with its parameters, such as norm(10, 2)"
    )
    raise ValueError(f"For {name}, give {wanted}, not {given!r:.60}.")
