"""From a file to a validated study."""

import math
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from surrogate_core.errors import suggest
from surrogate_core.problems.registry import PROBLEMS, SUITES
from surrogate_core.study import schema
from surrogate_core.study.methods import Kind, resolve_method
from surrogate_core.study.source import Mistake, Source
from surrogate_core.study.study import FitExperiment, Method, RunExperiment, Study, plugin_folder
from surrogate_core.trials.plugins import look_beside

MOST_TRIALS = 10_000_000


def load_study(path: Path) -> Study:
    """Raises InputError, naming the line and the cause."""
    source = Source(path)
    parsed = schema.parse(source)
    trials = sum(_trial_count(entry, parsed.seeds) for entry in parsed.experiments.values())
    if trials > MOST_TRIALS:
        message = f"This makes {trials:,} trials; the limit is {MOST_TRIALS:,}."
        raise source.error(Mistake(message, "experiments"))
    folder = plugin_folder(path)
    look_beside(folder)

    experiments, mistakes = [], []
    for name, entry in parsed.experiments.items():
        try:
            with chdir(folder):  # plug-ins find their files there, as they do in a trial
                experiments.append(_experiment(name, entry, entry.seeds or parsed.seeds, folder))
        except Mistake as mistake:
            mistakes.append(mistake.under("experiments", name))
    if mistakes:
        raise source.error(*mistakes)

    return Study(path, source.text, parsed.timeout, parsed.memory, tuple(experiments))


def _trial_count(entry: schema.ExperimentEntry, seeds: Sequence[int]) -> int:
    """Known before any plug-in is imported or any range expanded."""
    uses = [problem.use or label for label, problem in entry.problems.items()]
    problems = sum(len(SUITES.get(use, [use])) for use in uses)
    methods = (entry.models or entry.solvers).values()
    settings = sum(math.prod(map(len, method.sweep.values())) for method in methods)
    return problems * len(entry.seeds or seeds) * len(entry.train.counts) * settings


def _experiment(
    name: str, entry: schema.ExperimentEntry, seeds: Sequence[int], folder: str
) -> FitExperiment | RunExperiment:
    common: dict[str, Any] = {
        "name": name,
        "problems": _problems(entry),
        "methods": _methods(entry, folder),
        "seeds": seeds,
        "noise": {kind: level for kind, level in entry.noise.model_dump().items() if level},
    }
    if entry.solvers:
        runs = RunExperiment(**common, budget=entry.budget)
        if max(map(runs.calls, runs.problems.values())) > schema.MOST_CALLS:
            raise Mistake(f"A run makes at most {schema.MOST_CALLS:,} calls.", "budget")
        return runs
    fits = FitExperiment(**common, design=entry.design, train=entry.train, test=entry.test)
    if max(max(fits.training_points(p)) for p in fits.problems.values()) > schema.MOST_POINTS:
        raise Mistake(f"A design holds at most {schema.MOST_POINTS:,} points.", "train")
    return fits


def _problems(entry: schema.ExperimentEntry) -> dict[str, str]:
    problems: dict[str, str] = {}
    for label, problem in entry.problems.items():
        use = problem.use or label
        place = ("problems", label, "use") if problem.use else ("problems", label)
        if use in SUITES:
            members = {member: member for member in SUITES[use]}
        elif use in PROBLEMS:
            members = {label: use}
        else:
            hint = suggest(use, [*SUITES, *PROBLEMS]) or "`surrogate list` shows them all."
            raise Mistake(f"Unknown problem {use!r}. {hint}", *place)

        for member_label, member in members.items():
            # A repeat would count twice as evidence.
            if member in problems.values() or member_label in problems:
                raise Mistake(f"'{member}' is in this experiment twice.", *place)
            if entry.models and PROBLEMS[member].bounds is None:
                raise Mistake(f"'{use}' has no bounds to sample, so it suits solvers only.", *place)
            problems[member_label] = member
    return problems


def _methods(entry: schema.ExperimentEntry, folder: str) -> dict[str, Method]:
    kind: Kind = "model" if entry.models else "solver"
    methods = {}
    for label, method in (entry.models or entry.solvers).items():
        try:
            methods[label] = resolve_method(label, method, kind, folder)
        except Mistake as mistake:
            raise mistake.under(f"{kind}s", label) from None
    return methods
