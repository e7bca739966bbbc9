"""One call of each simulator, to see that it works. It goes into the ledger like any other."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.errors import RunError
from surrogate_core.simulators.caller import Caller, described, end_functions, value_of
from surrogate_core.simulators.simulator import CannotCall
from surrogate_core.study.plan import Plan
from surrogate_core.study.study import FitExperiment
from surrogate_core.trials.run import starting_point
from surrogate_core.trials.subject import Posed, problem_of, simulator_of


def try_simulators(plan: Plan) -> Iterator[tuple[bool, str]]:
    """For each problem, whether it gave a value, and what happened. The study needs the call."""
    points: dict[str, dict[str, float]] = {}
    try:
        for experiment in plan.study.experiments:
            for label, posed in experiment.problems.items():
                if not isinstance(posed, Posed) or not (simulator := simulator_of(posed)):
                    continue
                problem, seed = problem_of(posed), experiment.seeds[0]
                x = starting_point(posed, seed)
                if isinstance(experiment, FitExperiment):
                    x = problem.from_unit_cube(posed.design(seed, "train", experiment.design, 1)[0])
                named = points.setdefault(simulator.key, dict(zip(posed.names, x, strict=True)))
                caller = Caller(simulator, posed.output, lambda: None)
                call = caller.fetch(np.array([named[name] for name in posed.names]), again=True)
                value, error = value_of(call, posed.output)
                said = error or f"{value:.6g}, in {call.seconds:.2g} seconds."
                yield not error, f"{label}: {described(call, said, simulator)}"
    except CannotCall as error:
        raise RunError(str(error)) from None
    finally:
        end_functions()
