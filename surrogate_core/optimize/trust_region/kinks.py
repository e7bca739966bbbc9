"""The detection of kinks, and the compression of the values beside a steep wall."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.tuning import Tuning

FEW_INPUTS = 5  # with more, the errors of ever more terms add up, on smooth functions too


class KinkDetector:
    """A running judgement of whether the function is smooth at the scale of the region.

    On a smooth function, a smaller radius makes the model's errors small beside its variation,
    whereas at a kink or a step they stay as large. That chooses how to fit. A slower but surer sign
    judges a descent's end: curvature falls like the radius at a kink, and not like its square.
    """

    def __init__(self, dimension: int, is_rough: bool, tuning: Tuning) -> None:
        self.is_rough, self._tuning = is_rough, tuning
        self.digits = tuning.kink_digits if is_rough else tuning.neutral_digits  # predicted, lately
        self._weight, self._widest = 1 / (tuning.digits_memory * (dimension + 1)), 0.0
        self._allowance = np.sqrt(max(dimension / FEW_INPUTS, 1.0))
        self._bends: list[tuple[float, float]] = []  # falling radii, and the bend at each

    def note_plateau(self) -> None:
        """Count the function as rough, which the errors would show only after several steps."""
        self.is_rough, self.digits = True, min(self.digits, self._tuning.kink_digits)

    def update(self, relative_error: float, bend: float, radius: float, is_noisy: bool) -> bool:
        """Note a model, and return whether to fit the next one as for a kink.

        `bend` is its curvature plus its error. Noise has a treatment of its own, and is no kink.
        """
        tuning = self._tuning
        latest = -np.log10(min(max(relative_error / self._allowance, 0.03), 3.0))
        self.digits += self._weight * (latest - self.digits)
        self._widest = radius if self.digits > tuning.neutral_digits else max(self._widest, radius)
        self._bends = [*(each for each in self._bends if each[0] > radius), (radius, bend)]
        if is_noisy or self.digits > tuning.smooth_digits:
            self.is_rough = False
        elif self.digits < tuning.kink_digits and radius < self._widest / tuning.kink_shrinkage:
            self.is_rough = True
        return self.is_rough

    def ends_at_kink(self, is_constrained: bool) -> bool:
        """Return whether the bend fell no faster than at a kink, over the radius's latest fall."""
        (widest, first), (radius, bend), tuning = self._bends[0], self._bends[-1], self._tuning
        # At a constraint the model is poor across it, on a smooth function too.
        if is_constrained and bend / radius < tuning.constrained_kink * first / widest:
            return False
        for then, before in reversed(self._bends):
            if then > tuning.kink_fall * radius:
                return bend > before * (radius / then) ** tuning.kink_order
        return False


def choose_knee(rises: Array, distances: Array, dimension: int, heavy_tail: float) -> float:
    """Return the rise above which to compress. It is too high to matter unless a few dwarf most."""
    nearby = np.abs(rises[np.argsort(distances)[1 : 4 * dimension]])
    low, high = np.quantile(nearby, [0.3, 0.85]) if len(nearby) else (0.0, 0.0)
    return float(low * max(1.0, heavy_tail * low / high) ** 2) if low else np.inf


def compress(rises: Array, knee: float) -> Array:
    """Return rises that grow like their logarithm above `knee`, so that no wall rules a fit."""
    return rises if knee == np.inf else np.where(rises > 0, knee * np.arcsinh(rises / knee), rises)
