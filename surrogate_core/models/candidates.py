"""The family of Gaussian processes that AutoSurrogate tries. Simpler ones start the richer ones."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.correlation import MATERN32, MATERN52
from surrogate_core.models.form import Form
from surrogate_core.models.gaussian_process import GaussianProcess
from surrogate_core.models.search import Found, Rows, likely_starts, most_probable
from surrogate_core.models.warps import NOISE, SKEW, TIE

GAUSSIAN = Form()
ADDITIVE = Form(mixed=True)
WARPED = Form(MATERN52, warped=True, skewed=True)
FLEXIBLE = Form(mixed=True, warped=True, skewed=True)
ROWS_PER_INPUT = 4  # below this, only the length scales can be estimated


def plain_process(rows: Rows, descents: int = 3) -> Found:
    return most_probable(GAUSSIAN, likely_starts(GAUSSIAN, rows, (-14, -4), descents), rows)


def after(found: Found, form: Form, shorter: float = 0.0, ridge: Array | None = None) -> Array:
    """A start for `form` with what `found` has learnt, and log θ raised by `shorter`.

    A value that has run off to where its gradient vanishes is drawn back, so that it can return.
    """
    d = found.form.inputs(found.hyper)
    theirs, ours = found.form.slices(d), form.slices(d)
    log_noise = max(found.hyper[NOISE], -16 if ridge is None else -10)
    start = form.start(np.maximum(found.hyper[theirs.theta], -9) + shorter, log_noise)
    if found.form.warped and form.warped:
        start[ours.warp], start[SKEW:NOISE] = found.hyper[theirs.warp], found.hyper[SKEW:NOISE]
    if found.form.mixed and form.mixed:
        mix = found.hyper[theirs.mix]
        start[ours.mix] = np.append(mix, [mix.mean()] * form.ridges)
    if ridge is not None:
        start[ours.ridge] = ridge
    return start


def log_process(plain: Found, rows: Rows) -> Found:
    """The plain process, of the outputs' logarithm."""
    starts = after(plain, GAUSSIAN), GAUSSIAN.start(np.full(len(rows.columns), -1.0), -8)
    return _descended(replace(GAUSSIAN, logged=True), starts, rows)


def _descended(form: Form, starts: Iterable[Array], rows: Rows) -> Found:
    """`most_probable`, with a logged form's starts moved to the logarithm."""
    starts = [start.copy() for start in starts]
    for start in starts if form.logged else ():
        start[SKEW], start[TIE] = rows.log_skew, 0.0
    return most_probable(form, starts, rows)


def kernels(rows: Rows, log_noise: float | None) -> list[Found]:
    """Processes that differ in smoothness, with the noise estimated unless it is given."""
    smooth = Form(noisy=log_noise is None)
    noises = (-14, -4) if log_noise is None else (log_noise,)
    found = [plain := most_probable(smooth, likely_starts(smooth, rows, noises, 2), rows)]
    for shape, mixed in ((MATERN52, False), (MATERN32, False), (MATERN52, True)):
        start = after(plain, form := replace(smooth, shape=shape, mixed=mixed), -0.7)
        start[NOISE] = start[NOISE] if log_noise is None else log_noise
        found.append(most_probable(form, [start], rows))
    return found


def family(rows: Rows) -> list[Found]:
    """AutoSurrogate's processes, the plain one first."""
    d, found = len(rows.columns), [plain := plain_process(rows)]

    def add(form: Form, *starts: Array) -> Found:
        found.append(_descended(form, starts, rows))
        return found[-1]

    def fresh(form: Form, log_theta: float, log_noise: float, **others: float) -> Array:
        return form.start(np.full(d, log_theta), log_noise, **others)

    def lone_ridge(form: Form, direction: Array, **others: float) -> Array:
        start = fresh(form, -2, -7, **others)
        start[form.slices(d).ridge] = 2 * direction / (np.linalg.norm(direction) or 1)
        return start

    matern = add(form := Form(MATERN52), after(plain, form, -0.7))
    additive = add(ADDITIVE, after(plain, ADDITIVE), fresh(ADDITIVE, 0, -7, mix=-2))
    if rows.log_skew:
        found.append(logged := log_process(plain, rows))
        log_additive = add(form := replace(ADDITIVE, logged=True), after(logged, form))
    if len(rows.v) < ROWS_PER_INPUT * d:
        return found

    skew = min(rows.log_skew, 2.5)
    warped = add(WARPED, after(matern, WARPED), fresh(WARPED, -2, -7, skew=skew))
    form = replace(WARPED, shape=GAUSSIAN.shape)
    smooth = add(form, after(plain, form), fresh(form, -2, -7, skew=skew))
    flexible = add(FLEXIBLE, after(smooth, FLEXIBLE), after(additive, FLEXIBLE))
    add(form := replace(FLEXIBLE, shape=MATERN52), after(flexible, form, -0.5))
    add(form := Form(MATERN32, mixed=True, skewed=True), fresh(form, -1, -9, mix=0))
    add(form := replace(WARPED, shape=MATERN32), after(warped, form, -0.5))
    if rows.log_skew:
        log_warped = add(form := replace(WARPED, logged=True), after(logged, form, -0.7))
        if log_additive.misfit < additive.misfit:
            add(form := replace(FLEXIBLE, logged=True), after(log_additive, form))
    if d == 1:
        return found

    direction = _steepest_direction(warped, rows)

    def along(source: Found) -> Array:
        return direction * np.exp(source.hyper[:d].max() / 2)

    form = replace(WARPED, ridges=1)
    rotated = add(form, after(warped, form, -2, along(warped)), lone_ridge(form, direction))
    ridge = rotated.hyper[form.slices(d).ridge]
    add(form := replace(FLEXIBLE, ridges=1), after(flexible, form, 0, direction / 2))
    add(form := Form(MATERN32, mixed=True, ridges=1), lone_ridge(form, ridge, mix=-1))
    if rows.log_skew:
        form = replace(WARPED, ridges=1, logged=True)
        add(form, after(log_warped, form, -2, along(log_warped)))
    return found


def _steepest_direction(found: Found, rows: Rows) -> Array:
    """The one along which the fit changes most: its active subspace (Constantine, 2015)."""
    X = rows.columns.T
    process = GaussianProcess(found.form, found.hyper, X, rows.v)
    some, steps = X[:60], 1e-3 * np.eye(X.shape[1])
    slopes = np.array([process.mean(some + step) for step in steps]) - process.mean(some)
    return np.linalg.eigh(slopes @ slopes.T)[1][:, -1]
