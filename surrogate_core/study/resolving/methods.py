"""Finding a study's models and solvers, and checking their settings before any work starts."""

import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, Literal

from surrogate_core.core.errors import SettingError, suggest
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.schema import MethodEntry
from surrogate_core.study.registry import MODELS, SOLVERS
from surrogate_core.study.resolving.targets import (
    TARGET,
    imported,
    matching_files,
    refuse_file_name,
)
from surrogate_core.study.study import Method
from surrogate_core.trials.plugins import is_estimator_object, settings_of

Kind = Literal["model", "solver"]

# What scipy.optimize.minimize passes to every custom method, after the function and the start.
_MINIMIZE_ARGUMENTS = ("args", "jac", "hess", "hessp", "bounds", "constraints", "callback")


def resolve_method(label: str, entry: MethodEntry, kind: Kind, folder: str) -> Method:
    """Mistakes are placed relative to the entry."""
    use = entry.use or label
    try:
        target = _target(use, kind)
        plugin = imported(target, folder)
        _check_interface(plugin, use, kind)
    except Mistake as mistake:
        raise (mistake.under("use") if entry.use else mistake) from None
    method = Method(use, target, entry.params, entry.sweep, matching_files(entry.depends, folder))
    _check_names(method, kind)
    if check := _own_check(plugin, kind):
        _check_values(method, check)
    return method


def _target(use: str, kind: Kind) -> str:
    catalogue, other = (MODELS, SOLVERS) if kind == "model" else (SOLVERS, MODELS)
    if use in catalogue:
        if (needs := catalogue[use].needs) and not find_spec(needs):
            raise Mistake(
                f"'{use}' needs the package {needs}, from the extra 'peers'. "
                'In the clone: pip install ".[peers]"'
            )
        return catalogue[use].target
    if use in other:
        raise Mistake(f"'{use}' is not a {kind}. {suggest(use, catalogue)}")
    refuse_file_name(use)
    if not TARGET.fullmatch(use):
        raise Mistake(
            f"Unknown {kind} {use!r}. {suggest(use, catalogue)} "
            'For your own, write use: "module:attribute".'
        )
    return use


def _check_interface(plugin: Any, use: str, kind: Kind) -> None:
    if kind == "solver":
        try:
            inspect.signature(plugin).bind_partial(None, None, **dict.fromkeys(_MINIMIZE_ARGUMENTS))
        except (TypeError, ValueError):
            raise Mistake(
                f"'{use}' is not a custom method for scipy.optimize.minimize. "
                "It must accept (fun, x0, **options)."
            ) from None
        if hasattr(plugin, "fit"):
            raise Mistake(f"'{use}' is a model, not a solver.")
        return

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


def _check_names(method: Method, kind: Kind) -> None:
    settings = settings_of(method.target, 2 if kind == "solver" else 0)
    supplied = (
        ("fun", "x0", "maxfev", "projection", *_MINIMIZE_ARGUMENTS) if kind == "solver" else ()
    )
    valid = [name for name in settings.defaults if name not in supplied]

    given: dict[tuple[str, str], Sequence[Any]]
    given = {("params", name): (value,) for name, value in method.params.items()}
    given |= {("sweep", name): values for name, values in method.sweep.items()}
    for (section, name), values in given.items():
        if name in supplied:
            hint = " Set the experiment's budget instead." if name == "maxfev" else ""
            raise Mistake(f"The study gives every solver its '{name}'.{hint}", section, name)
        if not settings.takes(name):
            message = f"'{method.use}' has no setting {name!r}. {suggest(name, valid)}"
            raise Mistake(message, section, name)
        # YAML 1.2 reads these as text, and Python would take the text "no" for true.
        if isinstance(settings.defaults.get(name), bool) and any(
            str(value).lower() in ("yes", "no", "on", "off") for value in values
        ):
            raise Mistake(f"Write true or false for '{name}'.", section, name)

    available = {*method.params, *method.sweep, *(["seed"] if kind == "solver" else [])}
    for name in valid:
        if settings.defaults[name] is inspect.Parameter.empty and name not in available:
            raise Mistake(f"'{method.use}' needs the setting '{name}' under params or sweep.")


def _own_check(plugin: Any, kind: Kind) -> Callable[..., None] | None:
    """Our own methods can judge their values without running. Others' fail in their trials."""
    module = getattr(plugin, "__module__", "")
    if not module.startswith("surrogate_core.") or is_estimator_object(plugin):
        return None
    if kind == "model":
        if not hasattr(plugin, "check_settings"):
            return None
        return lambda **settings: plugin(**settings).check_settings()
    return sys.modules[module].check_settings


def _check_values(method: Method, check: Callable[..., None]) -> None:
    try:
        check(**method.params)
        for name, values in method.sweep.items():
            for value in values:
                check(**method.params, **{name: value})
    except SettingError as error:
        section = "sweep" if error.setting in method.sweep else "params"
        raise Mistake(str(error), section, error.setting) from None
