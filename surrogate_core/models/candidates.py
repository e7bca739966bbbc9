"""The family of Gaussian processes that AutoSurrogate tries. Simpler ones start the richer ones."""

from dataclasses import replace

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.models.correlation import MATERN32, MATERN52
from surrogate_core.models.form import Form
from surrogate_core.models.gaussian_process import GaussianProcess
from surrogate_core.models.search import Found, Rows, likely_starts, most_probable
from surrogate_core.models.warps import NOISE, SKEW

GAUSSIAN = Form()
ADDITIVE = Form(mixed=True)
WARPED = Form(warped=True, skewed=True)
FLEXIBLE = replace(WARPED, mixed=True)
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


def family(rows: Rows, natural_skew: float) -> list[Found]:
    """`natural_skew` is the skew that would give the logarithm of the outputs, or 0."""
    d, found = len(rows.columns), [plain := plain_process(rows)]

    def add(form: Form, *starts: Array) -> Found:
        found.append(most_probable(form, starts, rows))
        return found[-1]

    def fresh(form: Form, log_theta: float, log_noise: float, **others: float) -> Array:
        return form.start(np.full(d, log_theta), log_noise, **others)

    matern = add(form := Form(MATERN52), after(plain, form, -0.7))
    additive = add(ADDITIVE, after(plain, ADDITIVE), fresh(ADDITIVE, 0, -7, mix=-2))
    if len(rows.v) < ROWS_PER_INPUT * d:
        return found

    skew = float(np.clip(natural_skew, -2.5, 2.5))
    warped = add(WARPED, after(plain, WARPED), fresh(WARPED, -2, -7, skew=skew))
    flexible = add(FLEXIBLE, after(warped, FLEXIBLE), after(additive, FLEXIBLE))
    add(form := replace(FLEXIBLE, shape=MATERN52), after(flexible, form, -0.5))
    add(form := Form(MATERN32, mixed=True, skewed=True), fresh(form, -1, -9, mix=0))
    add(form := replace(WARPED, shape=MATERN32), fresh(form, -1, -6))
    if d == 1:
        return found

    direction = _steepest_direction(flexible, rows)

    def along(source: Found) -> Array:
        return direction * np.exp(source.hyper[:d].max() / 2)

    form = replace(WARPED, ridges=1)
    alone = fresh(form, -2, -6)
    alone[form.slices(d).ridge] = 2 * direction
    add(form, after(warped, form, -2, along(warped)), alone)
    add(form := Form(MATERN52, ridges=1), after(matern, form, -2, along(matern)))
    add(form := replace(FLEXIBLE, ridges=1), after(flexible, form, 0, direction / 2))
    return found


def _steepest_direction(found: Found, rows: Rows) -> Array:
    """The one along which the fit changes most: its active subspace (Constantine, 2015)."""
    X = rows.columns.T
    process = GaussianProcess(found.form, found.hyper, X, rows.v)
    some, steps = X[:60], 1e-3 * np.eye(X.shape[1])
    slopes = np.array([process.mean(some + step) for step in steps]) - process.mean(some)
    return np.linalg.eigh(slopes @ slopes.T)[1][:, -1]
