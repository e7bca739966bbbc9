"""A validated study: every name resolved, every range expanded."""

import math
from dataclasses import dataclass
from itertools import product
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
    sweep: dict[str, tuple[Any, ...]]

    @property
    def setting_count(self) -> int:
        return math.prod(map(len, self.sweep.values()))

    def settings(self) -> list[dict[str, Any]]:
        """Every combination, the last swept setting changing fastest."""
        return [
            self.params | dict(zip(self.sweep, values, strict=True))
            for values in product(*self.sweep.values())
        ]


@dataclass(frozen=True)
class Experiment:
    name: str
    problems: dict[str, str]  # label -> built-in name
    methods: dict[str, Method]
    seeds: tuple[int, ...]
    noise: dict[str, float]

    @property
    def case_count(self) -> int:
        return len(self.problems) * len(self.seeds)

    @property
    def trial_count(self) -> int:
        return self.case_count * sum(method.setting_count for method in self.methods.values())


@dataclass(frozen=True)
class FitExperiment(Experiment):
    design: str
    train: Size
    test: int

    @property
    def case_count(self) -> int:
        return super().case_count * len(self.train.counts)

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
    experiments: tuple[FitExperiment | RunExperiment, ...]

    @property
    def trial_count(self) -> int:
        return sum(experiment.trial_count for experiment in self.experiments)


def plugin_folder(study_path: Path) -> str:
    return str(study_path.absolute().parent)
