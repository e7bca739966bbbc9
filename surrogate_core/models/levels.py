"""Inputs that take only a few levels, as in factorial designs, and the error between those levels.

Leaving out one row of a grid tests nothing between its levels, since other rows share each of
that row's values. So a model is also probed midway between them, for two things:

- its *roughness*: how far it strays from a spline through its own values at the levels, for which
  the data give no reason;
- its *unresolved detail*: what a finer grid might show, guessed from how much each level adds to
  the spline through the others.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import CubicSpline

from surrogate_core.core.arrays import Array
from surrogate_core.models.log_inputs import evening_bend, logarithmic

MOST_LEVELS = 9
LEVELS_PER_ROW = 0.6  # at most; a central composite design in two inputs has 5 levels in 9 rows
SAME_LEVEL = 0.01  # measured settings scatter, by up to this share of the gap to the next level
PROBED_ROWS = 30
PARABOLIC = 0.15  # the most θ·range² on two or three levels, where a GP is then nearly a parabola
SMOOTH = 0.15  # on more, the most θ·gap² for each inner level
# The share of a level's own contribution that is taken to remain between the levels. On three
# levels of [0, 1] it is 0.06 for sin(πx), and 0.18 for exp(3x).
UNRESOLVED = 0.1

Predictor = Callable[[Array], Array]


class Levels(NamedTuple):
    """The levels of one input."""

    column: int
    values: Array
    shared: Array  # those of `values` that several rows take; a star point shows no trend

    @property
    def most_theta(self) -> float:
        """The largest θ of a correlation exp(−θΔ²) that these levels can support."""
        if len(self.shared) <= 3:
            return PARABOLIC / float(np.ptp(self.values)) ** 2
        return SMOOTH * (len(self.shared) - 2) / float(np.diff(self.values).max()) ** 2

    def midway(self, x: Array) -> Array:
        """0 at a level, rising to 1 midway between two, and to 1 again half a gap beyond them."""
        z = self.values
        knots = np.concatenate([[2 * z[0] - z[1]], z, [2 * z[-1] - z[-2]]])
        place = np.interp(x, knots, np.arange(len(knots))).clip(0.5, len(knots) - 1.5)
        return np.abs(np.sin(np.pi * place))

    def roughness(self, predict: Predictor, rows: Array) -> float:
        """The RMS at the midpoints, on whichever of the linear and log scales gives the least."""
        middles = (self.values[1:] + self.values[:-1]) / 2
        known, found = (self._along(predict, rows, each) for each in (self.values, middles))
        low, span = self.values[0], np.ptp(self.values)
        places = [(each - low) / span for each in (self.values, middles)]
        has_logarithm, errors = (known > 0).all(), []
        for bend, is_log in product({0.0, evening_bend(places[0])}, {False, has_logarithm}):
            knots, between = (logarithmic(each, bend) for each in places)
            smooth = CubicSpline(knots, np.log(known) if is_log else known)(between)
            errors.append(_rms(found - (np.exp(smooth.clip(max=700)) if is_log else smooth)))
        return min(errors)

    def unresolved(self, predict: Predictor, rows: Array) -> float:
        """The guessed RMS at the midpoints."""
        z = self.shared if len(self.shared) > 2 else self.values
        known = self._along(predict, rows, z)
        if len(z) == 2:
            return UNRESOLVED * _rms(known[1] - known[0]) / 2
        places = (z - z[0]) / np.ptp(z)
        knots = logarithmic(places, evening_bend(places))
        added = [
            known[i] - CubicSpline(np.delete(knots, i), np.delete(known, i, axis=0))(knots[i])
            for i in range(1, len(z) - 1)
        ]
        return UNRESOLVED * _rms(np.array(added))

    def _along(self, predict: Predictor, rows: Array, values: Array) -> Array:
        """The predictions (values, rows), with this input moved to each value in turn."""
        points = np.tile(rows, (len(values), 1))
        points[:, self.column] = np.repeat(values, len(rows))
        return predict(points).reshape(len(values), -1)


class Grid(NamedTuple):
    """The inputs of a design that take only a few levels. A space-filling design has none."""

    inputs: Sequence[Levels] = ()
    is_complete: bool = False  # whether every input that varies is among them
    rows: Array = np.empty((0, 0))  # some of the design's, through which models are probed

    @classmethod
    def of(cls, X: Array) -> Self:
        gaps = np.diff(np.sort(X, axis=0), axis=0)
        if not len(gaps):
            return cls()
        # Most designs end here: a few levels leave most gaps far narrower than the widest.
        narrow = (gaps < SAME_LEVEL * gaps.max(axis=0)).sum(axis=0)
        columns = np.flatnonzero(narrow >= (1 - LEVELS_PER_ROW) * len(gaps))
        if not len(columns):
            return cls()
        X = np.unique(X, axis=0)
        inputs = [levels for k in columns.tolist() if (levels := _levels(k, X[:, k]))]
        rows = X[np.random.default_rng(0).permutation(len(X))[:PROBED_ROWS]]
        return cls(inputs, 0 < len(inputs) == np.count_nonzero(gaps.max(axis=0)), rows)

    @property
    def is_coarse(self) -> bool:
        """Whether it is complete, and no input has the levels to show more than a parabola."""
        return self.is_complete and all(len(each.shared) <= 3 for each in self.inputs)

    def roughness(self, predict: Predictor) -> float:
        """The RMS over the whole box, in the predictions' units."""
        return _over_the_box([each.roughness(predict, self.rows) for each in self.inputs])

    def allowance(self, predict: Predictor) -> float:
        """The RMS of roughness and unresolved detail together, over the whole box."""
        return _over_the_box(self._amplitudes(predict))

    def deviation(self, predict: Predictor, X: Array) -> Array:
        """The same allowance at each row of X, which is 0 on the levels."""
        total = np.zeros(len(X))
        for each, amplitude in zip(self.inputs, self._amplitudes(predict), strict=True):
            total = np.hypot(total, amplitude * each.midway(X[:, each.column]))
        return total

    def _amplitudes(self, predict: Predictor) -> list[float]:
        return [
            np.hypot(each.roughness(predict, self.rows), each.unresolved(predict, self.rows))
            for each in self.inputs
        ]


def _levels(column: int, x: Array) -> Levels | None:
    x = np.sort(x)
    gaps = np.diff(x)
    # Levels a decade apart differ in their gaps too, so exact ones are taken as they are.
    for tolerance in (1e-9, SAME_LEVEL):
        starts = np.flatnonzero(np.append(True, gaps > tolerance * gaps.max()))
        if len(starts) <= min(MOST_LEVELS, LEVELS_PER_ROW * len(x)):
            counts = np.diff(starts, append=len(x))
            values, widths = x[starts + counts // 2], x[starts + counts - 1] - x[starts]
            if widths.max() <= 5 * tolerance * np.diff(values).min():
                return Levels(column, values, values[counts > 1])
    return None


def _rms(values: Array) -> float:
    largest = np.abs(values).max()
    return float(largest and largest * np.sqrt(np.mean((values / largest) ** 2)))


def _over_the_box(amplitudes: list[float]) -> float:
    """Each term goes as a sine between the levels, and so has half its peak's square."""
    return float(np.hypot.reduce([0.0, *amplitudes]) / np.sqrt(2))
