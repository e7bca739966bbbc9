"""Calling a simulator at one point of a design. Each point is a task, so they run in parallel."""

from surrogate_core.core.evaluation import Progress
from surrogate_core.sources.simulator.caller import HOPELESS, Caller
from surrogate_core.sources.simulator.source import SimulatedProblem
from surrogate_core.trials.task import Result


def make_call(
    problem: SimulatedProblem, seed: int, purpose: str, design: str, point: int, progress: Progress
) -> Result:
    """Put the call in the ledger, where the design's own task then finds it."""
    stored = problem.source.design(problem.space, seed, purpose, design)
    stored.save(points := stored.points(point + 1))
    caller = Caller(problem.source.simulator, None, progress)
    call = caller.fetch(stored.in_order_of_inputs(points[point]))
    if call.error:
        caller.stop_if_hopeless(lambda call: call.error, HOPELESS)
    return {"outputs": call.outputs, "error": call.error}
