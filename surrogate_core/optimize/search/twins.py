"""Second calls at a point, or right beside it, which measure the outputs' noise.

Models cannot: to them, a response that is rougher than the calls' spacing looks like noise too.
"""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.search.history import Observations
from surrogate_core.optimize.search.local import LocalSearch, Proposal

STEP = 1e-7  # between twins, in each real input
SUSPECT_RADIUS, SUSPECT_NOISE = 0.03, 0.01  # of a local search and a model, when noise is tested
LEAST_SHARE = 0.02  # of a model's noise, by which twins must differ to show that there is some
PAIRS = 4  # the latest, which give the noise, since it may depend on an output's size
# In its standard deviations: the most that it is taken to be, and a noisy limit's margin.
ALLOWANCE, MARGIN = 2.5, 3.0


class Twins:
    """The source of such calls. Without noise, it spends at most one for each output."""

    def __init__(self, history: Observations) -> None:
        self._history, self._twinned, self._differences = history, set[int](), list[Array]()
        self.waiting: Proposal | None = None
        self._row = 0  # its twin
        # For each output, the difference that shows noise. It is infinite until that is suspected.
        self._least = np.full(history.outputs.shape[1], np.inf)
        self._is_noisy = np.zeros(len(self._least), bool)

    def propose(self, local: LocalSearch | None) -> Proposal | None:
        """Return a twin if a call seems lucky, or if some noise is suspected or poorly known."""
        history = self._history
        if self.waiting:
            return None
        if self._is_lowest_doubted():
            self._row = history.lowest
        elif local and history.cube.is_real.any() and self._suspects_more(local):
            self._row = local.centre
        elif not (self._is_noisy[1:].any() and len(self._differences) < PAIRS):
            return None
        point = history.points[self._row]
        self.waiting = Proposal(point + STEP * history.cube.is_real * np.where(point < 0.5, 1, -1))
        return self.waiting

    def observe(self, row: int) -> None:
        """Take the result of the twin that was waiting."""
        history, self.waiting = self._history, None
        self._twinned |= {row, self._row}
        if history.has_failed[row]:
            return
        self._differences.append(np.abs(history.outputs[row] - history.outputs[self._row]))
        self._row = row  # so that a further twin is a new point
        self._is_noisy |= self._differences[-1] > self._least
        history.is_noisy |= bool(self._is_noisy[0])
        deviations = np.sqrt(np.mean(np.square(self._differences[-PAIRS:]), axis=0) / 2)
        if history.is_noisy:
            history.most_noise = ALLOWANCE * float(deviations[0])
        history.tighten(MARGIN * (deviations * self._is_noisy)[1:])

    def _is_lowest_doubted(self) -> bool:
        """Return whether models put the lowest call down to luck, and it has no twin yet."""
        history = self._history
        if not (history.is_noisy and history.is_feasible.any()) or history.lowest in self._twinned:
            return False
        return bool(history.judged[history.is_feasible].min() < history.judged[history.lowest])

    def _suspects_more(self, local: LocalSearch) -> bool:
        """Note the outputs whose models now first see noise, and return whether there are any."""
        if local.misses < 2 or local.radius > SUSPECT_RADIUS or not local.surrogates.models:
            return False
        suspects = [
            column
            for column in range(self._history.is_noisy, len(self._least))
            if self._least[column] == np.inf
            and local.surrogates.models[column].noise >= SUSPECT_NOISE
        ]
        for column in suspects:
            self._least[column] = LEAST_SHARE * local.surrogates.noise(column, local.centre)
        return bool(suspects)
