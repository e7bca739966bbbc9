"""The conditions of an experiment's trials: all that must be equal for two to be compared.

They are the arguments of a task's case, so whatever enters a case is a condition too. Unlike a
task's key, they hold no version of our code or of a library, and no history of an output folder.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from surrogate_core.core.problem import ProblemOf
from surrogate_core.study.planning.block import KEY, Case
from surrogate_core.study.planning.plan import ExperimentPlan

Conditions = dict[str, Any]  # by name; plain data


def conditions_of(part: ExperimentPlan) -> dict[str, list[Conditions]]:
    """Return each problem's conditions apart from the seed: one set for each training size."""
    cases, problems = next(iter(part.trials.values())).cases, part.experiment.problems
    per_problem = len(cases) // len(problems)
    sizes = range(per_problem // len(part.experiment.seeds))
    first = {
        label: [cases[row * per_problem + size] for size in sizes]
        for row, label in enumerate(problems)
    }
    keys = [key for each in first.values() for case in each for key in case.inputs.values()]
    designs = {
        task.key: task.arguments
        for block in part.designs.values()
        for task in block.tasks(np.flatnonzero(np.isin(block.keys, np.array(keys, KEY))).tolist())
    }

    def of(label: str, case: Case) -> Conditions:
        found = _plain(case.arguments)
        for name, key in case.inputs.items():
            prefix = "" if name == "train" else f"{name} "
            found |= {prefix + field: value for field, value in _plain(designs[key]).items()}
        return found | {"problem": _named(problems[label])}

    return {label: [of(label, case) for case in each] for label, each in first.items()}


def _plain(arguments: dict[str, Any]) -> Conditions:
    """Return the arguments but the seed as plain data. A named tuple stands for its fields."""
    found: Conditions = {}
    for name, value in arguments.items():
        if hasattr(value, "_asdict"):
            found |= _plain(value._asdict())
        elif name != "seed":
            found[name] = list(map(_named, value)) if isinstance(value, tuple) else _named(value)
    return found


def _named(value: Any) -> Any:
    """Return a problem as a digest that no output folder enters, and anything else as it is."""
    if not isinstance(value, ProblemOf):
        return value
    return replace(value, source=value.source.without_history()).identity.hex()
