"""A portable model as a tree of dicts, lists, numbers, texts and arrays, and back."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from surrogate_core.models.portable.combinations import Assessed, Average, Hybrid, Scaled, Sum
from surrogate_core.models.portable.gaps import BetweenGroups, BetweenLevels
from surrogate_core.models.portable.kernels import Kernel
from surrogate_core.models.portable.named import Category, Input, NamedModel
from surrogate_core.models.portable.polynomials import Monomials, Polynomial
from surrogate_core.models.portable.processes import KernelSum, Process
from surrogate_core.models.portable.regions import EmptyCorners, FailingRegion
from surrogate_core.models.portable.support_vectors import SupportVectors

# A tree can name only these classes. Their names and fields are part of the stored format.
PARTS: dict[str, Callable[..., Any]] = {
    part.__name__: part
    for part in (
        *(Kernel, KernelSum, Process, Polynomial, Monomials, SupportVectors),
        *(BetweenGroups, BetweenLevels, Sum, Hybrid, Assessed, Average, Scaled),
        *(EmptyCorners, FailingRegion, Input, Category, NamedModel),
    )
}
PART = "part"  # the key that gives a dict's class


def to_tree(value: Any) -> Any:
    """Return a part as a dict of its class's name and its fields."""
    if is_dataclass(value):
        name = next(each.__name__ for each in type(value).__mro__ if each.__name__ in PARTS)
        return {PART: name} | {f.name: to_tree(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, list | tuple):
        return list(map(to_tree, value))
    if isinstance(value, np.ndarray):
        return np.array(value, float, order="C")
    return value.item() if isinstance(value, np.generic) else value


def from_tree(tree: Any, parts: Mapping[str, Callable[..., Any]] = PARTS) -> Any:
    """Return the part that a tree describes."""
    if isinstance(tree, dict):
        given = {name: from_tree(each, parts) for name, each in tree.items() if name != PART}
        return parts[tree[PART]](**given)
    return [from_tree(each, parts) for each in tree] if isinstance(tree, list) else tree
