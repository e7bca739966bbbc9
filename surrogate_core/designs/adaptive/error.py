"""The error of an adaptive design's model over the whole space, from batches that it had not seen.

The errors at a batch do not measure that by themselves, since its points were picked for being
hard. They do test the model's deviations, whose mean over the space is known.
"""

import math

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.designs.adaptive.output import TINY, OutputModel, rms

BATCHES = 3  # the latest, which test the model
# Of the last batch's own RMSE, below which the estimate does not go. That catches a model which is
# sure and wrong. Without it, one stop in ten on the tuning cases was at over 1.5 times the goal.
BATCH_SHARE = 0.7


class ErrorEstimate:
    """The running estimate of one output's NRMSE."""

    def __init__(self) -> None:
        self._errors: list[Array] = []
        self._ratios: list[Array] = []

    def test(self, model: OutputModel, X: Array, y: Array) -> None:
        """Note a model's errors on a new batch."""
        errors, deviations = model.misses(X, y)
        if len(errors):
            self._errors.append(errors)
            self._ratios.append(errors / (rms(deviations) or TINY))

    def of(self, model: OutputModel, is_exhausted: bool) -> float:
        """Return the NRMSE of the latest model, or NaN until enough batches have tested it."""
        if not model.model or not model.spread:
            return math.nan
        if is_exhausted:  # every point of the space has been called, so there is none to test on
            return model.deviation / model.spread
        if len(self._errors) < BATCHES:
            return math.nan
        calibrated = model.deviation * max(rms(np.concatenate(self._ratios[-BATCHES:])), 1)
        return max(calibrated, BATCH_SHARE * rms(self._errors[-1])) / model.spread
