"""Telling whether stored results still belong to a study's tables and simulators."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from surrogate_core.analysis.model_selection import ModelChooser
from surrogate_core.core.errors import InputError
from surrogate_core.sources.simulator.spot_check import has_failed_check
from surrogate_core.sources.simulator.versions import open_ledger
from surrogate_core.sources.table.table import Table
from surrogate_core.study.file import schema
from surrogate_core.study.file.reader import Mistake, StudyFile
from surrogate_core.study.resolving.problems import resolve_problem
from surrogate_core.study.resolving.simulators import Setting
from surrogate_core.study.study import plugin_folder
from surrogate_core.trials.plugins import look_beside
from surrogate_core.trials.subject import Posed, Subject, simulator_of


class StudyNow:
    """A study file as it now is. Only the problems that are asked about are looked up.

    So a model can be used on a machine that has the results, but not the simulator or the table.
    """

    def __init__(self, path: Path, out: Path) -> None:
        self._entry = schema.parse(StudyFile(path))
        self._setting = Setting(path, plugin_folder(path), out.absolute(), self._entry.timeout)
        look_beside(self._setting.folder)

    def require_current(self, chooser: ModelChooser, problems: list[str]) -> None:
        """Raises InputError if the models of `problems` would come from outdated data."""
        for change in self._changes(chooser, problems):
            raise InputError(
                f"{self._setting.study}: {change} since the results in {self._setting.out} were "
                "made. Run the study again."
            )

    def _changes(self, chooser: ModelChooser, problems: list[str]) -> Iterator[str]:
        if (experiment := self._entry.experiments.get(chooser.name)) is None:
            yield f"The experiment '{chooser.name}' has been removed"
            return
        found: dict[str, Subject | None] = {}
        for label, entry in experiment.problems.items():
            names = [label, *(f"{label}.{name}" for name in entry.output)]
            if set(names) & set(problems) or entry.kind(label) == "a built-in problem":
                found |= dict.fromkeys(names if len(entry.output) > 1 else [label])
                with suppress(Mistake):
                    found |= resolve_problem(label, entry, 0, self._setting)
        versions: dict[str, str | None] = {}
        for problem in problems:
            if problem not in found:
                yield f"The problem '{problem}' has been removed"
            elif (now := found[problem]) and _differs(now, chooser, problem, versions):
                yield f"{now.file if isinstance(now, Table) else repr(problem)} has changed"


def _differs(
    now: Subject, chooser: ModelChooser, problem: str, versions: dict[str, str | None]
) -> bool:
    """`versions` keeps each simulator's, which is None if none of its calls counts."""
    facts = chooser.facts[problem]
    if isinstance(now, str):
        return facts["kind"] != "built-in" or facts.get("version", now) != now
    if (now.output, sorted(now.names)) != (facts["output"], sorted(facts["inputs"])):
        return True
    if isinstance(now, Table):
        columns = [now.names.index(name) for name in facts["inputs"]]
        x, y = chooser.known_points(problem)
        return not (np.array_equal(x, now.x[:, columns]) and np.array_equal(y, now.y))
    assert isinstance(now, Posed)
    if not (simulator := simulator_of(now)):
        return facts.get("version", now.source) != now.source
    if simulator.key not in versions:
        ledger = open_ledger(simulator)
        has_calls = any(ledger.standing()) and not has_failed_check(ledger)
        versions[simulator.key] = f"{simulator.key} {ledger.revision()}" if has_calls else None
    if (version := versions[simulator.key]) is None:  # the ledger may have been left behind
        stored = facts.get("version", simulator.key)
        return (simulator.out / "ledger").exists() or not stored.startswith(simulator.key)
    return facts.get("version", version) != version
