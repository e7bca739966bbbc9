"""Making one design, with the problem's values on it."""

import numpy as np

from surrogate_core.problems.designs import DESIGNS
from surrogate_core.problems.noise import Flaws, Noise
from surrogate_core.simulators.caller import HOPELESS, Caller, value_of
from surrogate_core.tables.table import Table
from surrogate_core.trials.streams import stream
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

    With noise, `clean` is y without it. `needs` lists files that the values stand on.
    """
    function, name = problem_of(problem), stream_name(problem)
    if isinstance(problem, Table):
        return {"unit": function.place(problem.x), "y": problem.y, "clusters": problem.clusters}

    caller = None
    if isinstance(problem, Posed) and (simulator := simulator_of(problem)):
        unit = problem.design(seed, purpose, design, points)
        caller = Caller(simulator, problem.output, progress)
    else:
        unit = DESIGNS[design](points, function.inputs, stream(name, seed, f"{purpose} points"))
    disturbance, luck = Noise(**noise), stream(name, seed, f"{purpose} noise")
    corners = np.zeros(function.inputs), np.ones(function.inputs)
    flaws = Flaws.between(*corners, disturbance.failure_region, stream(name, seed, "flaws"))
    clean, y = np.empty(points), np.empty(points)
    for row, x in enumerate(function.from_unit_cube(unit)):
        clean[row] = caller.value(x) if caller else function(x)
        y[row] = disturbance.disturb(disturbance.distort(clean[row], unit[row], flaws), luck)
        progress()

    result: Result = {"unit": unit, "y": y} | ({"clean": clean} if noise else {})
    if caller and isinstance(problem, Posed):
        caller.stop_if_hopeless(lambda call: value_of(call, problem.output)[1])
        result["needs"] = sorted(caller.needed)
    return result


def make_call(
    problem: Posed, seed: int, purpose: str, design: str, point: int, progress: Progress
) -> Result:
    """Put one point of a simulator's design in the ledger. Points are tasks, to run in parallel."""
    simulator = simulator_of(problem)
    assert simulator is not None
    # Drawn ahead, so that the points are not drawn again for each one.
    unit = problem.design(seed, purpose, design, 2 ** max(point.bit_length(), 5))[point]
    caller = Caller(simulator, None, progress)
    call = caller.fetch(problem_of(problem).from_unit_cube(unit))
    if call.error:
        caller.stop_if_hopeless(lambda call: call.error, HOPELESS)
    return {"outputs": call.outputs, "error": call.error}
