"""Making one design, with the problem's values on it."""

import numpy as np

from surrogate_core.core.streams import stream
from surrogate_core.designs.fixed import DESIGNS
from surrogate_core.designs.growing import growing_kind
from surrogate_core.problems.noise import Flaws, Noise
from surrogate_core.sources.simulator.caller import HOPELESS, Caller
from surrogate_core.sources.table.table import Table
from surrogate_core.trials.subject import Posed, Subject, problem_of, simulator_of, stream_name
from surrogate_core.trials.task import Progress, Result


def make_design(
    problem: Subject,
    seed: int,
    purpose: str,
    design: str,
    points: int,
    noise: dict[str, float],
    progress: Progress,
) -> Result:
    """`unit` (points, inputs), in the unit cube, and `y` (points,), NaN where a call failed.

    With noise, `clean` is y without it. For a simulator, `x` holds the points as it got them.
    """
    function, name = problem_of(problem), stream_name(problem)
    if isinstance(problem, Table):
        return {"unit": function.place(problem.x), "y": problem.y, "clusters": problem.clusters}

    caller = None
    if isinstance(problem, Posed) and (simulator := simulator_of(problem)):
        kind = growing_kind(design, points, function.inputs)
        unit = function.place(x := problem.design_points(seed, purpose, kind, points))
        caller = Caller(simulator, problem.output, progress)
    else:
        unit = DESIGNS[design](points, function.inputs, stream(name, seed, f"{purpose} points"))
        x = function.from_unit_cube(unit)
    disturbance, luck = Noise(**noise), stream(name, seed, f"{purpose} noise")
    corners = np.zeros(function.inputs), np.ones(function.inputs)
    flaws = Flaws.between(*corners, disturbance.failure_region, stream(name, seed, "flaws"))
    clean, y = np.empty(points), np.empty(points)
    for row, point in enumerate(x):
        clean[row] = caller.value_of(caller.fetch(point)) if caller else function(point)
        y[row] = disturbance.disturb(disturbance.distort(clean[row], unit[row], flaws), luck)
        progress()

    result: Result = {"unit": unit, "y": y} | ({"clean": clean} if noise else {})
    if caller and isinstance(problem, Posed):
        caller.stop_if_hopeless(lambda call: call.value(problem.output)[1])
        result["x"] = x
    return result


def make_call(
    problem: Posed, seed: int, purpose: str, design: str, point: int, progress: Progress
) -> Result:
    """Put one point of a simulator's design in the ledger. Points are tasks, to run in parallel."""
    stored = problem.design(seed, purpose, design)
    stored.save(points := stored.points(point + 1))
    caller = Caller(problem.simulator, None, progress)
    call = caller.fetch(stored.in_order_of_inputs(points[point]))
    if call.error:
        caller.stop_if_hopeless(lambda call: call.error, HOPELESS)
    return {"outputs": call.outputs, "error": call.error}
