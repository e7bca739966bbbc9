"""A user's function or command, as a source of values."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.evaluation import IN_TURN, Concurrency, Evaluation, Evaluator, Progress
from surrogate_core.core.problem import Design, Problem, ProblemOf, Sample, Source
from surrogate_core.core.space import Space
from surrogate_core.core.streams import stream
from surrogate_core.designs.adaptive.batches import ADAPTIVE
from surrogate_core.designs.growing import growing_kind
from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.caller import Caller, DelegatingCaller, Wanted
from surrogate_core.sources.simulator.order_log import OrderLog
from surrogate_core.sources.simulator.path_log import PathLog
from surrogate_core.sources.simulator.point_log import StoredPointLog
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.simulator.spot_check import has_failed_check
from surrogate_core.sources.simulator.stored_design import StoredDesign
from surrogate_core.sources.simulator.versions import open_ledger


@dataclass(frozen=True, eq=False)
class SimulatorSource(Source):
    """A simulator whose every call goes through its ledger."""

    simulator: Simulator
    score_calls: int = 0  # fresh calls, whose mean scores the point that a solver returns
    is_costly = True

    @cached_property
    def identity(self) -> bytes:
        return digest(self.simulator, self.score_calls)

    @property
    def stream(self) -> str:
        return self.simulator.history.stream

    @property
    def facts(self) -> dict[str, Any]:
        return {
            "kind": "function" if self.simulator.function else "command",
            "score_calls": self.score_calls,
            "version": f"{self.simulator.key} {self.simulator.history.revision}",
        }

    def design(self, space: Space, seed: int, purpose: str, kind: str) -> StoredDesign:
        """Return a design that can grow to any number of points."""
        rng = partial(stream, self.stream, seed, f"{purpose} points")
        return StoredDesign(self.simulator, space, seed, purpose, kind, rng)

    def design_points(self, space: Space, seed: int, purpose: str, kind: str, count: int) -> Array:
        """Store the first points of a design, and return them in the problem's own units."""
        design = self.design(space, seed, purpose, kind)
        design.save(points := design.points(count))
        return design.in_order_of_inputs(points)

    def points(self, space: Space, design: Design) -> Array:
        kind = growing_kind(design.kind, design.points, space.inputs)
        return self.design_points(space, design.seed, design.purpose, kind, design.points)

    def point_log(self, space: Space, seed: int, name: bytes) -> StoredPointLog:
        return StoredPointLog(self.design(space, seed, "train", ADAPTIVE), name)

    def sample(self, problem: Problem, design: Design, progress: Progress) -> Sample:
        x = self.points(problem.space, design)
        return {"unit": problem.space.encode(x), "x": x} | {
            "y": _LedgerEvaluator(self, problem, progress).values_at(x)
        }

    def without_history(self) -> Source:
        history = self.simulator.history._replace(revision="")
        return replace(self, simulator=replace(self.simulator, history=history))

    def for_solvers(self, problem: Problem) -> Problem:
        """Return the problem with its inputs in the order that the simulator's first call had.

        A solver's path depends on the order, so reordering the bounds would otherwise cost calls.
        """
        order, space = self.simulator.history.order, problem.space
        if order in ((), space.names) or space.projection_code:  # which takes the study's order
            return problem
        source = replace(self, simulator=replace(self.simulator, inputs=order))
        return replace(problem, space=space.reordered(order), source=source)

    def evaluator(
        self, problem: Problem, progress: Progress, concurrency: Concurrency = IN_TURN
    ) -> Evaluator:
        return _LedgerEvaluator(self, problem, progress, concurrency)

    def has_changed(self, facts: Any, data: Callable[[], tuple[Array, Array]]) -> bool:
        if self._current_version is None:  # the results may have been copied without the ledger
            is_same = (facts.version or self.simulator.key).startswith(self.simulator.key)
            return (self.simulator.out / "ledger").exists() or not is_same
        return facts.version not in (None, self._current_version)

    @cached_property
    def _current_version(self) -> str | None:
        """The ledger's key and revision as they are now, or None if none of its calls counts."""
        ledger = open_ledger(self.simulator)
        has_calls = any(ledger.valid_calls()) and not has_failed_check(ledger)
        return f"{self.simulator.key} {ledger.revision()}" if has_calls else None


SimulatedProblem = ProblemOf[SimulatorSource]


def simulated(problems: Mapping[str, Problem]) -> dict[str, SimulatedProblem]:
    """Return the problems whose values come from a simulator, by label."""
    found = {k: each for k, each in problems.items() if isinstance(each.source, SimulatorSource)}
    return cast(dict[str, SimulatedProblem], found)


class _LedgerEvaluator(Evaluator):
    def __init__(
        self,
        source: SimulatorSource,
        problem: Problem,
        progress: Progress,
        concurrency: Concurrency = IN_TURN,
    ) -> None:
        super().__init__()
        (workers, log, path), task = (
            concurrency,
            (source.simulator, problem.needed_outputs, progress),
        )
        self._caller = DelegatingCaller(*task, workers) if workers else Caller(*task)
        self._order = OrderLog(source.simulator, log, self._caller) if log else None
        self._path = PathLog(source.simulator, path) if path else None
        self._wanted: dict[int, Wanted] = {}
        self._problem, self._score_calls, self.seconds = problem, source.score_calls, 0.0

    def values_at(self, points: Array) -> Array:
        """Return the output at the points of a design."""
        values = [self._assess(0, x, self._caller.fetch(x)).value for x in points]
        self._caller.stop_if_hopeless()
        return self._problem.sign * np.array(values)

    def submit(self, x: Array) -> int:
        if self._path:
            self._path.follow(x)
        id = super().submit(x)
        if self._can_call(x):
            self._wanted[id] = self._caller.request(x)
        return id

    def earlier_calls(self) -> list[Evaluation]:
        calls = self._caller.take_earlier(self._problem.identity.hex(), self._problem.space)
        return [self._assess(id, x, call) for id, (x, call) in enumerate(calls, -len(calls))]

    def earlier_path(self) -> list[Array]:
        return self._path.take_over() if self._path else []

    def next_to_collect(self, ids: Collection[int]) -> int:
        ids = sorted(ids)
        if not self._order:
            return ids[0]
        if refused := [id for id in ids if id not in self._wanted]:
            return refused[0]
        return ids[self._order.pick([self._wanted[id] for id in ids])]

    def _evaluate(self, id: int, x: Array) -> Evaluation:
        if id not in self._wanted:
            return Evaluation(id, x, np.nan, error="The simulator has no such point.")
        self.seconds += (call := self._caller.fetch(*self._wanted.pop(id))).seconds
        return self._assess(id, x, call)

    def measure(self, start: Array, final: Array) -> tuple[Evaluation | None, Evaluation]:
        """Score by the mean of fresh calls: the value that the solver saw may be a lucky one.

        A repeat that gives just the same outputs shows that no further one is needed.
        """
        caller, calls = self._caller, list[Call]()
        first = self._assess(0, start, caller.fetch(start)) if caller.has_called(start) else None
        while len(calls) < self._score_calls:
            calls.append(call := caller.next_call(final))
            if call.repeat and not call.error and call.outputs == caller.fetch(final).outputs:
                break
        ends = [self._assess(0, final, call) for call in calls or [caller.fetch(final)]]
        if not (worked := [each.outputs for each in ends if not each.error]):
            caller.stop_if_hopeless()
            reason = caller.first_error or ends[0].error
            raise RuntimeError(f"Calls fail at the returned point. {reason}")
        seen = [self._assess(0, final, caller.fetch(final)), *ends]
        self.scatter = np.ptp([each.excess for each in seen if not each.error], axis=0)
        means = {name: float(np.mean([w.get(name, np.nan) for w in worked])) for name in worked[0]}
        return first, self._problem.assess(0, final, means)

    def _can_call(self, x: Array) -> bool:
        space = self._problem.space
        counts = [len(each.choices) or np.inf for each in space.type_of.values()]
        return bool(np.isfinite(x).all() and ((x >= 0) & (x < counts))[space.is_category].all())

    def _assess(self, id: int, x: Array, call: Call) -> Evaluation:
        if error := self._caller.error_of(call):
            return Evaluation(id, x, np.nan, call.outputs, error, call.seconds)
        return self._problem.assess(id, x, call.outputs)._replace(seconds=call.seconds)
