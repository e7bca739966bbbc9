"""A model or a solver, with what it takes and what it supports."""

import inspect
from functools import cache
from inspect import Parameter
from typing import Any, Literal, NamedTuple

from surrogate_core.core.targets import load

Kind = Literal["model", "solver"]
ABILITIES = frozenset(
    {"constraints", "projection", "noisy", "limits", "space", "earlier_calls", "resume"}
)


class Method(NamedTuple):
    """A model or a solver that a study can name. Making one imports nothing."""

    target: str  # module:attribute
    kind: Kind
    description: str = ""
    needs: str = ""  # the modules that it imports from an extra, between spaces
    most_rows: int | None = None  # that a model can be fitted to
    extra: str = "peers"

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
    """Return whether a solver suggests points, and is not a custom method of SciPy's."""
    return inspect.isclass(plugin) and hasattr(plugin, "suggest") and hasattr(plugin, "ingest")


def is_generator_class(plugin: Any) -> bool:
    """Return whether a solver suggests dicts. An `Optimizer` takes a start, and suggests arrays."""
    if not is_optimizer_class(plugin):
        return False
    first = next(iter(inspect.signature(plugin).parameters), None)
    return first not in ("start", "x0") or not hasattr(plugin, "recommend")


def calls_in_flight(solver: Any, parallel: int) -> int:
    """Return how many calls a solver keeps in flight where a study allows `parallel`."""
    most = getattr(solver, "most_in_flight", parallel if is_optimizer_class(solver) else 1)
    return min(parallel, most)


@cache
def interface_of(target: str, kind: Kind) -> Interface:
    plugin = load(target)
    if is_estimator_object(plugin):
        return Interface(plugin.get_params(deep=True), takes_others=False)
    parameters = list(inspect.signature(plugin).parameters.values())
    is_generator = is_generator_class(plugin)
    positional = 0 if kind == "model" or is_generator else 1 if is_optimizer_class(plugin) else 2
    named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    defaults = {p.name: p.default for p in parameters[positional:] if p.kind in named}
    # SciPy asks every solver to accept further keywords. The name `_` says that it ignores them.
    takes_others = any(p.kind is Parameter.VAR_KEYWORD and p.name.strip("_") for p in parameters)
    implied = (ABILITIES - {"resume"}) & defaults.keys()
    if takes_others:
        implied |= {"constraints", "projection"}
    if not is_optimizer_class(plugin):
        implied -= {"limits", "space"}  # a function may well have settings with these names
    if is_generator:
        implied, takes_others = _generator_abilities(defaults), False
        defaults["initial_points"] = 0  # a setting of its adapter
    return Interface(defaults, takes_others, frozenset(getattr(plugin, "supports", implied)))


def _generator_abilities(defaults: dict[str, Any]) -> frozenset[str]:
    """Return what a generator's constructor implies. Xopt's say what they cannot take."""
    takes_limits = bool(defaults.keys() & {"vocs", "constraints"})
    abilities = {
        "limits": defaults.get("supports_constraints", takes_limits),
        "space": defaults.get("supports_discrete_variables", True),
        "noisy": "noisy" in defaults,
    }
    return frozenset(name for name, is_there in abilities.items() if is_there)
