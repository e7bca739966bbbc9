"""The global steps, which look for a better minimum than those that local searches have found."""

from itertools import cycle

import numpy as np
from numpy.random import Generator

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.search.acquisition import most_promising
from surrogate_core.optimize.search.history import Observations
from surrogate_core.optimize.search.local import MOST_ROWS, TRUSTED_RADIUS, LocalSearch, Proposal
from surrogate_core.optimize.search.subproblem import Subproblem
from surrogate_core.optimize.search.surrogates import Surrogates

# The radius of each region that is explored around the best call, and the least distance between
# the calls that its models see. Coarse models see a funnel through the small minima on its sides.
SCALES = ((1.0, 0.01), (0.25, 0.04), (0.08, 0.013))
BASIN, SAME_MINIMUM = 0.1, 0.03  # the distances within which a point belongs to a minimum, or is it
KEEP_OUT = 0.04  # the radius around a minimum that a step over the whole space avoids
WORTHWHILE = 1e-4  # a gain, as a share of the objective's scale
PROMISING, HOPELESS = 0.01, 0.003  # the gains expected of a step at a finer scale, and at the first
BOLD_MARGIN = 0.1  # of the objective's range, by which a bold step means to beat the best call
AXIAL_SHARE, AXIAL_MARGIN = 0.5, 0.05  # of the steps from a minimum, which change only one input
AXIAL_RADIUS = 0.06  # of a local search, below which it counts as being at a minimum
STARTS = 4  # from which the global models are solved, in one step


class Explorer:
    """The global models, and the minima that need no further look."""

    def __init__(self, history: Observations, rng: Generator) -> None:
        self._history, self._cube, self._rng = history, history.cube, rng
        self.minima: list[int] = []  # the rows at which local searches ended
        self._yields = cycle([True, False])  # whether a hopeless step gives its turn away
        self._surrogates = [Surrogates(history) for _ in SCALES]
        self._scales, self._hops = cycle([0, 1, 0, 2]), set[bytes]()

    @property
    def is_settled(self) -> bool:
        """Whether a local search has ended at the best call."""
        return self._history.best in self.minima

    def is_known(self, u: Array) -> bool:
        """Return whether a point lies at one of the minima."""
        distances = self._cube.distances(self._history.points[self.minima], u)
        return bool((distances < SAME_MINIMUM).any())

    def surrogates(self, scale: int = 0) -> Surrogates:
        """Return the models of one of `SCALES`, fitted around the best call."""
        history, n, (radius, apart) = self._history, self._cube.size, SCALES[scale]
        centre = history.points[history.best]
        rows = np.append(history.order, np.flatnonzero(history.has_failed))
        distances = history.distances(centre)
        rows = history.thinned(rows[distances[rows] <= 3 * radius], apart, MOST_ROWS)
        further = np.argsort(distances, kind="stable")[(distances <= 3 * radius).sum() :]
        rows = np.append(rows, further[: max(5 * (n + 1) - len(rows), 0)])
        self._surrogates[scale].update(rows, self._cube.box(centre, radius))
        return self._surrogates[scale]

    def propose(self, local: LocalSearch | None) -> Proposal | None:
        """Return the most promising point away from the minima, and from a converging search.

        Where the models promise next to nothing, their best point is just beside a known minimum.
        The step then leaves its turn to the local search, or boldly looks for a large gain.
        """
        history = self._history
        if self.is_settled and (hop := self._hop()):
            return hop
        # Where inputs hardly interact, a better minimum differs from this one in a single input.
        is_near_minimum = self.is_settled or (local and local.radius < AXIAL_RADIUS)
        is_axial = is_near_minimum and self._rng.random() < AXIAL_SHARE
        if is_axial and (found := self._most_promising(0, local, AXIAL_MARGIN, along_axes=True)):
            return Proposal(found[0])
        scale = next(self._scales)
        if not self.is_settled and (not local or 3 * local.radius > SCALES[scale][0]):
            scale = 0  # the local search still covers the finer scale
        found = self._most_promising(scale, local) if scale else None
        if found and found[1] > PROMISING * history.scale:
            return Proposal(found[0])
        found = self._most_promising(0, local)
        if found and found[1] < HOPELESS * history.scale:
            if next(self._yields) and local:
                return None
            found = self._most_promising(0, local, BOLD_MARGIN)
        if found and self.is_settled and history.has_limits:
            return self._leap(self._surrogates[0], found[0]) or Proposal(found[0])
        return found and Proposal(found[0])

    def _most_promising(
        self, scale: int, local: LocalSearch | None, margin: float = 0.0, along_axes: bool = False
    ) -> tuple[Array, float] | None:
        # The models do not see the calls that were thinned out, and would ask for them again.
        history, keep_out = self._history, np.full(len(self._history), SCALES[scale][1])
        if not scale:
            converging = [local.centre] if local and local.radius < TRUSTED_RADIUS else []
            keep_out[self.minima + converging] = KEEP_OUT
        surrogates = self.surrogates(scale)
        seeds = history.points[surrogates.rows[: 1 if scale else max(5, len(surrogates.rows) // 8)]]
        return most_promising(
            surrogates, history.best, seeds, self._rng, keep_out, margin, along_axes
        )

    def _hop(self) -> Proposal | None:
        """Return the models' best design with one integer or choice of the best call changed."""
        history, cube = self._history, self._cube
        neighbours = cube.neighbours(history.points[history.best])
        starts = [u for u in neighbours if u[~cube.is_real].tobytes() not in self._hops]
        if not starts:
            return None
        surrogates, found = self.surrogates(), []
        for start in self._rng.permutation(starts)[:STARTS]:
            subproblem = Subproblem(surrogates, start, self._rng)
            u = subproblem.solve(start, cube.is_real)
            found.append((not subproblem.is_feasible(u), subproblem.objective(u), u))
        u = min(found, key=lambda each: each[:2])[2]
        self._hops.add(u[~cube.is_real].tobytes())
        return Proposal(u)

    def _leap(self, surrogates: Surrogates, start: Array) -> Proposal | None:
        """Return a minimum of the global models that is far from the best call, and better.

        The evolution in `most_promising` seldom finds the corners where many limits meet. So the
        models are solved from its point, and from the best call with one input mirrored.
        """
        history, cube, best = self._history, self._cube, self._history.points[self._history.best]
        subproblem, value = Subproblem(surrogates, best, self._rng), history.values[history.best]
        is_mirrored = np.eye(cube.size, dtype=bool)[self._rng.permutation(cube.size)[:STARTS]]
        for each in [start, *np.where(is_mirrored & cube.is_real, 1 - best, best)]:
            u = subproblem.solve(each, cube.is_real)
            is_new = cube.distances(u, best) > BASIN and history.is_new(u, SAME_MINIMUM / 3)
            is_better = value - subproblem.objective(u) > WORTHWHILE * history.scale
            if is_new and is_better and subproblem.is_feasible(u):
                return Proposal(subproblem.backed_off(u, value))
        return None
