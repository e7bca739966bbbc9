"""The SVR+GP hybrid with a width for each input, as one of `AutoSurrogate`'s candidates."""

from contextlib import suppress

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.auto.candidates import PLAIN
from surrogate_core.models.gp.members import TINY, Member
from surrogate_core.models.gp.process import GaussianProcess
from surrogate_core.models.gp.search import SEARCH_ROWS
from surrogate_core.models.svr.dual import ConvergenceError, kernel_matrix, loo_shifts, solve_dual

HYBRID = "SVR+GP hybrid, a width per input"
BOXES = (0.3, 30.0)  # the values of C/n to try, for outputs in [0, 1]
THETA_SHARE = 0.5  # the SVR takes the broad shape, so its θ is only this share of the process's


class Hybrid:
    """An SVR plus a process on its errors, with the length scales and noise of a plain process."""

    def __init__(self, plain: GaussianProcess, X: Array, v: Array, box: float) -> None:
        self._stretch = np.sqrt(2 * THETA_SHARE * np.exp(plain.hyper[: X.shape[1]]))
        self._points, self._plain, self.noise_std = X * self._stretch, plain, plain.noise_std
        gram = self._kernel(X)
        self._dual = solve_dual(gram, v, max(0.6 * plain.noise_std, 1e-5), box)
        residuals = v - gram @ self._dual.coefficients - self._dual.intercept
        self._process = GaussianProcess(plain.spec, plain.hyper, X, residuals)
        self.loo_errors = self._process.loo_errors(loo_shifts(gram, self._dual.coefficients, box))

    def mean(self, X: Array) -> Array:
        return self._dual.predict(self._kernel(X)) + self._process.mean(X)

    def std(self, X: Array) -> Array:
        return self._plain.std(X)

    def noise(self, X: Array) -> Array:
        return self._plain.noise(X)

    def _kernel(self, X: Array) -> Array:
        return kernel_matrix("gaussian", X * self._stretch, self._points, 1.0)


def hybrid_members(first: Member, X: Array, v: Array) -> list[Member]:
    """Return the best hybrid on `first`, if that is the plain process and the rows are few."""
    plain, hybrids = first.model, []
    if len(v) > SEARCH_ROWS or not isinstance(plain, GaussianProcess) or plain.spec != PLAIN:
        return []
    for box in BOXES:
        with suppress(ConvergenceError):
            hybrids.append(Hybrid(plain, X, v, box))
    if not hybrids:
        return []
    hybrid = min(hybrids, key=lambda each: np.linalg.norm(each.loo_errors))
    # It has the process's hyperparameters, so its errors grow as that one's do when those move.
    errors = hybrid.loo_errors + first.loo.errors - plain.loo_errors()
    loo = first.loo._replace(errors=errors, penalty=first.loo.penalty + 2 / len(v))
    nlpd = loo.nlpd + np.log(max(loo.rmse, TINY) / max(first.loo.rmse, TINY))
    return [Member(HYBRID, hybrid, loo._replace(nlpd=nlpd))]
