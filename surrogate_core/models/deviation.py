"""Standard deviations for a model whose own would rest on a single, very smooth kernel."""

from functools import cached_property

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.candidates import kernels
from surrogate_core.models.ensemble import Ensemble
from surrogate_core.models.levels import Grid
from surrogate_core.models.members import polynomials, processes
from surrogate_core.models.search import SEARCH_ROWS, Rows


class Deviation:
    """The expected error of any predictions, under processes of several smoothnesses.

    Those are fitted on first use, so a fit whose deviations nobody asks for does not pay for them.
    `X` (n, d) is in the unit cube, and `v` (n,) in [0, 1]. `log_noise` is that of a fixed share of
    noise, or None to estimate it.
    """

    def __init__(self, X: Array, v: Array, log_noise: float | None) -> None:
        self._X, self._v, self._log_noise = X, v, log_noise

    @cached_property
    def _grid(self) -> Grid:
        return Grid.of(self._X)

    @cached_property
    def _ensemble(self) -> Ensemble:
        rows = Rows.sample(self._X, self._v, SEARCH_ROWS)
        found = kernels(rows, self._log_noise)
        members = processes(found, self._X, self._v, rows, finalists=1)
        if self._grid.is_coarse:  # where no kernel's left-out rows say much
            members += polynomials(self._X, self._v, rows)
        return Ensemble(members, self._grid)

    def of(self, predicted: Array, X: Array) -> Array:
        """The deviations (m,) of the predictions at X (m, d)."""
        spread = self._ensemble.spread_about(predicted, X)
        return np.hypot(spread, self._grid.deviation(self._ensemble.mean, X))
