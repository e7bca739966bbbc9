"""The choice of a call by its expected improvement and its chance of being feasible."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.special import erfcx, log_ndtr

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.search.cube import Cube
from surrogate_core.optimize.search.surrogates import Surrogates

FIRST_CANDIDATES, CHILDREN, PARENTS = 160, 60, 5
MUTATIONS = (0.4, 0.2, 0.1, 0.04, 0.015)  # each generation's reach, as a share of the region
FEWER_IF_PROJECTED = 5  # since each candidate is then projected by itself
SAFE = 6.0  # standard deviations inside a limit, beyond which it is taken to hold
FAILURE_ROOM = 0.5  # standard deviations, by which a call must be expected not to fail
EXCLUDED = -1e30


def log_expected_improvement(gain: Array, std: Array) -> Array:
    """Return log E[max(gain + std·Z, 0)], also where that underflows (Ament and others, 2023)."""
    z = np.clip(gain / std, -1e12, 1e12)
    depth = np.abs(z)
    # This is log E[max(Z − depth, 0)]. Far out, where it cancels, its asymptote takes over.
    share = 1 - depth * np.sqrt(np.pi / 2) * erfcx(depth / np.sqrt(2))
    share = np.where(depth < 1e3, share, 1 / (1 + depth**2))
    tail = np.log(share / np.sqrt(2 * np.pi)) - depth**2 / 2
    return np.log(std) + np.where(z > 0, np.log(depth + np.exp(tail) + 1e-300), tail)


def most_promising(
    surrogates: Surrogates,
    incumbent: int,
    seeds: Array,
    rng: Generator,
    keep_out: Array | None = None,
    margin: float = 0.0,
    along_axes: bool = False,
) -> tuple[Array, float] | None:
    """Return the new point of the models' region that should gain most on a call, and how much.

    The gain is in the objective's units. It is infinite while no feasible call is known. A small
    evolution from `seeds` finds the point, since that suits integers and categories too.
    Only what it gains beyond `margin`, a share of the transformed objective's range, counts.
    `keep_out` has a radius for each call. `along_axes` changes just one input of the first seed.
    """
    history, cube, (low, high) = surrogates.history, surrogates.history.cube, surrogates.corners
    surrogates.expect_pending()
    objective, best = surrogates.models[0], _value_to_beat(surrogates, incumbent) - margin
    limits = list(zip(surrogates.models[1:], surrogates.levels[1:], strict=True))

    def scored(U: Array) -> Array:
        X, scores = cube.encode(U), np.zeros(len(U))
        for model, level in list(limits):
            mean, std = model.predict(X)
            scores += log_ndtr(room := (level - mean) / std)
            if model is surrogates.failure:  # no gain outweighs a call that is likely to fail
                scores[room < FAILURE_ROOM] = EXCLUDED
            if len(U) >= FIRST_CANDIDATES and room.min() > SAFE:
                limits.remove((model, level))
        if best < np.inf:
            mean, std = objective.predict(X)
            scores += log_expected_improvement(best - mean, std)
        if keep_out is not None:  # `cube.distances` would hold every difference of every pair
            scores[(cdist(U, history.points, "chebyshev") < keep_out).any(axis=1)] = EXCLUDED
        return scores

    fewer = 1 if cube.known.is_box else FEWER_IF_PROJECTED
    count = FIRST_CANDIDATES // fewer
    U = low + (high - low) * rng.random((2 * count, cube.size))
    if along_axes:
        U = np.where(np.resize(np.eye(cube.size, dtype=bool), U.shape), U, seeds[0])
    else:
        U[count:] = _mutated(cube, seeds, count, 0.5 * (high - low), rng)
    U = _admitted(cube, np.clip(U, low, high))
    if not len(U):
        return None
    scores = scored(U)
    for reach in () if along_axes else MUTATIONS:
        parents = U[np.argsort(-scores)[:PARENTS]]
        children = _mutated(cube, parents, CHILDREN // fewer, reach * (high - low), rng)
        children = _admitted(cube, np.clip(children, low, high))
        U, scores = np.vstack([U, children]), np.append(scores, scored(children))
    apart = 1e-3 * (high - low)[cube.is_real].max(initial=1e-9)
    for index in np.argsort(-scores)[:CHILDREN]:
        if scores[index] > EXCLUDED and history.is_new(U[index], apart):
            if best == np.inf:
                return U[index], np.inf
            ends = objective.restore(np.array([best - np.exp(scores[index]), best]))
            return U[index], float(ends[1] - ends[0])
    return None


def _value_to_beat(surrogates: Surrogates, incumbent: int) -> float:
    """Return the transformed objective at a call, or at a pending one that should be better."""
    history, (low, high) = surrogates.history, surrogates.corners
    best, waiting = np.inf, history.waiting
    if history.is_feasible[incumbent]:
        best = surrogates.means(history.points[[incumbent]])[0, 0]
    if len(waiting := waiting[((waiting >= low) & (waiting <= high)).all(axis=1)]):
        means = surrogates.means(waiting)
        best = means[0, (surrogates.levels[1:] >= means[1:].T).all(axis=1)].min(initial=best)
    return float(best)


def _mutated(cube: Cube, parents: Array, count: int, reach: Array, rng: Generator) -> Array:
    """Return children of some points. Half of them move in only an input or two."""
    U = parents[rng.integers(len(parents), size=count)]
    steps = rng.standard_normal(U.shape) * reach * 10 ** rng.uniform(-1, 0, (count, 1))
    chances = np.where(rng.random((count, 1)) < 0.5, 1.5 / cube.size, 1.0)
    U = U + steps * (rng.random(U.shape) < chances) * ~cube.is_category
    if not cube.is_real.all():
        U = np.where(cube.is_category & (rng.random(U.shape) < 0.15), rng.random(U.shape), U)
    return U


def _admitted(cube: Cube, U: Array) -> Array:
    if cube.known.is_box:
        return cube.rounded(U)
    points = [cube.unit(x) for x in map(cube.admitted, U) if x is not None]
    return np.reshape(points, (len(points), cube.size))
