"""The solver `surrogate_search`, which shares its calls between local and global steps."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Evaluation
from surrogate_core.core.feasible_set import FeasibleSet, Projection
from surrogate_core.core.space import Space
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.optimize.search.cube import Cube
from surrogate_core.optimize.search.exploration import WORTHWHILE, Explorer
from surrogate_core.optimize.search.history import Observations
from surrogate_core.optimize.search.local import LocalSearch, Proposal
from surrogate_core.optimize.search.restarts import RESTART_RADIUS, Restarts
from surrogate_core.optimize.search.twins import Twins

DESIGN_PER_INPUT, DESIGN_PER_INPUT_NOISY = 1.2, 2.0  # the first design's size, over n + 1
# The share of each side that it spans. Away from the edges, a point is near more of the box.
DESIGN_WIDTH = 0.7
EXTRA_TURNS = 0.5  # the share of global turns that go to local steps while calls are pending
LONGEST_WAIT = 3  # global steps before the next local search, after some that found nothing new
CATCHING_UP = 0.1  # the share of its lag that a search must gain in a call, to keep its turn
SAME_POINT = 1e-4  # the rounding by which a result may differ from the point that was suggested


class GlobalSearch:
    """A global `Optimizer` on Gaussian processes, with no settings. See docs/search.md.

    `earlier` takes evaluations that were made before, as `ingest` does at any time.
    """

    supports = ("constraints", "projection", "limits", "noisy", "space", "earlier_calls", "resume")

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
        # The first design fills whole rounds of calls.
        least = (DESIGN_PER_INPUT_NOISY if noisy else DESIGN_PER_INPUT) * (cube.size + 1)
        self._design_size = math.ceil(least / parallel) * parallel
        self._history = history = Observations(cube, limits, noisy, self._design_size)
        design = maximin_lhs(self._design_size, max(cube.size, 1), self._rng)[:, : cube.size]
        design = 0.5 + DESIGN_WIDTH * (design - 0.5)
        self._design = iter([cube.unit(self._start), *cube.spread(design)[1:]])
        self._explorer = Explorer(history, self._rng)
        self._global_turns = 0  # that come before the next local step
        self._fruitless = 0  # local searches in a row that found no new basin
        self._restarts = Restarts(history, self._explorer, self._rng)
        self._proposals: dict[bytes, Proposal] = {}
        self._points: list[Array] = []  # each row of the history, exactly as it was called
        self._local: LocalSearch | None = None
        self._twins = Twins(history)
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
        if not history.is_feasible.any():
            return self._points[np.nanargmin(history.outputs[:, 1:].max(axis=1))].copy()
        is_measured = history.most_noise < np.inf
        return self._points[self._best_under_noise() if is_measured else history.lowest].copy()

    def _best_under_noise(self) -> int:
        """Return the best call once models have judged it, and leave the search as it was."""
        history, judged = self._history, set[int]()
        before = history.judged.copy()
        while history.best not in judged and len(judged) < 5:
            judged.add(history.best)
            LocalSearch(history, history.best, RESTART_RADIUS, self._rng).refit()
        best, history.judged = history.best, before
        history.rank()
        return best

    def _next_point(self) -> Array | None:
        history = self._history
        for proposal in self._candidates():
            x = self._cube.admitted(proposal.point)
            may_repeat = history.is_noisy and proposal is self._twins.waiting
            if x is not None and ((key := x.tobytes()) not in history.tried or may_repeat):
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
            if twin := self._twins.propose(self._local):
                yield twin
            steps = [self._local_step, lambda: self._explorer.propose(self._local)]
            is_extra = bool(history.pending) and self._rng.random() < EXTRA_TURNS
            is_local = is_extra or not self._global_turns
            self._global_turns = max(self._global_turns, 1) if is_local else self._global_turns - 1
            yield from filter(None, (step() for step in steps[:: 1 if is_local else -1]))
        if self._cube.size and (taken := [*history.points, *history.waiting]):
            some = self._cube.spread(self._rng.random((20, self._cube.size)))
            yield Proposal(max(some, key=lambda u: self._cube.distances(np.array(taken), u).min()))
        yield from map(Proposal, self._cube.scattered(self._rng))

    def _observe(self, row: int, proposal: Proposal | None) -> None:
        history, local = self._history, self._local
        if proposal and proposal is self._twins.waiting:
            self._twins.observe(row)
        elif local and proposal and proposal.search is local:
            gain = local.observe(row, proposal)
            lag = history.values[local.best] - history.values[history.best]
            if gain > max(WORTHWHILE * history.scale, CATCHING_UP * lag):
                self._global_turns = 0
        elif proposal:
            self._restarts.observe(row, proposal)
        if local and len(history.order) and history.best == row != local.best:
            local.move_to(row)
        if len(history.order) and history.best == row and not (proposal and proposal.search):
            self._global_turns = 0

    def _local_step(self) -> Proposal | None:
        """Return the local search's next call, or that of a new search if it has ended."""
        history, is_known, restarts = self._history, self._explorer.is_known, self._restarts
        for _ in range(2):
            if not self._local and (funnel := restarts.next_funnel()):
                return funnel
            local = self._local = self._local or restarts.next_search()
            if local is None:
                return None
            if local.best == history.best or not is_known(history.points[local.centre]):
                proposal = local.propose(restarts.tolerance * history.scale, is_known)
                if proposal or local.is_waiting:
                    return proposal
            is_fruitful, self._local = restarts.finish(local), None
            if local.calls:
                self._fruitless = 0 if is_fruitful else self._fruitless + 1
                self._global_turns = min(self._fruitless, LONGEST_WAIT)
                return None
        return None
