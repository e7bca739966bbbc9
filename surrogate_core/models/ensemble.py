"""Fitting the candidates, and averaging them by how well each predicts unseen rows."""

from typing import NamedTuple

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.models.candidates import GAUSSIAN, family
from surrogate_core.models.gaussian_process import GaussianProcess
from surrogate_core.models.held_out import HeldOut, held_out
from surrogate_core.models.hybrid import Hybrid
from surrogate_core.models.search import REFINING_ROWS, SEARCH_ROWS, Found, Rows, refined

SHARPNESS = 2.0  # a candidate with half the squared error gets four times the weight
LEAST_WEIGHT = 0.01
FINALISTS = 3  # when there are more rows than the search sees
LAST_EVALUATIONS = 7
HYBRID = "SVR+GP hybrid, a width per input"


class Member(NamedTuple):
    name: str
    model: GaussianProcess | Hybrid
    held_out: HeldOut

    @property
    def boldness(self) -> float:
        """How many times larger its errors on unseen rows are than it claims."""
        errors, spreads = self.held_out[:2]
        return float(np.sqrt(np.mean(np.minimum((errors / (spreads + 1e-150)) ** 2, 400))))


class Ensemble:
    """For `X` (n, d) in the unit cube, and `v` (n,) in [0, 1]."""

    def __init__(self, X: Array, v: Array, natural_skew: float) -> None:
        tried = _members(X, v, natural_skew)
        scores = np.array([member.held_out.score() for member in tried])
        weights = np.exp(-SHARPNESS * (scores - scores.min()))
        weights[weights < LEAST_WEIGHT * weights.sum()] = 0
        weights /= weights.sum()
        self.table = sorted(
            (
                (each.name, float(w), each.held_out.rmse)
                for each, w in zip(tried, weights, strict=True)
            ),
            key=lambda row: (-row[1], row[2]),
        )
        self._members = [member for member, weight in zip(tried, weights, strict=True) if weight]
        self._weights = weights[weights > 0]
        self.errors = self._weights @ [member.held_out.errors for member in self._members]
        self.noise_std = float(self._weights @ [m.model.noise_std for m in self._members])

    def mean(self, X: Array) -> Array:
        return self._weights @ [member.model.mean(X) for member in self._members]

    def std(self, X: Array) -> Array:
        """Each member's own, calibrated on unseen rows, and the members' disagreement."""
        means = np.array([member.model.mean(X) for member in self._members])
        own = np.array([max(each.boldness, 1) * each.model.std(X) for each in self._members])
        return np.sqrt(self._weights @ (own**2 + (means - self._weights @ means) ** 2))


def _members(X: Array, v: Array, natural_skew: float) -> list[Member]:
    rows = Rows.sample(X, v, SEARCH_ROWS)
    candidates, is_small = family(rows, natural_skew), len(v) <= SEARCH_ROWS
    if not is_small:
        # A likelihood on 1,600 rows costs eight times one on 800, so each size starts the next.
        some, rows = Rows.sample(X, v, REFINING_ROWS // 2), Rows.sample(X, v, REFINING_ROWS)
        candidates = [refined(found, some) for found in _finalists(candidates, rows)]
        if len(rows.v) > len(some.v):
            candidates = [refined(found, rows, LAST_EVALUATIONS) for found in candidates]

    members = []
    for found in candidates:
        judged = held_out(found, rows, refitting=is_small)
        if judged is None and found is not candidates[0]:
            continue
        process = GaussianProcess(found.form, found.hyper, X, v)
        if judged is None or len(rows.v) < len(v):
            predicted, spreads = process.left_out()
            surprise = judged.surprise if judged else np.log(np.std(v - predicted) + 1e-150) + 0.5
            judged = HeldOut(v - predicted, spreads, surprise, judged.parameters if judged else 0)
        members.append(Member(found.form.describe(), process, judged))
        if is_small and found.form == GAUSSIAN:
            members += _hybrid(process, judged, X, v)
    return members


def _finalists(candidates: list[Found], rows: Rows) -> list[Found]:
    judged = ((held_out(found, rows, refitting=False), found) for found in candidates)
    ranked = sorted(judged, key=lambda pair: pair[0].score() if pair[0] else np.inf)
    return [found for _, found in ranked[:FINALISTS]]


def _hybrid(guide: GaussianProcess, guides: HeldOut, X: Array, v: Array) -> list[Member]:
    if (hybrid := Hybrid.best(guide, X, v)) is None:
        return []
    # It has the guide's hyperparameters, and so the guide's optimism.
    optimism = guides.errors - guide.left_out_errors()
    own = guides._replace(
        errors=hybrid.left_out_errors + optimism, parameters=guides.parameters + 1
    )
    surprise = guides.surprise + np.log(max(own.rmse, 1e-150) / max(guides.rmse, 1e-150))
    return [Member(HYBRID, hybrid, own._replace(surprise=surprise))]
