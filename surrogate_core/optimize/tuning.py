"""The practical variant's constants for smooth and for rough functions, and the choice between."""

from typing import NamedTuple

import numpy as np


class Tuning(NamedTuple):
    """Constants of the model, the radius and the region's shape, all found by experiment.

    The model's are in prediction errors. A sample is off by `nearest` + `far`·distance⁴ of them,
    and by the share `height` of its rise, besides any noise.
    """

    hessian: float  # how far this term may change from one model to the next
    cubic: float  # likewise
    quartic: float  # likewise
    cubic_memory: float  # the share of the cubic term that the next model starts from
    nearest: float
    far: float
    height: float
    extra_points: int  # in a fit, beyond about one for each term of a quadratic
    shrink: float  # the radius's factor after a poor step
    shrink_fast: float  # and after a short one
    good: float  # the ratio of actual to predicted decrease above which the radius grows
    slope_weight: float  # curvature shapes the region only beside this share of the slope
    compresses: bool  # whether the model is fitted to compressed values


SMOOTH = Tuning(
    hessian=9.2,
    cubic=0.32,
    quartic=0.073,
    cubic_memory=0.38,
    nearest=0.0029,
    far=0.0096,
    height=0.0013,
    extra_points=28,
    shrink=0.7,
    shrink_fast=0.48,
    good=0.82,
    slope_weight=0.62,
    compresses=False,
)
# No polynomial interpolates a kink, so these regress over more points, and shrink slowly enough
# for the region to turn along the kink before it is too small to follow it.
ROUGH = Tuning(
    hessian=22.0,
    cubic=0.02,
    quartic=0.005,
    cubic_memory=0.0,
    nearest=0.4,
    far=0.06,
    height=0.03,
    extra_points=75,
    shrink=0.92,
    shrink_fast=0.7,
    good=0.3,
    slope_weight=0.3,
    compresses=True,
)

# The mean log10 of a model's error over its variation: where it starts, above which the function
# is rough, and below which it is smooth again.
NEUTRAL, ENTER, LEAVE = -0.4, -0.17, -0.5
FEW_INPUTS = 5  # with more, the errors of ever more terms add up, on smooth functions too
MEMORY = 3.0  # of that mean, in gradients' worth of models
FALL = 4.0  # of the radius while errors stay large, before which the region may just be too large
# A model's curvature falls like the radius squared on a smooth function, and like the radius at a
# kink. Over a fall of the radius by KINK_FALL, a power below KINK_ORDER shows a kink.
KINK_FALL, KINK_ORDER = 1000.0, 1.75
# At a constraint the model is poor across it, on a smooth function too. There the bend over the
# radius must also have kept this share of its size at the largest radius.
CONSTRAINED_KINK = 1e-3


class Regime:
    """A running judgement of whether the function is smooth at the scale of the region.

    On a smooth function, a smaller radius makes the model's errors small beside its variation. At
    a kink or a step they stay as large, whatever the radius.
    """

    def __init__(self, dimension: int, is_rough: bool) -> None:
        self.is_rough, self._weight = is_rough, 1 / (MEMORY * (dimension + 1))
        self._allowance = np.sqrt(max(dimension / FEW_INPUTS, 1.0))
        self.log_error, self._widest = ENTER if is_rough else NEUTRAL, 0.0
        self._bends: list[tuple[float, float]] = []  # radii, falling, and the bend at each

    def note_bend(self, bend: float, radius: float) -> None:
        """Record the sum of a model's curvature and its error."""
        self._bends = [*(each for each in self._bends if each[0] > radius), (radius, bend)]

    def shows_kink(self, is_constrained: bool) -> bool:
        """Whether the bend fell no faster than at a kink, over the radius's latest fall."""
        (widest, first), (radius, bend) = self._bends[0], self._bends[-1]
        if is_constrained and bend / radius < CONSTRAINED_KINK * first / widest:
            return False
        for then, before in reversed(self._bends):
            if then > KINK_FALL * radius:
                return bend > before * (radius / then) ** KINK_ORDER
        return False

    def note_plateau(self) -> None:
        """A plateau shows at once what the errors would show only after several steps."""
        self.is_rough, self.log_error = True, max(self.log_error, ENTER)

    def update(self, relative_error: float, radius: float, is_noisy: bool) -> Tuning:
        """The constants for the next model. Noise has its own treatment, with the smooth ones."""
        latest = np.log10(min(max(relative_error / self._allowance, 0.03), 3.0))
        self.log_error += self._weight * (latest - self.log_error)
        self._widest = radius if self.log_error < NEUTRAL else max(self._widest, radius)
        if is_noisy or self.log_error < LEAVE:
            self.is_rough = False
        elif self.log_error > ENTER and radius < self._widest / FALL:
            self.is_rough = True
        return ROUGH if self.is_rough else SMOOTH
