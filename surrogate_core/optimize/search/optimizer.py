"""The solver `surrogate_search`, which shares its calls between local and global steps."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Evaluation
from surrogate_core.core.feasible_set import FeasibleSet, Projection
from surrogate_core.core.space import Space
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.optimize.search.acquisition import most_promising
from surrogate_core.optimize.search.cube import Cube
from surrogate_core.optimize.search.history import History
from surrogate_core.optimize.search.local import MOST_ROWS, LocalSearch, Proposal
from surrogate_core.optimize.search.subproblem import Subproblem
from surrogate_core.optimize.search.surrogates import Surrogates

DESIGN_PER_INPUT = 2
FIRST_RADIUS, RESTART_RADIUS = 0.2, 0.1
# The radius of each region that is explored around the best call, and the least distance between
# the calls that its models see. Coarse models see a funnel through the small minima on its sides.
SCALES = ((1.0, 0.01), (0.25, 0.04), (0.08, 0.013))
BASIN = 0.1  # the radius around a finished search that the global step keeps out of
TOLERANCE, WORTHWHILE = 3e-6, 1e-4  # shares of the objective's scale
SAME_MINIMUM, FUNNEL_RADIUS, LAG, PATIENCE = 0.03, 0.04, 0.1, 3
SAME_POINT = 1e-4  # the rounding by which a result may differ from the point that was suggested


class Search:
    """A global `Optimizer` on Gaussian processes, with no settings. See docs/search.md.

    `earlier` takes evaluations that were made before, as `ingest` does at any time.
    """

    supports = ("constraints", "projection", "limits", "noisy", "space", "earlier_calls")

    def __init__(
        self,
        x0: Array,
        *,
        space: Space,
        constraints: Any = (),
        projection: Projection | None = None,
        limits: int = 0,
        noisy: bool = False,
        parallel: int = 1,
        seed: int | None = 0,
        earlier: Sequence[Evaluation] = (),
    ) -> None:
        self._start, self._rng = np.array(x0, float), np.random.default_rng(seed)
        known = FeasibleSet.of(space.inputs, space.bounds, constraints, projection)
        self._cube = cube = Cube(space, known, self._start)
        self._history = History(cube, limits, noisy)
        # The first design fills whole rounds of calls.
        self._design_size = math.ceil(DESIGN_PER_INPUT * (cube.size + 1) / parallel) * parallel
        design = maximin_lhs(self._design_size, max(cube.size, 1), self._rng)[:, : cube.size]
        self._design = iter([cube.unit(self._start), *cube.spread(design)[1:]])
        self._explorers = [Surrogates(self._history) for _ in SCALES]
        self._scales, self._is_local_turn = cycle([0, 1, 0, 2]), True
        self._proposals: dict[bytes, Proposal] = {}
        self._points: list[Array] = []  # each row of the history, exactly as it was called
        self._local: LocalSearch | None = None
        self._finished: list[int] = []  # the rows at which local searches ended
        self._passed_over: set[int] = set()  # rows that lie in those searches' basins
        self._hops: set[bytes] = set()
        self._tolerance, self._polished_at = TOLERANCE, 0
        self._funnel_call: Proposal | None = None
        self._funnel_row: int | None = None  # its result, from which the next search starts
        self._noise_probe: tuple[Proposal, int, float] | None = None
        self.ingest(earlier)

    def suggest(self, count: int) -> list[Array]:
        """Return `count` new points, or fewer if the space has no more."""
        points: list[Array] = []
        while len(points) < count and (x := self._next_point()) is not None:
            points.append(x)
        return points

    def ingest(self, evaluations: Sequence[Evaluation]) -> None:
        """Take evaluations in any order, suggested or not. Those outside the space are ignored."""
        history = self._history
        for evaluation in evaluations:
            x = np.array(evaluation.x, float) + 0.0
            proposal = self._claim(x)
            if proposal is None and not self._cube.contains(x):
                continue
            history.tried.add(x.tobytes())
            self._points.append(x)
            outputs = np.array([evaluation.value, *evaluation.excess])
            self._observe(history.add(self._cube.unit(x), outputs), proposal)

    def recommend(self) -> Array:
        """Return the best feasible call, as models judge it under noise, or the least violation."""
        history = self._history
        if not len(history.order):
            return self._start.copy()
        if history.is_noisy and len(history.order) > self._cube.size + 1:
            return self._points[self._best_under_noise()].copy()
        if history.is_feasible.any():
            return self._points[history.best].copy()
        return self._points[np.nanargmin(history.outputs[:, 1:].max(axis=1))].copy()

    def _best_under_noise(self) -> int:
        """Return the best call once models have judged it, and leave the search as it was."""
        history, judged = self._history, set[int]()
        values = history.values.copy()
        while history.best not in judged and len(judged) < 5:
            judged.add(history.best)
            LocalSearch(history, history.best, RESTART_RADIUS, self._rng).refit()
        best, history.values = history.best, values
        history.rank()
        return best

    def _next_point(self) -> Array | None:
        history = self._history
        for proposal in self._candidates():
            x = self._cube.admitted(proposal.point)
            if x is not None and (key := x.tobytes()) not in history.tried:
                history.tried.add(key)
                history.pending[key], self._proposals[key] = self._cube.unit(x), proposal
                return x
            if proposal.search:
                proposal.search.withdraw(proposal)
                proposal.search.misses += 1
        return None

    def _claim(self, x: Array) -> Proposal | None:
        """Return the proposal that a result answers, which is then no longer pending."""
        pending, key = self._history.pending, x.tobytes()
        if key not in pending and pending:
            distances = self._cube.distances(self._history.waiting, self._cube.unit(x))
            key = list(pending)[distances.argmin()] if distances.min() < SAME_POINT else key
        pending.pop(key, None)
        return self._proposals.pop(key, None)

    def _candidates(self) -> Iterator[Proposal]:
        """Yield proposals in order of preference, until one is new and can be called."""
        history = self._history
        if len(history) + len(history.pending) < self._design_size or not len(history):
            yield from map(Proposal, self._design)
        if self._cube.size and len(history.order) > min(self._cube.size + 1, self._design_size / 3):
            if probe := self._probe_for_noise():
                yield probe
            steps = [self._local_step, self._global_step]
            is_local = self._is_local_turn or bool(history.pending and self._rng.random() < 0.5)
            self._is_local_turn = not is_local
            yield from filter(None, (step() for step in steps[:: 1 if is_local else -1]))
        scattered = self._cube.scattered(self._rng)
        if self._cube.size and (taken := [*history.points, *history.waiting]):
            some = self._cube.spread(self._rng.random((20, self._cube.size)))
            yield Proposal(max(some, key=lambda u: self._cube.distances(np.array(taken), u).min()))
        yield from map(Proposal, scattered)

    def _observe(self, row: int, proposal: Proposal | None) -> None:
        history, local = self._history, self._local
        if self._noise_probe and proposal is self._noise_probe[0]:
            _, twin, noise = self._noise_probe
            history.is_noisy = abs(history.outputs[row, 0] - history.outputs[twin, 0]) > noise / 50
        elif local and proposal and proposal.search is local:
            gain = local.observe(row, proposal)
            lag = history.values[local.best] - history.values[history.best]
            self._is_local_turn |= gain > max(WORTHWHILE * self._scale(), LAG * lag)
        elif proposal and proposal is self._funnel_call:
            self._funnel_row = None if history.has_failed[row] else row
        if local and len(history.order) and history.best == row != local.best:
            local.move_to(row)
            self._is_local_turn = True

    def _scale(self) -> float:
        """Return how far the objective varies among good calls, which tolerances are shares of."""
        history = self._history
        first = history.values[np.sort(history.order)[: self._design_size]]
        low, middle = np.sort(first)[[len(first) // 5, len(first) // 2]]
        return float(abs(low - history.values[history.best]) + 0.02 * (middle - first.min()))

    def _probe_for_noise(self) -> Proposal | None:
        """Return a call right beside the centre, once, if the local models suspect noise.

        To a model, ripples that are finer than the calls' spacing look like noise too.
        """
        local, history, cube = self._local, self._history, self._cube
        if history.is_noisy or self._noise_probe or not local or not cube.is_real.any():
            return None
        if local.misses < 2 or local.radius > 0.03 or local.surrogates.models[0].noise < 0.01:
            return None
        model, centre = local.surrogates.models[0], history.points[local.centre]
        value = model.transform(history.values[[local.centre]])
        noise = float((model.restore(value + model.noise) - model.restore(value))[0])
        probe = Proposal(centre + 1e-7 * cube.is_real * np.where(centre < 0.5, 1, -1))
        self._noise_probe = probe, local.centre, noise
        return probe

    def _local_step(self) -> Proposal | None:
        history = self._history
        for _ in range(2):
            if not self._local and self._funnel_row is None and (funnel := self._funnel()):
                return funnel
            local = self._local = self._local or self._restarted()
            if local is None:
                return None
            if local.best == history.best or not self._is_known(history.points[local.centre]):
                proposal = local.propose(self._tolerance * self._scale(), self._is_known)
                if proposal or local.is_waiting:
                    return proposal
            if local.best == history.best or not self._is_known(history.points[local.best]):
                self._finished.append(local.best)
            self._local = None
            if local.best == history.best:
                self._polished_at = len(history)
        return None

    def _is_known(self, u: Array) -> bool:
        """Return whether a point lies at a minimum where a search has ended."""
        ends = self._history.points[self._finished]
        return bool((self._cube.distances(ends, u) < SAME_MINIMUM).any())

    def _restarted(self) -> LocalSearch | None:
        """Return a search from the best call that lies in no finished search's basin."""
        history, cube, rng = self._history, self._cube, self._rng
        if history.best not in self._finished:
            radius = RESTART_RADIUS if self._finished else FIRST_RADIUS
            return LocalSearch(history, history.best, radius, rng)
        if len(history) - self._polished_at > 6 * (cube.size + 1) and self._tolerance > 1e-11:
            self._tolerance /= 100
            return LocalSearch(history, history.best, RESTART_RADIUS / 5, rng)
        if (row := self._funnel_row) is not None:
            self._funnel_row = None
            return LocalSearch(history, row, FUNNEL_RADIUS, rng)
        distances = np.min([history.distances(history.points[row]) for row in self._finished], 0)
        rows = [row for row in history.order if distances[row] > BASIN / 2]
        surrogates = self._explorer(0)
        for row in [row for row in rows if row not in self._passed_over][:30]:
            self._passed_over.add(row)
            if not any(self._slides_into(surrogates, row, end) for end in self._finished[-20:]):
                return LocalSearch(history, row, RESTART_RADIUS, rng)
        remote = [row for row in rows if distances[row] > 3 * BASIN]  # the models may be wrong
        return LocalSearch(history, remote[0], 1.5 * RESTART_RADIUS, rng) if remote else None

    def _slides_into(self, surrogates: Surrogates, row: int, end: int) -> bool:
        """Return whether the models see neither a hill nor a limit from one call to another."""
        here, there = self._history.points[[row, end]]
        if (here != there)[self._cube.is_category].any():
            return False
        means = surrogates.means(np.linspace(here, there, 12))
        climb = (means[0] - np.minimum.accumulate(means[0])).max()
        is_blocked = (means[1:].max(axis=1) > surrogates.levels[1:] + 0.02).any()
        return (
            climb < 0.02 and not is_blocked
            if self._history.is_feasible[row]
            else not (
                (
                    means[1:, 1:].max(axis=1)
                    > np.maximum(means[1:, 0], surrogates.levels[1:]) + 0.02
                ).any()
            )
        )

    def _explorer(self, scale: int) -> Surrogates:
        """Return the models of one of `SCALES`, fitted around the best call."""
        history, n, (radius, apart) = self._history, self._cube.size, SCALES[scale]
        centre = history.points[history.best]
        rows = np.append(history.order, np.flatnonzero(history.has_failed))
        distances = history.distances(centre)
        rows = history.thinned(rows[distances[rows] <= 3 * radius], apart, MOST_ROWS)
        further = np.argsort(distances, kind="stable")[(distances <= 3 * radius).sum() :]
        rows = np.append(rows, further[: max(5 * (n + 1) - len(rows), 0)])
        self._explorers[scale].update(rows, self._cube.box(centre, radius))
        return self._explorers[scale]

    def _global_step(self) -> Proposal | None:
        """Return the most promising point away from the minima that are known."""
        history, local = self._history, self._local
        is_settled = history.best in self._finished
        if is_settled and (hop := self._hop()):
            return hop
        scale = next(self._scales)
        if not is_settled and (not local or 3 * local.radius > SCALES[scale][0]):
            scale = 0
        radius = SCALES[scale][1] if scale else BASIN
        exclusions = [(history.points[row], radius) for row in self._finished[-30:]]
        if local and local.radius < 0.02:
            exclusions.append((history.points[local.centre], radius / 2))
        surrogates = self._explorer(scale)
        seeds = history.points[surrogates.rows[: 1 if scale else max(5, len(surrogates.rows) // 8)]]
        found = most_promising(surrogates, history.best, seeds, self._rng, exclusions)
        if found and not scale and (leap := self._leap(surrogates, found[0])):
            return leap
        return found and Proposal(found[0])

    def _leap(self, surrogates: Surrogates, start: Array) -> Proposal | None:
        """Return a minimum of the global models that is far from the best call, and better.

        The evolution behind the global step seldom finds the corners where many limits meet.
        """
        history, cube, best = self._history, self._cube, self._history.points[self._history.best]
        if history.outputs.shape[1] == 1 or history.best not in self._finished:
            return None
        subproblem = Subproblem(surrogates, best, self._rng)
        is_mirrored = np.eye(cube.size, dtype=bool)[self._rng.permutation(cube.size)[:4]]
        for each in [start, *np.where(is_mirrored & cube.is_real, 1 - best, best)]:
            u = subproblem.solve(each, cube.is_real)
            is_new = cube.distances(u, best) > BASIN and history.is_new(u, SAME_MINIMUM / 3)
            gain = history.values[history.best] - subproblem.objective(u)
            if is_new and gain > WORTHWHILE * self._scale() and subproblem.is_feasible(u):
                return Proposal(subproblem.backed_off(u, history.values[history.best]))
        return None

    def _funnel(self) -> Proposal | None:
        """Return the bottom of a bowl through all the calls, unless it has been looked at."""
        history, cube = self._history, self._cube
        if history.best not in self._finished or history.outputs.shape[1] > 1:
            return None
        rows = history.thinned(history.order, SAME_MINIMUM, 2 * MOST_ROWS)
        U, n, u = history.points[rows], cube.size, history.points[history.best].copy()
        if len(rows) < 4 * n + 2:
            return None
        X = np.column_stack([U, U**2, np.ones(len(U))])
        slopes, curvatures = np.linalg.lstsq(X, history.values[rows])[0][:-1].reshape(2, n)
        is_bowl = (curvatures > 0) & ~cube.is_category
        u[is_bowl] = -slopes[is_bowl] / (2 * curvatures[is_bowl])
        u, last = cube.rounded(u), self._funnel_call
        if self._is_known(u) or (last and cube.distances(u, last.point) < SAME_MINIMUM):
            return None
        self._funnel_call = Proposal(u)
        return self._funnel_call

    def _hop(self) -> Proposal | None:
        """Return the models' best design with one integer or choice of the best call changed."""
        history, cube = self._history, self._cube
        neighbours = cube.neighbours(history.points[history.best])
        starts = [u for u in neighbours if u[~cube.is_real].tobytes() not in self._hops]
        if not starts:
            return None
        surrogates, found = self._explorer(0), []
        for start in self._rng.permutation(starts)[:4]:
            subproblem = Subproblem(surrogates, start, self._rng)
            u = subproblem.solve(start, cube.is_real)
            found.append((not subproblem.is_feasible(u), subproblem.objective(u), u))
        u = min(found, key=lambda each: each[:2])[2]
        self._hops.add(u[~cube.is_real].tobytes())
        return Proposal(u)
