"""Averaging fitted candidates by how well each predicts unseen rows."""

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.models.levels import Grid
from surrogate_core.models.members import Member

SHARPNESS = 2.0  # a candidate with half the squared error gets four times the weight
LEAST_WEIGHT = 0.01
NOISE_SHARPNESS = 10.0  # as if the mean log density came from so many independent rows
# Members share their data and most of their assumptions, so their spread and their own deviations
# both understate the error. These factors brought 95% intervals to about 95% on the tuning cases.
DISAGREEMENT, WIDENING = 1.5, 1.1


class Ensemble:
    """A weighted average of `members`, whose predictions are kept within `limits`."""

    def __init__(
        self,
        members: list[Member],
        grid: Grid,
        suspects: NDArray[np.bool_] | None = None,
    ) -> None:
        """The rows in `suspects` have no say in the weights.

        Otherwise a candidate that bends to pass through a few wrong values would win.
        """
        judged = members
        if suspects is not None and suspects.any():
            judged = [each._replace(held_out=each.held_out.without(suspects)) for each in members]
        weights = _weights(np.array(_scores(judged, grid)))
        self.table = sorted(
            (
                (each.name, float(w), each.held_out.rmse)
                for each, w in zip(members, weights, strict=True)
            ),
            key=lambda row: (-row[1], row[2]),
        )
        self.members = [member for member, weight in zip(members, weights, strict=True) if weight]
        self._weights, self._grid = weights[weights > 0], grid
        self.limits = (-np.inf, np.inf)  # narrowed by the caller, once the members are known
        self.errors = self._weights @ [member.held_out.errors for member in self.members]
        self.noise_std = float(self._weights @ [m.model.noise_std for m in self.members])

    def mean(self, X: Array) -> Array:
        return np.clip(self._weights @ [m.model.mean(X) for m in self.members], *self.limits)

    def std(self, X: Array) -> Array:
        return np.hypot(self.spread_about(None, X), self._grid.deviation(self.mean, X))

    def spread_about(self, predicted: Array | None, X: Array) -> Array:
        """The expected error of predictions at X, by default its own.

        It joins each member's deviation, calibrated on unseen rows, the members' disagreement, and
        the predictions' distance from their mean.
        """
        means = np.array([member.model.mean(X) for member in self.members])
        own = np.array([each.calibration * each.model.std(X) for each in self.members])
        centre = self._weights @ means
        # Plain means, since in squares a poor member of little weight would decide the sum.
        apart = DISAGREEMENT * self._weights @ np.abs(means - centre)
        spread = WIDENING * np.hypot(self._weights @ own, apart)
        return np.hypot(spread, 0 if predicted is None else predicted - centre)

    def noise(self, X: Array) -> Array:
        """Members that predict alike may spread the noise differently. Their densities decide."""
        surprises = np.array([member.held_out.surprise for member in self.members])
        weights = self._weights * np.exp(NOISE_SHARPNESS * (surprises.min() - surprises))
        return weights @ [member.model.noise(X) for member in self.members] / weights.sum()


def _scores(members: list[Member], grid: Grid) -> list[float]:
    # Repeated outputs can make a density grow without bound, so only accurate members have a say.
    lowest = min(member.held_out.rmse for member in members)
    accurate = [member for member in members if member.held_out.rmse <= 1.25 * lowest]
    best = min(accurate, key=lambda member: member.held_out.surprise)
    noise_share = min(best.model.noise_std / max(best.held_out.rmse, 1e-150), 1) ** 2
    scores = []
    for _, model, judged, _ in members:
        if grid.is_complete:  # symmetry repeats outputs, on which a density can grow without bound
            judged = judged._replace(surprise=np.log(max(judged.rmse, 1e-150)))
        # Between a grid's levels no row can object, so straying there counts as error.
        excess = np.hypot(1, grid.roughness(model.mean) / max(judged.rmse, 1e-150))
        scores.append(judged.score(noise_share) + 2 * np.log(excess))
    return scores


def _weights(scores: Array) -> Array:
    weights = np.exp(-SHARPNESS * (scores - scores.min()))
    weights[weights < LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()
