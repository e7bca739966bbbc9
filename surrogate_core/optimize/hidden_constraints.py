"""Getting across a hidden constraint: a region where calls fail."""

from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.ball_step import minimise_in_unit_ball
from surrogate_core.optimize.state import TrustRegionState

FIRST_PATIENCE = 4  # failed steps before a leap; it doubles after each leap that gains nothing
REACHES = 2.0 ** np.arange(1, 11)  # in radii


class Start(NamedTuple):
    """The centre, its value and the radius with which a descent begins."""

    x: Array
    value: float
    radius: float


class FailureCrossing:
    """The attempts of one descent to leap over a region where calls fail."""

    def __init__(self, here: TrustRegionState) -> None:
        self._here, self._patience = here, FIRST_PATIENCE
        self.failed_steps = 0
        self.far_side: Start | None = None  # the lowest landing that was no lower than the centre

    def cross_if_blocked(self) -> None:
        """Try ever longer steps the way that the model would go, until a call works."""
        if self.failed_steps < self._patience:
            return
        here, region = self._here, self._here.region
        self.failed_steps, self._patience = 0, 2 * self._patience
        for reach in REACHES:
            u = minimise_in_unit_ball(here.fit.quadratic.mapped(reach * np.eye(region.dimension)))
            step = here.stepper.towards(reach * u / (np.linalg.norm(u) or 1.0), region)
            if step.length < reach / 2:  # the feasible set ends here
                return
            if np.isnan(value := here.sample(step.x)):
                continue
            if value < here.value:
                here.move(step.x, value)
                here.fit.resize(reach / 4)
                self._patience = FIRST_PATIENCE
            elif reach > REACHES[0] and (self.far_side is None or value < self.far_side.value):
                self.far_side = Start(step.x, value, region.radius * reach / 4)
            return
