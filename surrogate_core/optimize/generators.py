"""Generators as solvers: classes with `suggest` and `ingest`, in the shape of gest-api."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError
from surrogate_core.core.evaluation import Evaluation, best_point
from surrogate_core.core.inputs import REAL, InputType
from surrogate_core.core.method import Interface
from surrogate_core.core.problem import Problem
from surrogate_core.core.space import Space

PLAIN_OUTPUT = "value"  # the name of a result that is a plain number
MOST_INITIAL_POINTS = 100_000
MOST_LEVELS = 1000  # an integer with more values is a continuous variable of a VOCS, and is rounded


def check_settings(initial_points: object = 0, **_: object) -> None:
    if type(initial_points) is not int or not 0 <= initial_points <= MOST_INITIAL_POINTS:
        reason = f"must be a whole number from 0 to {MOST_INITIAL_POINTS:,}"
        raise SettingError("initial_points", f"{reason}, not {initial_points!r}.")


class GeneratorAdapter:
    """A generator, which works on dicts by name, as an `Optimizer`, which works on arrays.

    `space` is the problem's own, or its relaxation if the generator takes only real inputs.
    """

    def __init__(
        self,
        factory: Any,
        interface: Interface,
        problem: Problem,
        space: Space,
        start: Array,
        options: dict[str, Any],
    ) -> None:
        self._problem, self._start = problem, start
        self._output = problem.output or PLAIN_OUTPUT
        takes_vocs = "vocs" in interface.defaults
        self._inputs = (_VocsInputs if takes_vocs else _Inputs)(space)
        # Queued points, each with the keys that the generator wants back, such as `_id`.
        self._queue: deque[tuple[Array, Mapping[str, Any]]] = deque()
        if count := options.pop("initial_points", 0):
            rng = np.random.default_rng(np.random.randint(2**31))  # which the study has seeded
            others = space.from_unit_cube(rng.random((count - 1, space.inputs)))
            self._queue.extend((x, self._inputs.named(x)) for x in (start, *others))
        self._initial_points = count
        self._takes_batches = interface.defaults.get("supports_batch_generation", True)
        self._suggested: list[Mapping[str, Any]] = []  # by the id of their evaluation
        self._made: list[Evaluation] = []
        self._ended = 0  # of the suggested calls
        stated = self._statement(space) | ({"vocs": self._vocs(space)} if takes_vocs else {})
        named = {name: each for name, each in stated.items() if name in interface.defaults}
        self._generator = factory(**named, **options)

    def suggest(self, count: int) -> list[Array]:
        if not self._queue and self._ended >= self._initial_points:
            self._queue.extend((self._point(each), dict(each)) for each in self._generate(count))
        taken = [self._queue.popleft() for _ in range(min(count, len(self._queue)))]
        self._suggested += [keys for _, keys in taken]
        return [x for x, _ in taken]

    def ingest(self, evaluations: Sequence[Evaluation]) -> None:
        self._made += evaluations
        self._ended += sum(each.id >= 0 for each in evaluations)
        self._generator.ingest([self._result(each) for each in evaluations])

    def recommend(self) -> Array:
        if hasattr(self._generator, "finalize"):
            self._generator.finalize()
        if hasattr(self._generator, "recommend"):
            return self._point(self._generator.recommend())
        return best_point(self._made, self._start)

    def _generate(self, count: int) -> list[Any]:
        """Return the generator's next points. By the standard, ValueError means 'not so many'."""
        is_waiting = len(self._suggested) > self._ended
        if is_waiting and not self._takes_batches:
            return []
        try:
            return list(self._generator.suggest(count if self._takes_batches else 1))
        except ValueError:
            if count > 1:
                return self._generate(1)
            if is_waiting:
                return []
            raise

    def _point(self, values: Any) -> Array:
        if not isinstance(values, Mapping):
            raise TypeError(f"A generator gives dicts by input name, not {values!r:.80}.")
        try:
            return self._inputs.point({**self._inputs.constants, **values})
        except KeyError as name:
            raise ValueError(f"The generator gave no value for the input {name}.") from None

    def _result(self, evaluation: Evaluation) -> dict[str, Any]:
        """Return a suggested point with its outputs added, which are NaN if the call failed."""
        limits, outputs = self._problem.limits, evaluation.outputs
        found = {limit.output: math.nan for limit in limits}
        if math.isfinite(evaluation.value):
            # Under the study's noise, an evaluation has an excess for each limit but no outputs.
            for limit, excess in zip(limits, evaluation.excess, strict=True):
                found[limit.output] = outputs.get(limit.output, limit.value_at(excess))
        found[self._output] = self._problem.sign * evaluation.value
        is_earlier = evaluation.id < 0
        keys = self._inputs.named(evaluation.x) if is_earlier else self._suggested[evaluation.id]
        return {**self._inputs.constants, **keys, **found}

    def _limits(self) -> dict[str, dict[str, float]]:
        limits: dict[str, dict[str, float]] = {}
        for output, side, bound in self._problem.limits:
            limits.setdefault(output, {})[side] = bound
        return limits

    def _statement(self, space: Space) -> dict[str, Any]:
        """Return the problem as `SurrogateSearch` takes it."""
        inputs = map(_written, space.type_of.values(), space.bounds or ())
        return {
            "bounds": dict(zip(space.names, inputs, strict=True)),
            "output": self._output,
            "goal": "min" if self._problem.sign > 0 else "max",
            "constraints": self._limits(),
        }

    def _vocs(self, space: Space) -> Any:
        # An import statement would put this extra in the key of every run, whatever its solver.
        vocs, inputs = import_module("gest_api.vocs"), _VocsInputs(space)

        def constraint(ends: dict[str, float]) -> list[Any]:
            kind = "BOUNDS" if len(ends) == 2 else "LESS_THAN" if "max" in ends else "GREATER_THAN"
            return [kind, *sorted(ends.values())]

        return vocs.VOCS(
            variables=inputs.variables(),
            constants=inputs.constants,
            objectives={self._output: "MINIMIZE" if self._problem.sign > 0 else "MAXIMIZE"},
            constraints={name: constraint(ends) for name, ends in self._limits().items()},
        )


def _written(kind: InputType, ends: tuple[float, float]) -> Any:
    """Return an input as a study's `bounds` have it."""
    if kind.choices:
        return {"choices": list(kind.choices)}
    if kind == REAL:
        return list(ends)
    flags = {name: True for name in ("log", "integer") if getattr(kind, name)}
    return {"range": [kind.value(end) for end in ends]} | flags


class _Inputs:
    """The inputs by name, as a function or a command gets them."""

    def __init__(self, space: Space) -> None:
        self.space = space
        lower, upper = np.array(space.bounds).T
        fixed = zip(self.named(lower).items(), lower == upper, strict=True)
        self.constants = {name: value for (name, value), is_fixed in fixed if is_fixed}

    def named(self, x: Array) -> Mapping[str, Any]:
        return self.space.named(x)

    def point(self, values: Mapping[str, Any]) -> Array:
        return self.space.point(values)


class _VocsInputs(_Inputs):
    """The inputs as a VOCS has them.

    A VOCS has no log scale, so a real input on one is its logarithm. A category is its index,
    since Xopt takes only numbers, and a set of text has another order in every process.
    """

    def __init__(self, space: Space) -> None:
        lower, upper = np.array(space.bounds).T
        self._in_logs = space.is_log & ~space.is_discrete & (lower < upper)
        super().__init__(space)

    def named(self, x: Array) -> Mapping[str, Any]:
        z = np.log(x, where=self._in_logs, out=x.copy())
        return dict(zip(self.space.names, z.tolist(), strict=True))

    def point(self, values: Mapping[str, Any]) -> Array:
        z = np.array([values[name] for name in self.space.names], dtype=float)
        return np.where(self._in_logs, self.space.from_relaxed(z), z)

    def variables(self) -> dict[str, Any]:
        lower, upper = map(self.named, np.array(self.space.bounds).T)
        variables: dict[str, Any] = {}
        for name, is_discrete in zip(self.space.names, self.space.is_discrete, strict=True):
            low, high = lower[name], upper[name]
            if is_discrete and 0 < high - low < MOST_LEVELS:
                variables[name] = set(range(round(low), round(high) + 1))
            elif low < high:
                variables[name] = [low, high]
        return variables
