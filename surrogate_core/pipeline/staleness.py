"""Telling whether stored results still belong to a study's tables and simulators."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from surrogate_core.analysis.final_models import FinalModels
from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError
from surrogate_core.core.problem import Problem
from surrogate_core.core.targets import look_beside
from surrogate_core.sources.facts import ProblemFacts
from surrogate_core.study.file import schema
from surrogate_core.study.file.problem_schema import (
    BuiltInEntry,
    FunctionEntry,
    ProblemEntry,
    SuiteEntry,
)
from surrogate_core.study.file.reader import Mistake, StudyFile
from surrogate_core.study.resolving.problems import labels_of, resolve_problem
from surrogate_core.study.resolving.simulators import StudyContext
from surrogate_core.study.resolving.variants import with_noise
from surrogate_core.study.study import plugin_folder


class StudyNow:
    """A study file as it now is. Only the problems that are asked about are looked up.

    So a model can be used on a machine that has the results, but not the simulator or the table.
    No simulator's code is run.
    """

    def __init__(self, path: Path, out: Path) -> None:
        self._entry = schema.parse(StudyFile(path))
        self._context = StudyContext(path, plugin_folder(path), out.absolute(), self._entry.timeout)
        look_beside(self._context.folder)

    def require_current(self, models: FinalModels, experiment: str, problems: list[str]) -> None:
        """Raise InputError if the models of `problems` would come from outdated data."""
        for change in self._changes(models, experiment, problems):
            raise InputError(
                f"{self._context.study}: {change} since the results in {self._context.out} were "
                "made. Run the study again."
            )

    def _changes(self, models: FinalModels, name: str, problems: list[str]) -> Iterator[str]:
        if (experiment := self._entry.experiments.get(name)) is None:
            yield f"The experiment '{name}' has been removed"
            return
        facts, found = models.facts[name], dict[str, list[Problem]]()
        has_formulas = not all(facts[label].is_own for label in problems)
        wanted = {name: facts[name].coordinates.get("function", name) for name in problems}
        for label, entry in experiment.problems.items():
            names = labels_of(label, entry)
            is_formula = has_formulas and isinstance(entry, BuiltInEntry | SuiteEntry)
            if is_formula or set(names) & set(wanted.values()):
                try:
                    members = list(self._members(label, entry))
                except Mistake:  # it cannot be looked up here
                    suite = entry.use or label
                    found |= {
                        name: []
                        for name in problems
                        if wanted[name] in names or facts[name].coordinates.get("suite") == suite
                    }
                    continue
                for pair in members:
                    for label, member in with_noise(*pair, experiment.noise.levels).items():
                        found.setdefault(label, []).append(member)
        for label in problems:
            if label not in found:
                yield f"The problem '{label}' has been removed"
            elif now := found[label]:
                known = partial(models.known_points, name, label)
                if all(_differs(each, facts[label], known) for each in now):
                    yield f"{now[0].source.facts.get('file', repr(label))} has changed"

    def _members(self, label: str, entry: ProblemEntry) -> Iterator[tuple[str, Problem]]:
        """Yield an entry's problems. Those of a function come for both ways of calling it.

        Only importing the function would tell which is right. Its source is in its key, so if
        either matches the results, it has not changed.
        """
        for takes_array in (False, True) if isinstance(entry, FunctionEntry) else (None,):
            context = self._context._replace(takes_array=takes_array)
            yield from resolve_problem(label, entry, 0, context).items()


def _differs(now: Problem, facts: ProblemFacts, known: Callable[[], tuple[Array, Array]]) -> bool:
    if (now.output, sorted(now.space.names)) != (facts.output, sorted(facts.inputs)):
        return True
    if now.derived != tuple(map(tuple, facts.derived or ())):
        return True
    return now.source.has_changed(facts, known)
