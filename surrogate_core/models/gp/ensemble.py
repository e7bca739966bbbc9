"""Weighted averages of models, in which a weight follows from the errors on unseen rows."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.correlation import MATERN32, MATERN52
from surrogate_core.models.gp.members import TINY, Member, process_members
from surrogate_core.models.gp.polynomial import polynomial_members
from surrogate_core.models.gp.search import SearchData
from surrogate_core.models.gp.specification import Spec
from surrogate_core.models.gp.warps import NOISE
from surrogate_core.models.levels import Grid
from surrogate_core.models.portable.combinations import Average

WEIGHT_POWER = 2.0  # a member with half the squared error gets four times the weight
LEAST_WEIGHT = 0.01
NOISE_ROWS = 10.0  # the mean log density counts as if it came from so many independent rows


class Ensemble:
    """A weighted average of `members`, whose predictions are kept within `limits`.

    The rows in `outliers` do not count towards the weights. Otherwise a member that bends to pass
    through a few wrong values would win.
    """

    def __init__(
        self, members: list[Member], grid: Grid, outliers: NDArray[np.bool_] | None = None
    ) -> None:
        scored = members
        if outliers is not None and outliers.any():
            scored = [each._replace(loo=each.loo.without(outliers)) for each in members]
        self.all_weights = weights = _weights(scored, grid)  # including those that are 0
        self.members = [member for member, weight in zip(members, weights, strict=True) if weight]
        self._weights, self.grid = weights[weights > 0], grid
        self.limits = (-np.inf, np.inf)  # narrowed by the caller, once the members are known
        self.loo_errors = self._weights @ [member.loo.errors for member in self.members]
        self.noise_std = float(self._weights @ [m.model.noise_std for m in self.members])

    @cached_property
    def portable(self) -> Average:
        """The ensemble as plain arrays, which predict for it."""
        # Members that predict alike may spread the noise differently, so their densities decide.
        nlpds = np.array([member.loo.nlpd for member in self.members])
        by_density = self._weights * np.exp(NOISE_ROWS * (nlpds.min() - nlpds))
        average = Average(
            [member.model.portable for member in self.members],
            self._weights,
            np.array([member.loo.calibration_ratio for member in self.members]),
            by_density / by_density.sum(),
            np.array(self.limits),
            gaps=[],
        )
        return replace(average, gaps=self.grid.gaps(average.mean))


def _weights(members: list[Member], grid: Grid) -> Array:
    """Return weights that sum to 1, and fall exponentially with the members' scores."""
    # Repeated outputs can make a density grow without bound, so only accurate members have a say.
    lowest = min(member.loo.rmse for member in members)
    accurate = [member for member in members if member.loo.rmse <= 1.25 * lowest]
    best = min(accurate, key=lambda member: member.loo.nlpd)
    noise_share = min(best.model.noise_std / max(best.loo.rmse, TINY), 1) ** 2
    scores = np.empty(len(members))
    for k, (_, model, loo, _) in enumerate(members):
        if grid.is_complete:  # where symmetry repeats the outputs
            loo = loo._replace(nlpd=np.log(max(loo.rmse, TINY)))
        # No row tests a model between a grid's levels, so roughness there counts as error.
        excess = np.hypot(1, grid.roughness(model.portable.mean) / max(loo.rmse, TINY))
        scores[k] = loo.score(noise_share) + 2 * np.log(excess)
    weights = np.exp(-WEIGHT_POWER * (scores - scores.min()))
    weights[weights < LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()


class ErrorModel:
    """The source of deviations for a model whose own would rest on one very smooth kernel.

    `X` (n, d) is in the unit cube, and `v` (n,) in [0, 1]. `log_noise` is the log of a fixed share
    of noise, or None to estimate it.
    """

    def __init__(self, X: Array, v: Array, log_noise: float | None) -> None:
        self._X, self._v, self._log_noise = X, v, log_noise

    @cached_property
    def portable(self) -> Average:
        """Processes of several smoothnesses, which are fitted only once a deviation is wanted."""
        data, log_noise = SearchData.sample(self._X, self._v), self._log_noise
        smooth = Spec(noisy=log_noise is None)
        modes = [data.search(smooth, (-14, -4) if log_noise is None else [log_noise], descents=2)]
        for kernel, anova in ((MATERN52, False), (MATERN32, False), (MATERN52, True)):
            start = modes[0].warm_start(spec := smooth._replace(kernel=kernel, anova=anova), -0.7)
            start[NOISE] = start[NOISE] if log_noise is None else log_noise
            modes.append(data.descend(spec, [start]))
        members = process_members(modes, self._X, self._v, data, finalists=1)
        if data.grid.is_coarse:  # where no kernel's left-out rows say much
            members += polynomial_members(self._X, self._v, data)
        return Ensemble(members, data.grid).portable
