"""One real call of each simulator, to see that it works."""

from collections.abc import Iterator

from surrogate_core.core.errors import RunError
from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.caller import Caller, end_sessions
from surrogate_core.sources.simulator.simulator import CannotCall
from surrogate_core.study.study import Experiment, FitExperiment, Study
from surrogate_core.trials.run import starting_point
from surrogate_core.trials.subject import Posed


def try_simulators(study: Study) -> Iterator[tuple[bool, str]]:
    """For each problem, whether its simulator gave a value, and what happened.

    A first call is one that the study needs anyway. After that, it is a spot check.
    """
    calls: dict[str, tuple[Call, str]] = {}
    try:
        for experiment in study.experiments:
            for label, posed in experiment.simulated.items():
                if (key := posed.simulator.key) not in calls:
                    calls[key] = _try(experiment, posed)
                call, change = calls[key]
                value, error = call.value(posed.output)
                said = error or f"{value:.6g}, in {call.seconds:.2g} seconds."
                text = change or f"{label}: {call.described(said, posed.simulator)}"
                yield not (error or change), text
    except CannotCall as error:
        raise RunError(str(error)) from None
    finally:
        end_sessions()


def _try(experiment: Experiment, posed: Posed) -> tuple[Call, str]:
    seed = experiment.seeds[0]
    if isinstance(experiment, FitExperiment):
        x = posed.design_points(seed, "train", experiment.design, 1)[0]
    else:
        x = starting_point(posed := posed.in_first_order(), seed)
    return Caller(posed.simulator, posed.output, lambda: None).try_out(x)
