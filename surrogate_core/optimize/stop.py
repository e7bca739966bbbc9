"""Why a loop ended."""

from enum import Enum


class Stop(Enum):
    """Its place here is the result's `status`."""

    CONVERGED = "Converged: the radius fell below its minimum, or the values stopped changing."
    BUDGET = "The budget of calls, maxfev, allows no further step."
    FAILING = "The objective failed at the start, or all around the last point."
    CALLBACK = "The callback asked to stop."
    NOISE = "Converged as far as the noise allows."
    ITERATIONS = "The limit on iterations, maxiter, was reached."
    STALLED = "Stopped at a kink that may be no minimum: no second descent reached the same value."

    @property
    def is_success(self) -> bool:
        return self in (Stop.CONVERGED, Stop.NOISE)
