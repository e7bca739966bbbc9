"""The SVR+GP hybrid with a width for each input, as one of `AutoSurrogate`'s candidates."""

from contextlib import suppress

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.auto.candidates import PLAIN
from surrogate_core.models.fast_kernel import FastKernel
from surrogate_core.models.gp.members import TINY, Member
from surrogate_core.models.gp.process import GaussianProcess
from surrogate_core.models.gp.search import SEARCH_ROWS
from surrogate_core.models.portable.combinations import Hybrid
from surrogate_core.models.portable.kernels import GAUSSIAN
from surrogate_core.models.portable.processes import KernelSum
from surrogate_core.models.svr.dual import ConvergenceError, kernel_matrix, loo_shifts, solve_dual

HYBRID = "SVR+GP hybrid, a width per input"
BOXES = (0.3, 30.0)  # the values of C/n to try, for outputs in [0, 1]
THETA_SHARE = 0.5  # the SVR takes the broad shape, so its θ is only this share of the process's


class HybridFit:
    """An SVR plus a process on its errors, with the length scales and noise of a plain process."""

    def __init__(self, plain: GaussianProcess, X: Array, v: Array, box: float) -> None:
        self.noise_std, d = plain.noise_std, X.shape[1]
        scales = np.sqrt(2 * THETA_SHARE * np.exp(plain.hyper[:d]))
        gram = kernel_matrix("gaussian", X * scales, X * scales, 1.0)
        weights, intercept = solve_dual(gram, v, max(0.6 * plain.noise_std, 1e-5), box)
        process = GaussianProcess(plain.spec, plain.hyper, X, v - gram @ weights - intercept)
        self.loo_errors = process.loo_errors(loo_shifts(gram, weights, box))

        # The SVR's kernel is exp(−Δ²/2) − 1, and the processes' Gaussian one is exp(−Δ²).
        scales, trend = scales / np.sqrt(2), intercept - weights.sum()
        kernel = FastKernel(GAUSSIAN, np.empty(0), np.array((X * scales).T, order="C"))
        svr = KernelSum(kernel, weights, trend, scales, np.zeros(d), np.empty((0, d)), skew=0.0)
        self.portable = Hybrid([svr, process.portable], similar=plain.portable)


def hybrid_members(first: Member, X: Array, v: Array) -> list[Member]:
    """Return the best hybrid on `first`, if that is the plain process and the rows are few."""
    plain, hybrids = first.model, []
    if len(v) > SEARCH_ROWS or not isinstance(plain, GaussianProcess) or plain.spec != PLAIN:
        return []
    for box in BOXES:
        with suppress(ConvergenceError):
            hybrids.append(HybridFit(plain, X, v, box))
    if not hybrids:
        return []
    hybrid = min(hybrids, key=lambda each: np.linalg.norm(each.loo_errors))
    # It has the process's hyperparameters, so its errors grow as that one's do when those move.
    errors = hybrid.loo_errors + first.loo.errors - plain.loo_errors()
    loo = first.loo._replace(errors=errors, penalty=first.loo.penalty + 2 / len(v))
    nlpd = loo.nlpd + np.log(max(loo.rmse, TINY) / max(first.loo.rmse, TINY))
    return [Member(HYBRID, hybrid, loo._replace(nlpd=nlpd))]
