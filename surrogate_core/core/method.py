"""A model or a solver, with what it takes and what it supports."""

import inspect
from functools import cache
from inspect import Parameter
from typing import Any, Literal, NamedTuple

from surrogate_core.core.targets import load

Kind = Literal["model", "solver"]
ABILITIES = frozenset({"constraints", "projection", "noisy", "limits", "space", "earlier_calls"})


class Method(NamedTuple):
    """A model or a solver that a study can name. Making one imports nothing."""

    target: str  # module:attribute
    kind: Kind
    description: str = ""
    needs: str = ""  # a module of the extra `peers`
    most_rows: int | None = None  # that a model can be fitted to

    @property
    def interface(self) -> "Interface":
        return interface_of(self.target, self.kind)


class Interface(NamedTuple):
    """What a method declares of itself, in its signature and its attribute `supports`."""

    defaults: dict[str, Any]  # by setting; Parameter.empty where the setting is required
    takes_others: bool
    supports: frozenset[str] = frozenset()  # a solver's, out of ABILITIES

    def takes(self, name: str) -> bool:
        return self.takes_others or name in self.defaults


def is_estimator_object(plugin: Any) -> bool:
    """Return whether a model is a ready-made object, such as a Pipeline, and not a factory."""
    return hasattr(plugin, "fit") and not inspect.isclass(plugin)


def is_optimizer_class(plugin: Any) -> bool:
    """Return whether a solver is an `Optimizer`, and not a custom method of SciPy's."""
    return inspect.isclass(plugin) and hasattr(plugin, "suggest") and hasattr(plugin, "ingest")


def calls_in_flight(solver: Any, parallel: int) -> int:
    """Return how many calls a solver keeps in flight where a study allows `parallel`."""
    return (
        min(parallel, getattr(solver, "most_in_flight", parallel))
        if is_optimizer_class(solver)
        else 1
    )


@cache
def interface_of(target: str, kind: Kind) -> Interface:
    plugin = load(target)
    if is_estimator_object(plugin):
        return Interface(plugin.get_params(deep=True), takes_others=False)
    parameters = list(inspect.signature(plugin).parameters.values())
    positional = 0 if kind == "model" else 1 if is_optimizer_class(plugin) else 2
    named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    defaults = {p.name: p.default for p in parameters[positional:] if p.kind in named}
    # SciPy asks every solver to accept further keywords. The name `_` says that it ignores them.
    takes_others = any(p.kind is Parameter.VAR_KEYWORD and p.name.strip("_") for p in parameters)
    implied = ABILITIES & defaults.keys()
    if takes_others:
        implied |= {"constraints", "projection"}
    if not is_optimizer_class(plugin):
        implied -= {"limits", "space"}  # a function may well have settings with these names
    return Interface(defaults, takes_others, frozenset(getattr(plugin, "supports", implied)))
