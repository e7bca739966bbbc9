"""The Gaussian processes that `AutoSurrogate` tries. Simpler ones give the richer ones a start."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.correlation import GAUSSIAN, MATERN32, MATERN52
from surrogate_core.models.gp.search import Mode, SearchData
from surrogate_core.models.gp.specification import Spec
from surrogate_core.models.gp.warps import NOISE_POWER, SKEW

PLAIN = Spec()
ADDITIVE = Spec(anova=True)
WARPED = Spec(MATERN52, warped=True, skewed=True)
FLEXIBLE = Spec(anova=True, warped=True, skewed=True)
ROWS_PER_WARP = 4  # with fewer rows for each input, only the length scales can be estimated


def plain_mode(data: SearchData, descents: int = 3) -> Mode:
    """Return the mode of the plain process, which has a Gaussian kernel and no warps."""
    return data.search(PLAIN, (-14, -4), descents)


def log_mode(plain: Mode, data: SearchData) -> Mode:
    """Return the mode of the plain process on the outputs' logarithm."""
    fresh = PLAIN.start(np.full(len(data.columns), -1.0), -8)
    return _descend(data, Spec(logged=True), plain.warm_start(PLAIN), fresh)


def _descend(data: SearchData, spec: Spec, *starts: Array) -> Mode:
    """Return the best mode from the starts, which a logged `spec` first moves to the logarithm."""
    for start in starts if spec.logged else ():
        start[SKEW], start[NOISE_POWER] = data.log_skew, 0.0
    return data.descend(spec, starts)


def candidate_modes(data: SearchData) -> list[Mode]:
    """Return the modes of all the processes that the data can support, with the plain one first."""
    d, modes = len(data.columns), [plain := plain_mode(data)]

    def add(spec: Spec, *starts: Array) -> Mode:
        modes.append(_descend(data, spec, *starts))
        return modes[-1]

    def extend(source: Mode, spec: Spec, shorter: float = 0, ridge: Array | None = None) -> Mode:
        return add(spec, source.warm_start(spec, shorter, ridge))

    def fresh(spec: Spec, log_theta: float, log_noise: float, **others: float) -> Array:
        return spec.start(np.full(d, log_theta), log_noise, **others)

    def fresh_ridge(spec: Spec, direction: Array, **others: float) -> Array:
        start = fresh(spec, -2, -7, **others)
        start[spec.slices(d).ridge] = 2 * direction / (np.linalg.norm(direction) or 1)
        return start

    matern = extend(plain, Spec(MATERN52), -0.7)
    additive = add(ADDITIVE, plain.warm_start(ADDITIVE), fresh(ADDITIVE, 0, -7, mix=-2))
    if data.log_skew:
        modes.append(logged := log_mode(plain, data))
        log_additive = extend(logged, ADDITIVE._replace(logged=True))
    if len(data.v) < ROWS_PER_WARP * d:
        return modes

    skew = min(data.log_skew, 2.5)
    warped = add(WARPED, matern.warm_start(WARPED), fresh(WARPED, -2, -7, skew=skew))
    spec = WARPED._replace(kernel=GAUSSIAN)
    smooth = add(spec, plain.warm_start(spec), fresh(spec, -2, -7, skew=skew))
    flexible = add(FLEXIBLE, smooth.warm_start(FLEXIBLE), additive.warm_start(FLEXIBLE))
    extend(flexible, FLEXIBLE._replace(kernel=MATERN52), -0.5)
    add(spec := Spec(MATERN32, anova=True, skewed=True), fresh(spec, -1, -9, mix=0))
    extend(warped, WARPED._replace(kernel=MATERN32), -0.5)
    if data.log_skew:
        log_warped = extend(logged, WARPED._replace(logged=True), -0.7)
        if log_additive.loss < additive.loss:
            extend(log_additive, FLEXIBLE._replace(logged=True))
    if d == 1:
        return modes

    direction, spec = _steepest_direction(warped, data), WARPED._replace(ridges=1)

    def ridge_for(source: Mode) -> Array:
        return direction * np.exp(source.hyper[:d].max() / 2)

    starts = warped.warm_start(spec, -2, ridge_for(warped)), fresh_ridge(spec, direction)
    ridge = add(spec, *starts).hyper[spec.slices(d).ridge]
    extend(flexible, FLEXIBLE._replace(ridges=1), 0, direction / 2)
    add(spec := Spec(MATERN32, anova=True, ridges=1), fresh_ridge(spec, ridge, mix=-1))
    if data.log_skew:
        extend(log_warped, WARPED._replace(ridges=1, logged=True), -2, ridge_for(log_warped))
    return modes


def _steepest_direction(mode: Mode, data: SearchData) -> Array:
    """Return the direction in which the fit changes most (Constantine's active subspace, 2015)."""
    process = mode.process(X := data.columns.T, data.v)
    some, steps = X[:60], 1e-3 * np.eye(X.shape[1])
    slopes = np.array([process.mean(some + step) for step in steps]) - process.mean(some)
    return np.linalg.eigh(slopes @ slopes.T)[1][:, -1]
