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
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from surrogate_core.core.arrays import Array
from surrogate_core.models.portable.gaps import BetweenGroups, BetweenLevels
from surrogate_core.models.portable.transforms import logarithmic
from surrogate_core.models.scaling import estimate_log_span

MOST_LEVELS, MOST_GROUPS = 9, 50
LEVELS_PER_ROW = 0.6  # at most; a central composite design in two inputs has 5 levels in 9 rows
SAME_LEVEL = 0.01  # measured values scatter, by up to this share of the gap to the next level
PROBED_ROWS, PROBES = 30, 12
PARABOLIC = 0.15  # the most θ·range² on two or three levels, where a GP is then nearly a parabola
SMOOTH = 0.15  # on more, the most θ·gap² for each inner level
# The share of a level's own contribution that is taken to remain between the levels. On three
# levels of [0, 1] it is 0.06 for sin(πx), and 0.18 for exp(3x).
UNRESOLVED = 0.1
BETWEEN_GROUPS = 0.7  # the same for groups; it brought 95% intervals to about 95% on the suites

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

    def roughness(self, predict: Predictor, rows: Array) -> float:
        """Return the RMS roughness at the midpoints, on the scales where it is least."""
        z, middles = self.values, (self.values[1:] + self.values[:-1]) / 2
        known, found = (_along(predict, rows, [self.column], each) for each in (z, middles))
        places = [(each - z[0]) / np.ptp(z) for each in (z, middles)]
        log_spans, errors = {0.0, estimate_log_span(places[0])}, []
        for log_span, is_log in product(log_spans, {False, (known > 0).all()}):
            knots, between = (logarithmic(each, log_span) for each in places)
            smooth = CubicSpline(knots, np.log(known) if is_log else known)(between)
            errors.append(_rms(found - (np.exp(smooth.clip(max=700)) if is_log else smooth)))
        return min(errors)

    def unresolved(self, predict: Predictor, rows: Array) -> float:
        """Return a guess of the RMS unresolved detail at the midpoints."""
        z = self.shared if len(self.shared) > 2 else self.values
        known = _along(predict, rows, [self.column], z)
        if len(z) == 2:
            return UNRESOLVED * _rms(known[1] - known[0]) / 2
        places = (z - z[0]) / np.ptp(z)
        knots = logarithmic(places, estimate_log_span(places))
        added = [
            known[i] - CubicSpline(np.delete(knots, i), np.delete(known, i, axis=0))(knots[i])
            for i in range(1, len(z) - 1)
        ]
        return UNRESOLVED * _rms(np.array(added))


class Groups(NamedTuple):
    """Groups of rows that share the values of several inputs, such as the rows of one airfoil.

    However many angles each airfoil is run at, the shapes are only so many points, and leaving out
    a row tests nothing between them. The inputs are in the unit cube.
    """

    columns: list[int]
    points: Array  # (groups, columns), each group's values of those columns

    @classmethod
    def find(cls, X: Array, columns: list[int]) -> Self | None:
        """Return the groups of the column that decides most of `columns`, if any decides two."""
        X, decided = X[:, columns], np.zeros(len(columns), bool)
        for x in X.T:
            _, first, group_of = np.unique(x, return_index=True, return_inverse=True)
            if len(first) <= min(MOST_GROUPS, LEVELS_PER_ROW * len(X)):
                decided = max(decided, (X[first[group_of]] == X).all(axis=0), key=np.count_nonzero)
        if np.count_nonzero(decided) < 2:
            return None
        return cls(np.compress(decided, columns).tolist(), np.unique(X[:, decided], axis=0))

    def gap(self, predict: Predictor, rows: Array) -> BetweenGroups:
        """Return a guess of the error between the groups.

        It joins the model's distance from a plane through the groups with the error of a plane
        through the other groups, and shrinks as the groups outnumber the plane's coefficients.
        """
        points = self.points
        probes = np.random.default_rng(0).random((PROBES, len(self.columns)))
        known, found = (_along(predict, rows, self.columns, each) for each in (points, probes))
        left_out = [
            known[~others] - _plane(points[others], known[others], points[~others])
            for others in ~np.eye(len(points), dtype=bool)
        ]
        error = np.hypot(_rms(found - _plane(points, known, probes)), _rms(np.array(left_out)))
        share = BETWEEN_GROUPS * min((len(self.columns) + 1) / len(points), 1)
        half_gap = np.median(KDTree(points).query(points, k=[2])[0]) / 2
        return BetweenGroups(self.columns, points, float(half_gap), share * error)


class Grid(NamedTuple):
    """The inputs of a design that take only a few levels. A space-filling design has none."""

    inputs: Sequence[Levels] = ()
    is_complete: bool = False  # whether every input that varies is among them
    rows: Array = np.empty((0, 0))  # some of the design's, through which models are probed
    groups: Groups | None = None

    @classmethod
    def of(cls, X: Array, is_discrete: Any = None) -> Self:
        """Return the levels and the groups that the rows of X show.

        The columns that `is_discrete` marks have no values between their levels, and are left out.
        """
        if np.any(is_discrete):
            whole = cls.of(X)
            real = [each for each in whole.inputs if not is_discrete[each.column]]
            varying = np.count_nonzero(np.ptp(X, axis=0)[~is_discrete])
            return whole._replace(inputs=real, is_complete=0 < len(real) == int(varying))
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
        is_complete = 0 < len(inputs) == int(np.count_nonzero(gaps.max(axis=0)))
        return cls(inputs, is_complete, rows, Groups.find(X, columns.tolist()))

    @property
    def is_coarse(self) -> bool:
        """Whether the grid is complete, and no input has the levels for more than a parabola."""
        return self.is_complete and all(len(each.shared) <= 3 for each in self.inputs)

    def roughness(self, predict: Predictor) -> float:
        """Return the RMS roughness over the whole box, in the predictions' units."""
        return _over_the_box([each.roughness(predict, self.rows) for each in self.inputs])

    def allowance(self, predict: Predictor) -> float:
        """Return the RMS of roughness and unresolved detail together, over the whole box."""
        return _over_the_box(self._amplitudes(predict))

    def gaps(self, predict: Predictor) -> list[BetweenGroups | BetweenLevels]:
        """Return the allowances between the groups, and between each input's levels."""
        amplitudes = zip(self.inputs, self._amplitudes(predict), strict=True)
        levels = (BetweenLevels(each.column, each.values, size) for each, size in amplitudes)
        return [*([self.groups.gap(predict, self.rows)] if self.groups else []), *levels]

    def _amplitudes(self, predict: Predictor) -> list[float]:
        return [
            np.hypot(each.roughness(predict, self.rows), each.unresolved(predict, self.rows))
            for each in self.inputs
        ]


def _along(predict: Predictor, rows: Array, columns: Sequence[int], values: Array) -> Array:
    """Return predictions (values, rows), with the columns moved to each of the values in turn."""
    points = np.tile(rows, (len(values), 1))
    points[:, columns] = np.repeat(values.reshape(len(values), -1), len(rows), axis=0)
    return predict(points).reshape(len(values), -1)


def _plane(X: Array, values: Array, points: Array) -> Array:
    """Return a least-squares plane at the points, level in directions that X hardly spans."""
    centre, mean = X.mean(axis=0), values.mean(axis=0)
    return mean + (points - centre) @ np.linalg.lstsq(X - centre, values - mean, rcond=0.1)[0]


def _levels(column: int, x: Array) -> Levels | None:
    """Return the levels of the values x, or None if they take too many."""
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
    """Return the RMS of a sum of sines with these amplitudes, each between one input's levels."""
    return float(np.hypot.reduce([0.0, *amplitudes]) / np.sqrt(2))
