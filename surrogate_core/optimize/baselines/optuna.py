"""Optuna's samplers, through its ask-and-tell interface."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import optuna

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Evaluation, best_point
from surrogate_core.core.inputs import InputType
from surrogate_core.core.space import Space

MOST_REPEATS = 20  # in a row; a sampler that is stuck then pays for its point, so that the run ends


class _Study:
    """An Optuna study as an `Optimizer`. Its first trial is the start."""

    supports = frozenset({"space", "limits", "noisy"})

    def __init__(self, start: Array, space: Space, limits: int, noisy: bool, sampler: Any) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._start, self._space, self._limits, self._noisy = start, space, limits, noisy
        inputs = map(_distribution, space.type_of.values(), space.bounds or ())
        self._inputs = dict(zip(space.names, inputs, strict=True))
        self._study = optuna.create_study(sampler=sampler)
        self._study.enqueue_trial(space.named(start))
        self._trials: list[Any] = []  # by the id of their evaluation
        self._made: list[Evaluation] = []
        self._known: dict[bytes, Evaluation] = {}

    def suggest(self, count: int) -> list[Array]:
        return [self._ask() for _ in range(count)]

    def ingest(self, evaluations: Sequence[Evaluation]) -> None:
        for each in evaluations:
            self._made.append(each)
            self._tell(self._trials[each.id], each)
            if not self._noisy and math.isfinite(each.value):
                self._known[each.x.tobytes()] = each

    def recommend(self) -> Array:
        return best_point(self._made, self._start)

    def _ask(self) -> Array:
        """Return a new trial's point. A repeat gets its earlier value, which costs no call."""
        for repeats in range(MOST_REPEATS + 1):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Clip non-finite values")  # of failed calls
                trial = self._study.ask(self._inputs)
            x = self._space.point(trial.params)
            if repeats == MOST_REPEATS or x.tobytes() not in self._known:
                break
            self._tell(trial, self._known[x.tobytes()])
        self._trials.append(trial)
        return x

    def _tell(self, trial: Any, evaluation: Evaluation) -> None:
        # The samplers ignore a trial in the state FAIL, and would go back to it again and again.
        has_failed = not math.isfinite(evaluation.value)
        for k in range(self._limits):
            trial.set_constraint(str(k), math.inf if has_failed else evaluation.excess[k])
        self._study.tell(trial, math.inf if has_failed else evaluation.value)


class OptunaGP(_Study):
    """Optuna's `GPSampler`, which is told whether the problem is deterministic."""

    def __init__(self, start: Array, *, space: Space, limits: int, noisy: bool, seed: int) -> None:
        with warnings.catch_warnings(
            category=optuna.exceptions.ExperimentalWarning, action="ignore"
        ):
            sampler = optuna.samplers.GPSampler(seed=seed, deterministic_objective=not noisy)
        super().__init__(start, space, limits, noisy, sampler)


class OptunaTPE(_Study):
    """Optuna's `TPESampler`, whose defaults are multivariate and avoid running trials."""

    def __init__(self, start: Array, *, space: Space, limits: int, noisy: bool, seed: int) -> None:
        super().__init__(start, space, limits, noisy, optuna.samplers.TPESampler(seed=seed))


def _distribution(kind: InputType, ends: tuple[float, float]) -> Any:
    if kind.choices:
        return optuna.distributions.CategoricalDistribution(kind.choices)
    if kind.integer:
        return optuna.distributions.IntDistribution(*map(round, ends), log=kind.log)
    return optuna.distributions.FloatDistribution(*ends, log=kind.log)
