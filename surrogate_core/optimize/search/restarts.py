"""The choice of where each local search starts."""

import numpy as np
from numpy.random import Generator

from surrogate_core.optimize.search.exploration import BASIN, SAME_MINIMUM, Explorer
from surrogate_core.optimize.search.history import Observations
from surrogate_core.optimize.search.local import MOST_ROWS, TRUSTED_RADIUS, LocalSearch, Proposal
from surrogate_core.optimize.search.surrogates import Surrogates

FIRST_RADIUS, RESTART_RADIUS, FUNNEL_RADIUS = 0.2, 0.1, 0.04
FIRST_TOLERANCE, LAST_TOLERANCE = 3e-6, 1e-11  # shares of the objective's scale
POLISH_AFTER, POLISH_AFTER_NOISY = 4, 2  # times n + 1 calls that found nothing better
FUNNEL_WAIT = 1.6  # the growth in calls after which a bowl is fitted again without a new basin
FUNNEL_MISFIT = 0.75  # the most that a bowl may miss left-out calls by, as a share of their spread
FUNNEL_RANK = 0.35  # the best share of the calls, which its bottom must be among to be a start
HILL = 0.02  # a share of an output's range, which parts two basins


class Restarts:
    """The source of local searches. Each time that it returns to the best call, it asks more."""

    def __init__(self, history: Observations, explorer: Explorer, rng: Generator) -> None:
        self._history, self._cube, self._explorer, self._rng = history, history.cube, explorer, rng
        self.tolerance, self._settled_at = FIRST_TOLERANCE, 0
        self._funnel_due = 0.0  # the number of calls from which a bowl is fitted again
        self._polish_after = POLISH_AFTER
        self._remote: list[int] = []  # the starts that were chosen by distance alone
        self._considered: set[int] = set()
        self._funnel: Proposal | None = None  # the latest one
        self._funnel_row: int | None = None  # its result, until a search has started there
        self._funnel_ceiling = np.inf  # the worst value that confirms it

    def observe(self, row: int, proposal: Proposal) -> None:
        """Note a call, which is the next start if it confirms a funnel."""
        if proposal is self._funnel and self._history.values[row] <= self._funnel_ceiling:
            self._funnel_row = row

    def finish(self, local: LocalSearch) -> bool:
        """Note where a search has ended, and return whether that is in a new basin."""
        history, explorer, is_best = self._history, self._explorer, local.best == self._history.best
        is_known = explorer.is_known(history.points[local.best])
        is_new = not (
            is_known or (explorer.minima and self._drains(explorer.surrogates(), local.best))
        )
        if is_new:
            self._funnel_due = 0.0
        if is_best or not is_known:
            explorer.minima.append(local.best)
        if is_best:
            self._settled_at = len(history)
        return is_new

    def next_search(self) -> LocalSearch | None:
        """Return a search from the best call that lies in no known minimum's basin."""
        history, minima, rng = self._history, self._explorer.minima, self._rng
        if not self._explorer.is_settled:
            radius = RESTART_RADIUS if minima else FIRST_RADIUS
            return LocalSearch(history, history.best, radius, rng)
        waited = (len(history) - self._settled_at) / (self._cube.size + 1)
        if history.is_noisy and waited > POLISH_AFTER_NOISY:
            return LocalSearch(history, history.best, RESTART_RADIUS, rng)
        if waited > self._polish_after and self.tolerance > LAST_TOLERANCE:
            self.tolerance, self._polish_after = self.tolerance / 100, 3 * self._polish_after
            return LocalSearch(history, history.best, TRUSTED_RADIUS, rng)
        if (start := self._funnel_row) is not None:
            self._funnel_row = None
            return LocalSearch(history, start, FUNNEL_RADIUS, rng)
        distances = np.min([history.distances(history.points[row]) for row in minima], axis=0)
        rows = [row for row in history.order if distances[row] > BASIN / 2]
        surrogates = self._explorer.surrogates()
        for row in [row for row in rows if row not in self._considered][:30]:
            self._considered.add(row)
            if not self._drains(surrogates, row):
                return LocalSearch(history, row, RESTART_RADIUS, rng)
        # The models may be wrong, so the next start is just far from where searches have been.
        for row in self._remote:
            distances = np.minimum(distances, history.distances(history.points[row]))
        feasible = [row for row in rows if history.is_feasible[row]]
        remote = [row for row in feasible if distances[row] > 3 * BASIN][:1]
        self._remote += remote
        return LocalSearch(history, remote[0], 1.5 * RESTART_RADIUS, rng) if remote else None

    def next_funnel(self) -> Proposal | None:
        """Return the bottom of a bowl through all the calls, unless it has been looked at.

        Where small minima cover a large bowl, that is a better start than any call.
        """
        history, cube, explorer = self._history, self._cube, self._explorer
        if self._funnel_row is not None or history.has_limits or not explorer.is_settled:
            return None
        if len(history) < self._funnel_due:
            return None
        rows = history.thinned(history.order, SAME_MINIMUM, 2 * MOST_ROWS)
        U, u = history.points[rows], history.points[history.best].copy()
        X = np.column_stack([U, U**2, np.ones(len(U))])
        if len(X) < 2 * X.shape[1]:
            return None
        y, inverse = history.values[rows], np.linalg.pinv(X)
        coefficients, leverages = inverse @ y, np.einsum("ij,ji->i", X, inverse)
        misses = np.abs(y - X @ coefficients) / np.maximum(1 - leverages, 1e-9)
        if np.median(misses) > FUNNEL_MISFIT * np.median(np.abs(y - np.median(y))):
            return None
        slopes, curvatures = coefficients[:-1].reshape(2, -1)
        is_bowl = (curvatures > 0) & ~cube.is_category
        u[is_bowl] = -slopes[is_bowl] / (2 * curvatures[is_bowl])
        u, last = cube.rounded(u), self._funnel
        if explorer.is_known(u) or (last and cube.distances(u, last.point) < SAME_MINIMUM):
            return None
        self._funnel, self._funnel_due = Proposal(u), FUNNEL_WAIT * len(history)
        self._funnel_ceiling = float(np.quantile(y, FUNNEL_RANK))
        return self._funnel

    def _drains(self, surrogates: Surrogates, row: int) -> bool:
        """Return whether a call lies in the basin of one of the latest minima."""
        return any(self._slides(surrogates, row, each) for each in self._explorer.minima[-20:])

    def _slides(self, surrogates: Surrogates, row: int, minimum: int) -> bool:
        """Return whether the models see no hill and no limit between a call and a minimum."""
        here, there = self._history.points[[row, minimum]]
        if (here != there)[self._cube.is_category | self._cube.is_coarse].any():
            return False
        means = surrogates.means(np.linspace(here, there, 12))
        if (means[1:].max(axis=1) > np.maximum(means[1:, 0], surrogates.levels[1:]) + HILL).any():
            return False
        climb = (means[0] - np.minimum.accumulate(means[0])).max()
        return bool(climb < HILL or not self._history.is_feasible[row])
