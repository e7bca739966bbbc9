"""The error of an adaptive design's model over the whole space, from batches that it had not seen.

The errors at a batch do not measure that by themselves, since its points were picked for being
hard. They do test the model's deviations, whose mean over the space is known.
"""

import math

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.designs.adaptive.batches import LEAST_BATCH
from surrogate_core.designs.adaptive.output import TINY, OutputModel, rms

BATCHES = 3  # the latest, which test the deviations
LEAST_TESTS = BATCHES * LEAST_BATCH  # calls, before there is any estimate
# Of the last batch's own RMSE, below which the estimate does not go. That catches a model which is
# sure and wrong. Without it, one stop in ten on the tuning cases was at over 1.5 times the goal.
BATCH_SHARE = 0.7


class ErrorEstimate:
    """The running estimate of one output's NRMSE."""

    def __init__(self) -> None:
        self._errors = np.empty(0)
        self._ratios: list[Array] = []

    def test(self, model: OutputModel, X: Array, y: Array) -> None:
        """Note a model's errors on a new batch."""
        errors, deviations = model.misses(X, y)
        if len(errors):
            self._errors = np.append(self._errors, errors)
            self._ratios.append(errors / (rms(deviations) or TINY))

    def of(self, model: OutputModel, is_exhausted: bool) -> float:
        """Return the NRMSE of the latest model, or NaN until enough calls have tested it."""
        if not model.model or not model.spread:
            return math.nan
        if is_exhausted:  # every point of the space has been called, so there is none to test on
            return model.deviation / model.spread
        if len(self._errors) < LEAST_TESTS:
            return math.nan
        calibrated = model.deviation * max(rms(np.concatenate(self._ratios[-BATCHES:])), 1)
        # Failures, or the design's size, can cut the last batch short.
        latest = self._errors[-max(len(self._ratios[-1]), LEAST_BATCH) :]
        return max(calibrated, BATCH_SHARE * rms(latest)) / model.spread
