"""Drawing a problem's inputs from the distributions that a user gives."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import suggest
from surrogate_core.final_model.response import Response
from surrogate_core.models.portable.blocks import in_blocks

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
        each = response.named.inputs[column]
        # A fixed whole number counts as an integer, but rounding would hide that it was not varied.
        is_integer = kind.integer and each.lowest < each.highest
        if is_integer and isinstance(given, Real | Mapping):
            for value in (x for x in np.unique(each.numbers(values)) if not x.is_integer()):
                raise ValueError(f"{name} is an integer, so it cannot be {value:g}.")
        if kind.log and not isinstance(given, Real | Mapping) and (values <= 0).any():
            raise ValueError(f"{name} is on a log scale, so truncate its distribution above 0.")
        rows[:, column] = each.numbers(np.rint(each.numbers(values)) if is_integer else values)
    return rows


def share_outside(response: Response, rows: Array) -> float:
    """Return the share of the rows that lie outside the data. Refuse most, and warn of some."""
    named = response.named
    if (share := float(in_blocks(named.is_outside_at, rows).mean())) <= NOTABLE_OUTSIDE:
        return share
    if (is_beyond := named.outside_at(rows)).any(axis=1).mean() >= share / 2:
        place = _place(named.inputs[is_beyond.sum(axis=0).argmax()])
    else:
        place = " or ".join(region.place for region in named.empty_regions)
    text = f"{share:.0%} of the distribution lies outside the data, chiefly {place}."
    if share > MOST_OUTSIDE:
        raise ValueError(f"{text} The model knows nothing there. Run a study that covers it.")
    warnings.warn(f"{text} The model's error there is only a guess.", stacklevel=4)
    return share


def _place(each: Any) -> str:
    if hasattr(each, "choices"):
        return f"in {each.name}"
    return f"in {each.name}, whose data go from {each.lowest:g} to {each.highest:g}"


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
