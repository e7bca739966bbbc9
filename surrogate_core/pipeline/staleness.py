"""Telling whether stored results still belong to a study's tables and simulators."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from surrogate_core.analysis.model_selection import ModelSelector
from surrogate_core.core.errors import InputError
from surrogate_core.core.problem import Problem
from surrogate_core.core.targets import look_beside
from surrogate_core.study.file import schema
from surrogate_core.study.file.problem_schema import BuiltInEntry, SuiteEntry
from surrogate_core.study.file.reader import Mistake, StudyFile
from surrogate_core.study.resolving.problems import labels_of, resolve_problem
from surrogate_core.study.resolving.simulators import StudyContext
from surrogate_core.study.resolving.variants import with_noise
from surrogate_core.study.study import plugin_folder


class StudyNow:
    """A study file as it now is. Only the problems that are asked about are looked up.

    So a model can be used on a machine that has the results, but not the simulator or the table.
    """

    def __init__(self, path: Path, out: Path) -> None:
        self._entry = schema.parse(StudyFile(path))
        self._context = StudyContext(path, plugin_folder(path), out.absolute(), self._entry.timeout)
        look_beside(self._context.folder)

    def require_current(self, selector: ModelSelector, problems: list[str]) -> None:
        """Raise InputError if the models of `problems` would come from outdated data."""
        for change in self._changes(selector, problems):
            raise InputError(
                f"{self._context.study}: {change} since the results in {self._context.out} were "
                "made. Run the study again."
            )

    def _changes(self, selector: ModelSelector, problems: list[str]) -> Iterator[str]:
        if (experiment := self._entry.experiments.get(name := selector.experiment.name)) is None:
            yield f"The experiment '{name}' has been removed"
            return
        facts, found = selector.experiment.problems, dict[str, Problem | None]()
        wanted = {name: facts[name].coordinates.get("function", name) for name in problems}
        for label, entry in experiment.problems.items():
            names = labels_of(label, entry)
            is_formula = isinstance(entry, BuiltInEntry | SuiteEntry)
            if is_formula or set(names) & set(wanted.values()):
                try:
                    members = resolve_problem(label, entry, 0, self._context)
                except Mistake:  # it cannot be looked up here
                    suite = entry.use or label
                    found |= {
                        name: None
                        for name in problems
                        if wanted[name] in names or facts[name].coordinates.get("suite") == suite
                    }
                    continue
                for name, member in members.items():
                    found |= with_noise(name, member, experiment.noise.levels)
        for label in problems:
            if label not in found:
                yield f"The problem '{label}' has been removed"
            elif (now := found[label]) and _differs(now, selector, label):
                yield f"{now.source.facts.get('file', repr(label))} has changed"


def _differs(now: Problem, selector: ModelSelector, label: str) -> bool:
    facts = selector.experiment.problems[label]
    if (now.output, sorted(now.space.names)) != (facts.output, sorted(facts.inputs)):
        return True
    return now.source.has_changed(facts, partial(selector.known_points, label))
