"""A validated study: every name resolved, every range expanded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.study.values import Size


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
    problems: dict[str, str]  # label -> built-in name
    methods: dict[str, Method]
    seeds: Sequence[int]
    noise: dict[str, float]


@dataclass(frozen=True)
class FitExperiment(Experiment):
    design: str
    train: Size
    test: int

    def training_points(self, problem: str) -> list[int]:
        factor = PROBLEMS[problem].inputs if self.train.proportional else 1
        return [count * factor for count in self.train.counts]


@dataclass(frozen=True)
class RunExperiment(Experiment):
    budget: Size

    def calls(self, problem: str) -> int:
        # One finite-difference gradient costs n + 1 calls.
        factor = PROBLEMS[problem].inputs + 1 if self.budget.proportional else 1
        return self.budget.counts[0] * factor


@dataclass(frozen=True)
class Study:
    path: Path
    text: str
    timeout: float
    memory: int | None  # bytes for one trial
    experiments: tuple[FitExperiment | RunExperiment, ...]

    @property
    def folder(self) -> str:
        return plugin_folder(self.path)


def plugin_folder(study_path: Path) -> str:
    return str(study_path.absolute().parent.resolve())
