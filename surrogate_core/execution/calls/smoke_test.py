"""One real call of each simulator, to see that it works."""

from collections.abc import Iterator

from surrogate_core.core.errors import CannotCall, RunError
from surrogate_core.designs.adaptive.batches import FIRST_DESIGN
from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.caller import Caller, end_sessions
from surrogate_core.sources.simulator.source import SimulatedProblem
from surrogate_core.study.study import Experiment, FitExperiment, Study


def try_simulators(study: Study) -> Iterator[tuple[bool, str]]:
    """Yield, for each problem, whether its simulator gave a value, and what happened.

    A first call is one that the study needs anyway. After that, it is a spot check.
    """
    calls: dict[str, tuple[Call, str]] = {}
    try:
        for experiment in study.experiments:
            for label, problem in experiment.simulated.items():
                if (key := (simulator := problem.source.simulator).key) not in calls:
                    calls[key] = _try(experiment, problem)
                call, change = calls[key]
                error, value = call.failure(problem.needed_outputs), _value(problem, call)
                named = f"{problem.output} = " * bool(problem.output)
                said = error or f"{named}{value:.6g}, in {call.seconds:.2g} seconds."
                text = change or f"{label}: {call.described(said, simulator)}"
                yield not (error or change), text
    except CannotCall as error:
        raise RunError(str(error)) from None
    finally:
        end_sessions()


def _value(problem: SimulatedProblem, call: Call) -> float:
    try:
        return problem.sign * problem.assess(0, problem.space.point(call.x), call.outputs).value
    except ValueError:  # a spot check at a choice that the study no longer has
        return call.value(problem.output)[0]


def _try(experiment: Experiment, problem: SimulatedProblem) -> tuple[Call, str]:
    seed, source, space = experiment.seeds[0], problem.source, problem.space
    if isinstance(experiment, FitExperiment):
        kind = FIRST_DESIGN if experiment.is_adaptive else experiment.design
        x = source.design_points(space, seed, "train", kind, 1)[0]
    else:
        solved = source.for_solvers(problem)
        x = solved.starting_point(seed)[solved.space.positions(space.names)]
    return Caller(source.simulator, problem.needed_outputs, lambda: None).try_out(x)
