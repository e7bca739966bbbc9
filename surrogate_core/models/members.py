"""The fitted candidates that an ensemble averages, each with its errors on unseen rows."""

from typing import NamedTuple, Protocol

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.candidates import GAUSSIAN
from surrogate_core.models.gaussian_process import GaussianProcess
from surrogate_core.models.held_out import HeldOut, held_out
from surrogate_core.models.hybrid import Hybrid
from surrogate_core.models.polynomial import Polynomial
from surrogate_core.models.search import REFINING_ROWS, SEARCH_ROWS, Found, Rows, refined
from surrogate_core.models.warps import transform_outputs, undo_spread, undo_transform

LAST_EVALUATIONS = 7
FAR_BEHIND = 1.5  # in score, which leaves a twentieth of the best one's weight
HYBRID = "SVR+GP hybrid, a width per input"
FEWEST_ROWS_FOR_A_POLYNOMIAL = 5


class Model(Protocol):
    """A fitted model, for inputs in the unit cube and outputs in [0, 1]."""

    noise_std: float

    def mean(self, X: Array) -> Array: ...

    def std(self, X: Array) -> Array: ...

    def noise(self, X: Array) -> Array: ...


class Member(NamedTuple):
    name: str
    model: Model
    held_out: HeldOut
    is_logged: bool = False

    @property
    def calibration(self) -> float:
        """How many times larger its errors on unseen rows are than it claims, and at least 1."""
        errors, spreads = self.held_out[:2]
        ratios = np.minimum(np.abs(errors) / (spreads + 1e-150), 20)
        return max(float(np.sqrt(np.mean(ratios**2))), 1.0)


def processes(
    candidates: list[Found], X: Array, v: Array, rows: Rows, finalists: int
) -> list[Member]:
    """The candidates, found on `rows`, conditioned on all the data. Large data keeps the best."""
    is_small = len(v) <= SEARCH_ROWS
    if not is_small:
        # A likelihood on 1,600 rows costs eight times one on 800, so each size starts the next.
        some, rows = (Rows.sample(X, v, REFINING_ROWS // k, rows.log_skew) for k in (2, 1))
        candidates = [refined(found, some) for found in _ranked(candidates, rows)[:finalists]]
        if len(rows.v) > len(some.v):
            candidates = [refined(found, rows, LAST_EVALUATIONS) for found in candidates]

    members = []
    for found, judged in zip(candidates, _judged(candidates, rows, is_small), strict=True):
        if judged is None and found is not candidates[0]:
            continue
        process = GaussianProcess(found.form, found.hyper, X, v)
        if judged is None or len(rows.v) < len(v):
            predicted, spreads = process.left_out()
            surprise = judged.surprise if judged else np.log(np.std(v - predicted) + 1e-150) + 0.5
            judged = HeldOut(v - predicted, spreads, surprise, judged.optimism if judged else 0.0)
        members.append(Member(found.form.describe(), process, judged, found.form.logged))
    return members


def _judged(candidates: list[Found], rows: Rows, refitting: bool) -> list[HeldOut | None]:
    """Refitting is costly and adds error, so a candidate already far behind is spared it."""
    judged, lowest = [held_out(found, rows, refitting=False) for found in candidates], np.inf
    scores = list(map(_score, judged))
    for index in np.argsort(scores) if refitting else ():
        if scores[index] < lowest + FAR_BEHIND or rows.grid.inputs:
            judged[index] = held_out(candidates[index], rows)
            lowest = min(lowest, _score(judged[index]))
    return judged


def _score(judged: HeldOut | None) -> float:
    return judged.score() if judged else np.inf


def _ranked(candidates: list[Found], rows: Rows) -> list[Found]:
    scores = list(map(_score, _judged(candidates, rows, refitting=False)))
    return [candidates[index] for index in np.argsort(scores, kind="stable")]


def hybrids(first: Member, X: Array, v: Array) -> list[Member]:
    """The SVR+GP hybrid that `first` guides, if that is the plain process of small data."""
    guide, guides = first.model, first.held_out
    if len(v) > SEARCH_ROWS or not isinstance(guide, GaussianProcess) or guide.form != GAUSSIAN:
        return []
    if (hybrid := Hybrid.best(guide, X, v)) is None:
        return []
    # It has the guide's hyperparameters, and so the guide's optimism.
    errors = hybrid.left_out_errors + guides.errors - guide.left_out_errors()
    own = guides._replace(errors=errors, optimism=guides.optimism + 2 / len(v))
    surprise = guides.surprise + np.log(max(own.rmse, 1e-150) / max(guides.rmse, 1e-150))
    return [Member(HYBRID, hybrid, own._replace(surprise=surprise))]


class TransformedPolynomial:
    """A sparse polynomial of the outputs, after the transform with the given skew."""

    def __init__(self, X: Array, v: Array, rows: Rows, skew: float) -> None:
        self._skew = skew
        outputs, log_slopes, _ = transform_outputs(np.array([skew, 0.0, 0.0]), np.array(v))
        self.polynomial = fit = Polynomial.fit(X, outputs, rows.grid, SEARCH_ROWS)
        self.noise_std = fit.noise_std * float(np.sqrt(np.mean(np.exp(-2 * log_slopes))))
        errors = fit.optimism * fit.left_out_errors
        variances = (fit.optimism * fit.noise_std) ** 2 / (1 - fit.leverages)
        self.held_out = HeldOut(
            v - undo_transform(self._skew, outputs - errors),
            undo_spread(self._skew, outputs - errors, variances),
            float(np.mean((np.log(variances) + errors**2 / variances) / 2 - log_slopes)),
            0.0,
        )

    def mean(self, X: Array) -> Array:
        return undo_transform(self._skew, self.polynomial.mean(X))

    def std(self, X: Array) -> Array:
        fit = self.polynomial
        return undo_spread(self._skew, fit.mean(X), (fit.optimism * fit.std(X)) ** 2)

    def noise(self, X: Array) -> Array:
        fit = self.polynomial
        return undo_spread(self._skew, fit.mean(X), np.full(len(X), fit.noise_std**2))


def polynomials(X: Array, v: Array, rows: Rows) -> list[Member]:
    """One of the outputs and, where they have a logarithm, one of that."""
    members = []
    for skew in sorted({0.0, rows.log_skew}) if len(v) >= FEWEST_ROWS_FOR_A_POLYNOMIAL else ():
        model = TransformedPolynomial(X, v, rows, skew)
        name = f"Sparse polynomial of degree {model.polynomial.degree}{', log output' * (skew > 0)}"
        members.append(Member(name, model, model.held_out, skew > 0))
    return members
