"""Loading a `module:attribute`, and finding out which settings it takes."""

import dis
import inspect
import pkgutil
import sys
from functools import cache
from inspect import Parameter
from typing import Any, NamedTuple


def look_beside(folder: str) -> None:
    """Let modules in the study's folder be imported."""
    if folder not in sys.path:
        # Last, so that a stray random.py there cannot replace a library's import.
        sys.path.append(folder)


def module_of(target: str) -> str:
    return target.partition(":")[0]


@cache
def load(target: str) -> Any:
    # Python trusts bytecode when the source has the same size and second, so it can miss an edit.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return pkgutil.resolve_name(target)
    finally:
        sys.dont_write_bytecode = writing


def is_estimator_object(plugin: Any) -> bool:
    """Whether a model is a ready-made object, such as a Pipeline, and not a class or factory."""
    return hasattr(plugin, "fit") and not inspect.isclass(plugin)


class Settings(NamedTuple):
    defaults: dict[str, Any]  # Parameter.empty where the setting is required
    takes_others: bool

    def takes(self, name: str) -> bool:
        return self.takes_others or name in self.defaults


@cache
def settings_of(target: str, positional: int = 0) -> Settings:
    """The settings of a plug-in, after its first `positional` arguments."""
    plugin = load(target)
    if is_estimator_object(plugin):
        return Settings(plugin.get_params(deep=True), takes_others=False)
    parameters = list(inspect.signature(plugin).parameters.values())
    named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    # Our solvers read other keywords only to warn of them.
    is_ours = getattr(plugin, "__module__", "").startswith("surrogate_core.optimize.")
    others = [p.name for p in parameters if p.kind is Parameter.VAR_KEYWORD and not is_ours]
    return Settings(
        {p.name: p.default for p in parameters[positional:] if p.kind in named},
        any(_may_read(plugin, name) for name in others),
    )


def reads_constraints(target: str) -> bool:
    """SciPy hands `constraints` to every solver, and most ignore them."""
    settings = settings_of(target, 2)
    if "constraints" in settings.defaults:
        return _may_read(load(target), "constraints")
    return settings.takes_others


def _may_read(plugin: Any, variable: str) -> bool:
    """SciPy asks solvers to accept and ignore **options, which would swallow a misspelt setting."""
    function = inspect.unwrap(plugin)
    if not inspect.isfunction(function):
        return True
    return any(
        variable in (step.argval if isinstance(step.argval, tuple) else [step.argval])
        for step in dis.get_instructions(function)
    )
