"""Finding a study's models and solvers, and checking their settings before any work starts."""

import inspect
import sys
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any

from surrogate_core.core.errors import SettingError, suggest
from surrogate_core.core.method import (
    ABILITIES,
    Kind,
    Method,
    is_estimator_object,
    is_generator_class,
    is_optimizer_class,
)
from surrogate_core.core.targets import is_ours, load
from surrogate_core.optimize import generators
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.schema import MethodEntry
from surrogate_core.study.registry import BUILT_IN, method_named, registered
from surrogate_core.study.resolving.targets import (
    TARGET,
    imported,
    matching_files,
    refuse_file_name,
    require_extra,
)
from surrogate_core.study.study import ConfiguredMethod

MISSPELT = 0.8  # the likeness to a named setting from which another name is taken for a slip
# What scipy.optimize.minimize passes to every custom method, after the function and the start.
_MINIMIZE_ARGUMENTS = ("args", "jac", "hess", "hessp", "bounds", "constraints", "callback")
_OFFERED = ("space", "limits", "parallel", "blackbox")  # to a solver that names them
_STATED = ("vocs", "bounds", "output", "goal", "constraints")  # to a generator that names them


def resolve_method(label: str, entry: MethodEntry, kind: Kind, folder: str) -> ConfiguredMethod:
    """Return the method that an entry describes. Mistakes are placed relative to the entry."""
    use = entry.use or label
    try:
        method = _find(use, kind)
        if _needs_no_check(method, entry):
            return ConfiguredMethod(use, method, {}, {}, ())
        plugin = imported(method.target, folder)
        (_check_solver if kind == "solver" else _check_model)(plugin, use)
    except Mistake as mistake:
        raise (mistake.under("use") if entry.use else mistake) from None
    depends = matching_files(entry.depends, folder)
    configured = ConfiguredMethod(use, method, entry.params, entry.sweep, depends)
    _check_names(configured)
    if check := _own_check(plugin, kind):
        _check_values(configured, check)
    return configured


def _find(use: str, kind: Kind) -> Method:
    refuse_file_name(use)
    try:
        if ":" in use and not TARGET.fullmatch(use):
            raise KeyError(use)
        method = method_named(use, kind)
    except KeyError:
        hint = suggest(use, registered(kind))
        if use in BUILT_IN:
            raise Mistake(f"'{use}' is not a {kind}. {hint}") from None
        own = 'For your own, write use: "module:attribute".'
        raise Mistake(f"Unknown {kind} {use!r}. {hint} {own}") from None
    require_extra(use, method.needs, method.extra)
    return method


def _needs_no_check(method: Method, entry: MethodEntry) -> bool:
    """Return whether this is a model of ours as it comes, whose libraries are slow to import."""
    is_own_model = method in BUILT_IN.values() and method.kind == "model" and not method.needs
    return is_own_model and not (entry.params or entry.sweep or entry.depends)


def _check_solver(plugin: Any, use: str) -> None:
    declared = getattr(plugin, "supports", ())
    if not isinstance(declared, set | frozenset | list | tuple) or set(declared) - ABILITIES:
        choices = ", ".join(sorted(ABILITIES))
        raise Mistake(f"The attribute 'supports' of '{use}' must be a set out of: {choices}.")
    if is_optimizer_class(plugin):
        if is_generator_class(plugin):
            _check_generator(plugin, use)
        return
    try:
        inspect.signature(plugin).bind_partial(None, None, **dict.fromkeys(_MINIMIZE_ARGUMENTS))
    except (TypeError, ValueError):
        raise Mistake(
            f"'{use}' is not a custom method for scipy.optimize.minimize. "
            "It must accept (fun, x0, **options)."
        ) from None
    if hasattr(plugin, "fit"):
        raise Mistake(f"'{use}' is a model, not a solver.")


def _check_generator(plugin: Any, use: str) -> None:
    if set(getattr(plugin, "supports", ())) & {"constraints", "projection"}:
        raise Mistake(f"'{use}' is a generator, which is told no constraints on the inputs.")
    if "vocs" in inspect.signature(plugin).parameters and not find_spec("gest_api"):
        raise Mistake(f"'{use}' takes a VOCS, which needs a package: pip install gest-api")


def _check_model(plugin: Any, use: str) -> None:
    if is_estimator_object(plugin):
        usable = hasattr(plugin, "predict") and hasattr(plugin, "get_params")
    elif inspect.isclass(plugin):
        usable = hasattr(plugin, "fit") and hasattr(plugin, "predict")
    else:
        usable = callable(plugin) and not inspect.isbuiltin(plugin)
    if not usable:
        raise Mistake(
            f"'{use}' is not a scikit-learn regressor. Name a class with fit and predict, "
            "an estimator object, or a function that returns one."
        )


def _check_names(method: ConfiguredMethod) -> None:
    settings, kind = method.method.interface, method.method.kind
    supplied = ["fun", "x0", "maxfev", "projection", *_MINIMIZE_ARGUMENTS] * (kind == "solver")
    plugin = load(method.method.target)
    if is_generator_class(plugin):
        supplied = ["maxfev", *_STATED]
    elif is_optimizer_class(plugin) or settings.supports & {"space", "limits"}:
        supplied += _OFFERED
    supplied += ["resume"] * ("resume" in settings.supports)
    valid = [name for name in settings.defaults if name not in supplied]

    given: dict[tuple[str, str], Sequence[Any]]
    given = {("params", name): (value,) for name, value in method.params.items()}
    given |= {("sweep", name): values for name, values in method.sweep.items()}
    for (section, name), values in given.items():
        if name in supplied:
            hint = " Set the experiment's budget instead." if name == "maxfev" else ""
            raise Mistake(f"The study gives every solver its '{name}'.{hint}", section, name)
        # A method that takes any keyword would swallow a misspelt setting without a word.
        unused = [each for each in valid if each not in (*method.params, *method.sweep)]
        is_slip = name not in valid and get_close_matches(name, unused, cutoff=MISSPELT)
        if is_slip or not settings.takes(name):
            message = f"'{method.use}' has no setting {name!r}. {suggest(name, valid)}"
            raise Mistake(message, section, name)
        # YAML 1.2 reads these as text, and Python would take the text "no" for true.
        if isinstance(settings.defaults.get(name), bool) and any(
            str(value).lower() in ("yes", "no", "on", "off") for value in values
        ):
            raise Mistake(f"Write true or false for '{name}'.", section, name)

    available = {*method.params, *method.sweep, *(["seed", "noisy"] if kind == "solver" else [])}
    for name in valid:
        if settings.defaults[name] is inspect.Parameter.empty and name not in available:
            raise Mistake(f"'{method.use}' needs the setting '{name}' under params or sweep.")


def _own_check(plugin: Any, kind: Kind) -> Callable[..., None] | None:
    """Return the check of settings that our own methods have. Others' fail in their trials."""
    if is_generator_class(plugin):
        return generators.check_settings
    module = getattr(plugin, "__module__", "")
    if not is_ours(module) or is_estimator_object(plugin):
        return None
    if kind == "model":
        if not hasattr(plugin, "check_settings"):
            return None
        return lambda **settings: plugin(**settings).check_settings()
    return getattr(sys.modules[module], "check_settings", None)


def _check_values(method: ConfiguredMethod, check: Callable[..., None]) -> None:
    try:
        check(**method.params)
        for name, values in method.sweep.items():
            for value in values:
                check(**method.params, **{name: value})
    except SettingError as error:
        section = "sweep" if error.setting in method.sweep else "params"
        raise Mistake(str(error), section, error.setting) from None
