"""Calling a simulator at one point. Each call is a task, so that they run in parallel."""

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Progress
from surrogate_core.sources.simulator.caller import Caller
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.simulator.source import SimulatedProblem
from surrogate_core.trials.task import Result


def make_call(
    problem: SimulatedProblem, seed: int, purpose: str, design: str, point: int, progress: Progress
) -> Result:
    """Put the call in the ledger, where the design's own task then finds it."""
    stored = problem.source.design(problem.space, seed, purpose, design)
    stored.save(points := stored.points(point + 1))
    caller = Caller(problem.source.simulator, (), progress)
    call = caller.fetch(stored.in_order_of_inputs(points[point]))
    return {"outputs": call.outputs, "error": caller.error_of(call)}


def call_at(simulator: Simulator, x: Array, repeat: int, progress: Progress) -> Result:
    """Put a call that a solver's run has asked for in the ledger, and return its line there."""
    return {"line": Caller(simulator, (), progress).fetch(x, repeat).line()}
