"""A validated study: every name resolved, every range expanded."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from surrogate_core.core.digests import digest
from surrogate_core.core.method import Method, calls_in_flight
from surrogate_core.core.problem import Problem
from surrogate_core.core.targets import load
from surrogate_core.designs.adaptive.batches import ADAPTIVE, DEFAULT_PARALLEL
from surrogate_core.designs.classical import CLASSICAL, size_of
from surrogate_core.designs.growing import growing_kind
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.simulator.source import SimulatedProblem, simulated
from surrogate_core.study.file.values import Size
from surrogate_core.trials.sampling import Sampling

POINTS_PER_INPUT, TEST_POINTS = 10, 2000
TEST_DESIGN = "maximin_lhs"  # fixed, so that training designs compare on the same test points


@dataclass(frozen=True)
class ConfiguredMethod:
    """A model or a solver, with the settings that one experiment gives it."""

    use: str  # as the study names it
    method: Method
    params: dict[str, Any]
    sweep: dict[str, Sequence[Any]]
    depends: tuple[str, ...]  # files, from the study's folder

    @property
    def setting_count(self) -> int:
        return math.prod(map(len, self.sweep.values()))


@dataclass(frozen=True)
class Experiment:
    """A set of methods that are compared on the same problems, seeds and noise."""

    name: str
    problems: dict[str, Problem]  # by label
    methods: dict[str, ConfiguredMethod]
    seeds: Sequence[int]
    noise: dict[str, float | Sequence[float]]  # as the study gives it; each problem has its levels

    @property
    def simulated(self) -> dict[str, SimulatedProblem]:
        """The problems whose values come from a function or a command, by label."""
        return simulated(self.problems)


@dataclass(frozen=True)
class FitExperiment(Experiment):
    """An experiment that fits models to designs."""

    design: str
    train: Size | None
    test: int | None
    parallel: int = DEFAULT_PARALLEL  # an adaptive design's batches are multiples of this

    @property
    def is_adaptive(self) -> bool:
        return self.design == ADAPTIVE

    @property
    def sizes(self) -> Size:
        return self.train or Size((POINTS_PER_INPUT,), proportional=True)

    def training_points(self, problem: Problem) -> list[int]:
        """Return the size of each training design or, for a table, the most rows in one fit."""
        inputs, rows = problem.space.inputs, problem.source.rows
        if rows and not self.train:
            return [rows]
        counts = [count * (inputs if self.sizes.proportional else 1) for count in self.sizes.counts]
        if rows or self.design not in CLASSICAL:
            return counts
        return [size_of(self.design, inputs, count if self.train else None) for count in counts]

    def test_points(self, problem: Problem) -> int:
        """Return the size of the test design, which is 0 where the score is cross-validated."""
        default = 0 if problem.source.is_costly else TEST_POINTS
        return 0 if problem.source.rows else default if self.test is None else self.test

    def designs_of(self, problem: Problem) -> Iterator[tuple[str, str, int]]:
        """Yield the purpose, the kind and the largest size of each fixed design that a seed has."""
        inputs = problem.space.inputs
        sizes = [] if self.is_adaptive else sorted(self.training_points(problem))
        for kind, size in {growing_kind(self.design, each, inputs): each for each in sizes}.items():
            yield "train", kind, size
        if points := self.test_points(problem):
            yield "test", TEST_DESIGN, points

    def sampling(self, problem: Problem, seed: int) -> Sampling:
        """Return a problem's adaptive design at its largest size, which its other outputs share."""
        outputs, points = self._outputs_with[problem], max(self.training_points(problem))
        return Sampling(outputs, seed, points, self.sizes.until, self.parallel, problem.noise)

    @property
    def costly_samplings(self) -> list[list[Sampling]]:
        """The adaptive designs of each simulator and space, one for each seed."""
        problems = self.simulated.values() if self.is_adaptive else ()
        firsts = [each for each in problems if each is self._outputs_with[each][0]]
        return [[self.sampling(each, seed) for seed in self.seeds] for each in firsts]

    @cached_property
    def _outputs_with(self) -> dict[Problem, tuple[Problem, ...]]:
        """For each problem, all those that share its calls, in the order of their outputs."""
        groups = defaultdict[bytes, list[Problem]](list)
        for each in sorted(self.problems.values(), key=lambda problem: problem.output or ""):
            shared = (each.source, each.space) if each.source.is_costly else each
            groups[digest(shared, each.noise)].append(each)
        return {each: group for group in map(tuple, groups.values()) for each in group}


@dataclass(frozen=True)
class RunExperiment(Experiment):
    """An experiment that runs solvers."""

    budget: Size
    parallel: int = 1  # calls in flight in one run
    asynchronous: bool = False  # whether a run ingests its calls as they end
    warm_start: bool = False  # whether a run starts from the calls in the ledger

    def calls(self, problem: Problem) -> int:
        # One finite-difference gradient costs n + 1 calls.
        factor = problem.space.inputs + 1 if self.budget.proportional else 1
        return self.budget.counts[0] * factor

    def calls_at_once(self, label: str, method: Method) -> int:
        """Return how many workers one run on the problem with this label can keep busy."""
        problem = self.simulated.get(label) if self.parallel > 1 else None
        if not problem or calls_in_flight(load(method.target), self.parallel) == 1:
            return 1
        licences = problem.source.simulator.max_parallel or self.parallel
        return min(self.parallel, licences, self.calls(problem))


@dataclass(frozen=True)
class Study:
    """The experiments of one study file, with the limits that their trials share."""

    path: Path
    text: str
    timeout: float
    memory: int | None  # bytes for one trial
    experiments: tuple[FitExperiment | RunExperiment, ...]

    @property
    def simulators(self) -> list[Simulator]:
        """The study's simulators, each one once, as its first entry describes it."""
        found: dict[str, Simulator] = {}
        for experiment in self.experiments:
            for problem in experiment.simulated.values():
                found.setdefault(problem.source.simulator.key, problem.source.simulator)
        return list(found.values())

    @property
    def fit_experiments(self) -> list[FitExperiment]:
        return [each for each in self.experiments if isinstance(each, FitExperiment)]

    def with_simulators(self, change: Callable[[Simulator], Simulator]) -> Self:
        """Return this study with each simulator replaced by what `change` makes of it."""
        experiments = []
        for each in self.experiments:
            changed = {
                label: replace(p, source=replace(p.source, simulator=change(p.source.simulator)))
                for label, p in each.simulated.items()
            }
            experiments.append(replace(each, problems=each.problems | changed))
        return replace(self, experiments=tuple(experiments))

    @property
    def folder(self) -> str:
        return plugin_folder(self.path)


def plugin_folder(study_path: Path) -> str:
    return str(study_path.absolute().parent.resolve())
