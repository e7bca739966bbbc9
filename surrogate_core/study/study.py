"""A validated study: every name resolved, every range expanded."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from surrogate_core.designs.classical import CLASSICAL, size_of
from surrogate_core.designs.growing import growing_kind
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.table.table import Table
from surrogate_core.study.file.values import Size
from surrogate_core.trials.subject import Posed, Subject, input_names, simulator_of

POINTS_PER_INPUT, TEST_POINTS = 10, 2000
TEST_DESIGN = "maximin_lhs"  # fixed, so that training designs compare on the same test points


@dataclass(frozen=True)
class Method:
    """A model or a solver."""

    use: str  # as the study names it
    target: str  # module:attribute
    params: dict[str, Any]
    sweep: dict[str, Sequence[Any]]
    depends: tuple[str, ...]  # files, from the study's folder

    @property
    def setting_count(self) -> int:
        return math.prod(map(len, self.sweep.values()))


@dataclass(frozen=True)
class Experiment:
    name: str
    problems: dict[str, Subject]  # by label
    methods: dict[str, Method]
    seeds: Sequence[int]
    noise: dict[str, float]

    @property
    def simulated(self) -> dict[str, Posed]:
        """The problems whose values come from a function or a command, by label."""
        posed = {label: each for label, each in self.problems.items() if isinstance(each, Posed)}
        return {label: each for label, each in posed.items() if simulator_of(each)}


@dataclass(frozen=True)
class FitExperiment(Experiment):
    design: str
    train: Size | None
    test: int | None

    @property
    def sizes(self) -> Size:
        return self.train or Size((POINTS_PER_INPUT,), proportional=True)

    def training_points(self, problem: Subject) -> list[int]:
        """For a table, the most rows in one fit."""
        if isinstance(problem, Table) and not self.train:
            return [len(problem.y)]
        inputs = len(input_names(problem))
        counts = [count * (inputs if self.sizes.proportional else 1) for count in self.sizes.counts]
        if isinstance(problem, Table) or self.design not in CLASSICAL:
            return counts
        return [size_of(self.design, inputs, count if self.train else None) for count in counts]

    def test_points(self, problem: Subject) -> int:
        """0 where the score is cross-validated."""
        if isinstance(problem, Table):
            return 0
        default = 0 if simulator_of(problem) else TEST_POINTS
        return default if self.test is None else self.test

    def designs_of(self, problem: Subject) -> Iterator[tuple[str, str, int]]:
        """The purpose, the kind and the largest size of each design that a seed has."""
        inputs, sizes = len(input_names(problem)), sorted(self.training_points(problem))
        for kind, size in {growing_kind(self.design, each, inputs): each for each in sizes}.items():
            yield "train", kind, size
        if points := self.test_points(problem):
            yield "test", TEST_DESIGN, points


@dataclass(frozen=True)
class RunExperiment(Experiment):
    budget: Size

    def calls(self, problem: Subject) -> int:
        # One finite-difference gradient costs n + 1 calls.
        factor = len(input_names(problem)) + 1 if self.budget.proportional else 1
        return self.budget.counts[0] * factor


@dataclass(frozen=True)
class Study:
    path: Path
    text: str
    timeout: float
    memory: int | None  # bytes for one trial
    experiments: tuple[FitExperiment | RunExperiment, ...]

    @property
    def simulators(self) -> list[Simulator]:
        """Each one once, as its first entry describes it."""
        found: dict[str, Simulator] = {}
        for experiment in self.experiments:
            for posed in experiment.simulated.values():
                found.setdefault(posed.simulator.key, posed.simulator)
        return list(found.values())

    @property
    def fit_experiments(self) -> list[FitExperiment]:
        return [each for each in self.experiments if isinstance(each, FitExperiment)]

    def with_simulators(self, change: Callable[[Simulator], Simulator]) -> Self:
        """This study with each simulator replaced by what `change` makes of it."""
        experiments = []
        for each in self.experiments:
            changed = {
                label: replace(posed, source=change(posed.simulator))
                for label, posed in each.simulated.items()
            }
            experiments.append(replace(each, problems=each.problems | changed))
        return replace(self, experiments=tuple(experiments))

    @property
    def folder(self) -> str:
        return plugin_folder(self.path)


def plugin_folder(study_path: Path) -> str:
    return str(study_path.absolute().parent.resolve())
