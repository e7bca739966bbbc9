"""The `Kriging` estimator, which is one Gaussian process with a constant trend."""

import numpy as np
from scipy.sparse import coo_array

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import require_choice, require_number
from surrogate_core.models.base import ProbabilisticRegressor, scaled
from surrogate_core.models.gp.correlation import GAUSSIAN, MATERN32, MATERN52
from surrogate_core.models.gp.ensemble import ErrorModel
from surrogate_core.models.gp.polynomial import quadratic_residuals
from surrogate_core.models.gp.search import REFINING_ROWS, SEARCH_ROWS, Mode, SearchData
from surrogate_core.models.gp.specification import NO_NOISE, Spec
from surrogate_core.models.gp.warps import NOISE
from surrogate_core.models.portable.combinations import Assessed
from surrogate_core.models.repeats import merge_repeats
from surrogate_core.models.scaling import Scaling

KERNELS = {"gaussian": GAUSSIAN, "matern52": MATERN52, "matern32": MATERN32}
# Noise is one more parameter, and must raise the log likelihood by this much to be believed:
# half of χ²'s 95% point with one degree of freedom.
EVIDENCE_FOR_NOISE = 1.92
ROWS_PER_LENGTH_SCALE = 3  # with fewer, the likelihood alone cannot tell the inputs apart


class Kriging(ProbabilisticRegressor):
    """Ordinary kriging: a Gaussian process with a constant trend and a length scale for each input.

    Its standard deviations allow for the function being rougher than the kernel.

    Parameters
    ----------
    kernel : {"gaussian", "matern52", "matern32"}, default "gaussian"
        The correlation, as a function of the squared distance Σ θ_d (x_d − z_d)².
    noise : float or "auto", default "auto"
        The noise variance as a share of the process variance. With 0 the model interpolates. "auto"
        estimates it, and keeps it only if a likelihood-ratio test prefers it to 0.

    Attributes
    ----------
    theta_ : array of shape (d,)
        The most likely θ, for inputs that are mapped onto the unit cube.
    noise_ : float
        The share of noise that was used.
    noise_std_ : float
        The noise's standard deviation, in the output's units.
    loo_errors_ : array of shape (n,)
        Each output less its prediction from the other rows, with θ and the noise held fixed.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((30, 2))
    >>> model = Kriging().fit(X, np.sin(6 * X[:, 0]) + X[:, 1])
    >>> mean, std = model.predict([[0.5, 0.5]], return_std=True)
    >>> mean.round(2), std < 0.01
    (array([0.64]), array([ True]))
    >>> model.noise_
    0.0
    """

    def __init__(self, kernel: str = "gaussian", noise: float | str = "auto") -> None:
        self.kernel = kernel
        self.noise = noise

    def check_settings(self) -> None:
        require_choice("kernel", self.kernel, KERNELS)
        require_number("noise", self.noise, zero=True, or_else="auto")

    def _fit(self, X: Array, y: Array) -> None:
        self._inputs, self._outputs = Scaling.to_unit_cube(X), Scaling.to_unit_interval(y)
        points, v, self._row_of = self._inputs.apply(X), self._outputs.apply(y), np.arange(len(y))
        if self.noise in (0, "auto"):
            points, v, self._row_of = merge_repeats(points, v, noisy=self.noise != 0)

        mode = self._most_likely(SearchData.sample(points, v))
        if len(v) > SEARCH_ROWS:
            mode = SearchData.sample(points, v, most=REFINING_ROWS).refine(mode)
        self._process, log_noise = mode.process(points, v), mode.hyper[NOISE]
        self.theta_ = np.exp(mode.hyper[: X.shape[1]])
        self.noise_ = float(np.exp(log_noise)) if log_noise > NO_NOISE else 0.0
        self.noise_std_ = float(self._outputs.unit) * self._process.noise_std * (self.noise_ > 0)
        self._error_model = ErrorModel(points, v, None if mode.spec.noisy else log_noise)
        self._scaled_loo_errors = self._process.loo_errors()
        self.loo_errors_ = y - self._outputs.undo(v - self._scaled_loo_errors)[self._row_of]
        self._predictor = scaled(self._process.portable, self._inputs, self._outputs)

    def _portable(self) -> Assessed:
        judge = scaled(self._error_model.portable, self._inputs, self._outputs)
        return Assessed([self._predictor], judge, self.noise_std_)

    def _shifted_loo_errors(self, shifts: Array) -> Array:
        """Return `loo_errors_` as if leaving out row i also added `shifts[:, i]` to the outputs."""
        repeats = coo_array((np.ones(len(shifts)), (self._row_of, np.arange(len(shifts)))))
        # Repeated rows are averaged, and left out together.
        merged = (repeats @ (repeats @ shifts.T).T) / repeats.sum(axis=1)[:, None]
        change = self._process.loo_errors(merged) - self._scaled_loo_errors
        return self.loo_errors_ + change[self._row_of]

    def _most_likely(self, data: SearchData) -> Mode:
        """Return the best hyperparameters, with noise only if it is given or clearly present."""
        pooled = len(data.v) < ROWS_PER_LENGTH_SCALE * len(data.columns)
        fixed = Spec(KERNELS[self.kernel], noisy=False, pooled=pooled)
        if self.noise != "auto":
            log_noise = max(np.log(self.noise), NO_NOISE) if self.noise else NO_NOISE
            return data.search(fixed, [log_noise], descents=3)

        noisy = data.search(fixed._replace(noisy=True), [-16, -4], descents=2)
        exact = data.descend(fixed, [np.append(noisy.hyper[:NOISE], NO_NOISE)])
        is_noisy = noisy.loss + EVIDENCE_FOR_NOISE < exact.loss
        return noisy if is_noisy and not _is_curvature(noisy, data) else exact


def _is_curvature(noisy: Mode, data: SearchData) -> bool:
    """Return whether what was taken for noise is the curvature at a coarse grid's lone centre."""
    if not data.grid.is_coarse:
        return False
    X = data.columns.T
    misses = np.abs(data.v - noisy.process(X, data.v).mean(X))
    # Noise seldom leaves a row four standard deviations off. What a quadratic leaves bounds that
    # deviation, and so does twice the upper quartile of the misses.
    left = np.sqrt(np.mean(quadratic_residuals(X, data.v) ** 2))
    return bool(misses.max() > 4 * min(left, 2 * np.quantile(misses, 0.75)))
