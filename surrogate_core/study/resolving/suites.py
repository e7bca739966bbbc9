"""Finding the problems of a plug-in suite."""

import inspect
import json
from contextlib import chdir
from dataclasses import replace
from functools import partial
from typing import Any

from surrogate_core.core.errors import SettingError, suggest
from surrogate_core.core.problem import Problem
from surrogate_core.core.targets import module_of
from surrogate_core.sources.suite import Member, SuiteFormula, members_of
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.settings_schema import SettingsEntry
from surrogate_core.study.fingerprint import suite_fingerprint
from surrogate_core.study.registry import Suite
from surrogate_core.study.resolving.targets import imported_function, require_extra
from surrogate_core.study.resolving.variants import (
    MOST_PROBLEMS,
    as_coordinates,
    labelled,
    settings_of,
)

_JSON = partial(json.dumps, sort_keys=True, default=str)


def suite_problems(use: str, suite: Suite, entry: SettingsEntry, folder: str) -> dict[str, Problem]:
    """Return a suite's problems under every setting that an entry gives it, by label."""
    require_extra(use, suite.needs, suite.extra)
    build = imported_function(suite.target, folder)
    code = suite_fingerprint(module_of(suite.target))
    defaults, selectors = _defaults(build, use, entry), set(getattr(build, "selectors", ()))
    # By name and defining settings, since two values of a selector may choose the same problem.
    found: dict[tuple[str, str], tuple[str, dict[str, Any], Problem]] = {}
    for swept in settings_of(entry):
        given, name = entry.params | swept, ""
        defining = {k: v for k, v in (defaults | given).items() if k not in selectors}
        varied = {k: v for k, v in swept.items() if k not in selectors}
        try:
            with chdir(folder):  # it finds its files there, as it does in a trial
                for name in members_of(suite.target, settings := _JSON(given)):
                    member = Member(suite.target, settings, name)
                    formula = SuiteFormula.of(member, code, json.loads(_JSON(defining)))
                    about = {"suite": use, "function": name} | as_coordinates(varied)
                    about |= json.loads(
                        json.dumps(dict(member.built().coordinates), default=_plain)
                    )
                    problem = replace(formula.problem, coordinates=about)
                    found.setdefault((name, _JSON(varied)), (name, varied, problem))
        except SettingError as error:
            section = "sweep" if error.setting in swept else "params"
            raise Mistake(str(error), section, error.setting) from None
        except (Exception, SystemExit) as error:  # a plug-in may raise anything
            what = f"The problem {name!r} of '{use}'" if name else f"The suite '{use}'"
            raise Mistake(f"{what} failed with {type(error).__name__}: {error}") from None
        if len(found) > MOST_PROBLEMS:
            raise Mistake(f"An experiment has at most {MOST_PROBLEMS:,} problems.", "sweep")
    if not found:
        raise Mistake(f"'{use}' has no problem that fits these settings.")
    # Names such as bbob_f001_i01_d02 say all that there is to say.
    are_distinct = len({name for name, _, _ in found.values()}) == len(found)
    problems = {}
    for name, varied, problem in found.values():
        if (label := labelled(str(name), {} if are_distinct else varied)) in problems:
            raise Mistake(f"'{label}' is in this experiment twice.", "sweep")
        problems[label] = problem
    return problems


def _defaults(build: Any, use: str, entry: SettingsEntry) -> dict[str, Any]:
    """Return a suite's default settings, once those that the entry names are known to exist."""
    parameters = inspect.signature(build).parameters.values()
    named = {p.name: p.default for p in parameters if p.kind < p.VAR_KEYWORD}
    for section, names in (("params", entry.params), ("sweep", entry.sweep)):
        for name in names if len(named) == len(parameters) else ():
            if name not in named:
                message = f"'{use}' has no setting {name!r}. {suggest(name, named)}"
                raise Mistake(message, section, name)
    # Any other default is covered by the suite's code, and its text might hold an address.
    return {name: each for name, each in named.items() if isinstance(each, int | float | str)}


def _plain(value: Any) -> Any:
    """Return one of NumPy's numbers as Python's, and anything else as text."""
    return value.item() if getattr(value, "shape", None) == () else str(value)
