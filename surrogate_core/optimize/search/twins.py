"""Second calls at a point, or right beside it, which measure the objective's noise.

Models cannot: to them, a response that is rougher than the calls' spacing looks like noise too.
"""

import numpy as np

from surrogate_core.optimize.search.history import Observations
from surrogate_core.optimize.search.local import LocalSearch, Proposal

STEP = 1e-7  # between twins, in each real input
SUSPECT_RADIUS, SUSPECT_NOISE = 0.03, 0.01  # of a local search and its model, when noise is tested
LEAST_SHARE = 0.02  # of a model's noise, by which twins must differ to show that there is some
REMEMBERED = 4  # pairs, since the noise may depend on the objective's size
ALLOWANCE = 2.5  # times their standard deviation, which is the most that the noise is taken to be


class Twins:
    """The source of such calls. Without known noise, it spends at most one."""

    def __init__(self, history: Observations) -> None:
        self._history, self._twinned, self._differences = history, set[int](), list[float]()
        self.waiting: Proposal | None = None
        self._row, self._least = 0, 0.0  # its twin, and the difference that shows noise

    def propose(self, local: LocalSearch | None) -> Proposal | None:
        """Return a twin of the lowest call if models put it down to luck, or a test for noise."""
        history = self._history
        if self.waiting:
            return None
        if history.is_noisy:
            rows = np.flatnonzero(history.is_feasible)
            if not len(rows) or history.lowest in self._twinned:
                return None
            if history.judged[rows].min() == history.judged[history.lowest]:
                return None
            self._row = history.lowest
        elif local and not self._twinned and _suspects_noise(local) and history.cube.is_real.any():
            self._row, self._least = local.centre, LEAST_SHARE * local.noise
        else:
            return None
        point = history.points[self._row]
        self.waiting = Proposal(point + STEP * history.cube.is_real * np.where(point < 0.5, 1, -1))
        return self.waiting

    def observe(self, row: int) -> None:
        """Take the result of the twin that was waiting."""
        history, self.waiting = self._history, None
        self._twinned |= {row, self._row}
        difference = abs(history.outputs[row, 0] - history.outputs[self._row, 0])
        history.is_noisy |= bool(difference > self._least)
        if history.is_noisy and not history.has_failed[row]:
            self._differences.append(difference)
            deviation = np.sqrt(np.mean(np.square(self._differences[-REMEMBERED:])) / 2)
            history.most_noise = ALLOWANCE * float(deviation)
            history.rank()


def _suspects_noise(local: LocalSearch) -> bool:
    if local.misses < 2 or local.radius > SUSPECT_RADIUS or not local.surrogates.models:
        return False
    return local.surrogates.models[0].noise >= SUSPECT_NOISE
