"""Sparse polynomial chaos: a few Legendre terms, picked one at a time by least squares.

Ensembles hold such polynomials beside their processes, with the same transform of the outputs.
"""

from functools import cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import binom

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.members import LeaveOneOut, Member
from surrogate_core.models.gp.search import SEARCH_ROWS, SearchData
from surrogate_core.models.gp.warps import transform_outputs, undo_std, undo_transform
from surrogate_core.models.levels import Grid
from surrogate_core.models.linear_algebra import reordering

DEGREES = 9  # from 0 to 8
FEWEST_ROWS, MOST_CANDIDATES, MOST_TERMS = 5, 2000, 120
TERMS_PER_ROW = 0.8  # the other rows must confirm the fit
EXACT = 1e-13  # errors below this are rounding, for outputs in [0, 1]

Factors = NDArray[np.intp]  # (terms, degree): each term's rows in the table of `_legendre_table`


@cache
def _terms(inputs: int, degree: int) -> Factors:
    """Return all the terms up to a total degree, with the lowest degrees first."""
    rows = []
    for total in range(degree + 1):
        for chosen in combinations_with_replacement(range(inputs), total):
            factors = [k * DEGREES + chosen.count(k) for k in sorted(set(chosen))]
            rows.append(factors + [0] * (degree - len(factors)))
    return np.array(rows)


def _legendre_table(X: Array) -> Array:
    """Return the Legendre polynomials at X, in a row for each input and degree. Row 0 is 1."""
    values = np.asarray(legvander(2 * X.T - 1, DEGREES - 1), np.float64)
    return values.transpose(0, 2, 1).reshape(-1, len(X))


def _basis(table: Array, terms: Factors) -> Array:
    """Return the values of the terms, in a row for each."""
    values = table[terms[:, 0]]
    for factor in terms.T[1 : len(table) // DEGREES]:
        values *= table[factor]
    return values


@reordering("Tuple((i8[::1], f8))(f8[:, ::1], f8[::1], f8[::1], i8)")
def _select(basis: Array, v: Array, penalties: Array, most: int) -> tuple[Factors, float]:
    """Select rows of `basis` greedily, starting with the first, and overwrite `basis`.

    The best of p useless terms lowers the log squared error by about 2 log p / (spare rows), so a
    term's penalty is 2 log p over the spare rows. Returns the terms at the lowest penalised log
    generalised cross-validation error, and that error.
    """
    count, n = basis.shape
    residual, chosen = v.copy(), np.zeros(most, np.int64)
    least_norms = 1e-10 * (basis * basis).sum(axis=1) + 1e-20
    best, kept, penalty, pick = np.inf, 1, 0.0, 0
    for step in range(most):
        chosen[step], unit = pick, basis[pick] / np.sqrt((basis[pick] ** 2).sum())
        residual -= (unit * residual).sum() * unit
        penalty += penalties[pick] / (n - step)
        squares, highest, pick = (residual**2).sum(), -np.inf, -1
        gcv = (squares / n + EXACT**2) / (1 - (step + 1) / n) ** 2
        if np.log(gcv) + penalty < best:
            best, kept = np.log(gcv) + penalty, step + 1
        if squares < n * EXACT**2:
            break
        for term in range(count):
            row, overlap, norm, projection = basis[term], 0.0, 0.0, 0.0
            for i in range(n):
                overlap += row[i] * unit[i]
            for i in range(n):
                row[i] -= overlap * unit[i]
                norm += row[i] * row[i]
                projection += row[i] * residual[i]
            if norm > least_norms[term]:
                # The penalty also settles ties between aliased terms, for the lower degree.
                gain = projection**2 / (norm * squares) - penalties[term] / (n - step)
                if gain > highest:
                    highest, pick = gain, term
        if pick < 0:
            break
    return chosen[:kept], best


class Polynomial:
    """A least-squares fit of selected terms, to the outputs after a transform with this `skew`."""

    def __init__(self, X: Array, v: Array, grid: Grid, skew: float) -> None:
        outputs, log_slopes, _ = transform_outputs(np.array([skew, 0.0, 0.0]), np.array(v))
        # The terms are picked on a sample of the rows, and fitted to all.
        table, seen = _legendre_table(X), np.random.default_rng(0).permutation(len(v))[:SEARCH_ROWS]
        self._terms, inflation = _best_terms(table[:, seen], outputs[seen], grid)
        self._skew, self._inflation = skew, inflation ** (len(seen) / len(v))
        self.degree = int((self._terms % DEGREES).sum(axis=1).max())

        q, self._factor = np.linalg.qr(_basis(table, self._terms).T)
        self._coefficients = solve_triangular(self._factor, q.T @ outputs)
        residuals, spare = outputs - q @ (q.T @ outputs), max(len(v) - len(self._terms), 1)
        self._residual_std = max(float(np.linalg.norm(residuals) / spare**0.5), EXACT)
        self.noise_std = self._residual_std * float(np.sqrt(np.mean(np.exp(-2 * log_slopes))))

        leverages = (q**2).sum(axis=1).clip(max=1 - 1e-9)
        if grid.is_coarse:  # its centre may alone decide the curvature, and so cannot be left out
            leverages[:] = leverages.mean()
        errors = self._inflation * (residuals / (1 - leverages))
        variances = (self._inflation * self._residual_std) ** 2 / (1 - leverages)
        nlpd = float(np.mean((np.log(variances) + errors**2 / variances) / 2 - log_slopes))
        stds = undo_std(skew, outputs - errors, variances)
        self.loo = LeaveOneOut(v - undo_transform(skew, outputs - errors), stds, nlpd, 0.0)

    def mean(self, X: Array) -> Array:
        return undo_transform(self._skew, self._coefficients @ self._terms_at(X))

    def std(self, X: Array) -> Array:
        """Return the standard deviation that the coefficients' uncertainty causes."""
        whitened = solve_triangular(self._factor, terms := self._terms_at(X), trans="T")
        std = self._inflation * (self._residual_std * np.linalg.norm(whitened, axis=0))
        return undo_std(self._skew, self._coefficients @ terms, std**2)

    def noise(self, X: Array) -> Array:
        variances = np.full(len(X), self._residual_std**2)
        return undo_std(self._skew, self._coefficients @ self._terms_at(X), variances)

    def _terms_at(self, X: Array) -> Array:
        return _basis(_legendre_table(X), self._terms)


def polynomial_members(X: Array, v: Array, data: SearchData) -> list[Member]:
    """Return a polynomial of the outputs and, where they have a logarithm, one of that."""
    members = []
    for skew in sorted({0.0, data.log_skew}) if len(v) >= FEWEST_ROWS else ():
        model = Polynomial(X, v, data.grid, skew)
        name = f"Sparse polynomial of degree {model.degree}{', log output' * (skew > 0)}"
        members.append(Member(name, model, model.loo, skew > 0))
    return members


def _is_aliased(basis: Array) -> bool:
    """Return whether the rows confound some of these terms, so that picking one is a guess."""
    basis = basis[basis.any(axis=1)]
    return len(basis) > basis.shape[1] or bool(np.linalg.matrix_rank(basis) < len(basis))


def _best_terms(table: Array, v: Array, grid: Grid) -> tuple[Factors, float]:
    """Return the terms selected at the best total degree, and the inflation of their errors.

    The inflation is the factor by which picking among so many terms is likely to have shrunk the
    errors by chance. The Legendre `table` is overwritten.
    """
    for column, _, shared in grid.inputs:  # on the levels, a higher degree repeats the lower ones
        table[column * DEGREES + max(len(shared), 2) : (column + 1) * DEGREES] = 0
    inputs, most = len(table) // DEGREES, max(min(int(TERMS_PER_ROW * len(v)), MOST_TERMS), 1)
    degrees = [p for p in range(2, DEGREES) if comb(inputs + p, p) <= MOST_CANDIDATES]
    terms = _terms(inputs, max(degrees, default=1))
    basis, of_term = _basis(table, terms), (terms % DEGREES).sum(axis=1)
    penalties = 2 * np.log(np.searchsorted(of_term, of_term, side="right"))
    if grid.groups:  # a term for each group would fit them all exactly, and no row would test that
        columns, points = grid.groups
        of_groups = (terms % DEGREES * np.isin(terms // DEGREES, columns)).sum(axis=1)
        basis[(of_groups > 1) & (binom(len(columns) + of_groups, of_groups) >= len(points))] = 0
    if grid.is_coarse:
        penalties[(of_term <= 2) & ((terms > 0).sum(axis=1) == 1)] = (
            0  # what the design was made for
        )
        degrees = [p for p in degrees if not _is_aliased(basis[: comb(inputs + p, p)])]
    lowest, best, failures = np.inf, np.zeros(1, np.int64), 0
    for degree in degrees or [1]:
        count = comb(inputs + degree, degree)
        chosen, error = _select(basis[:count].copy(), np.array(v), penalties, most)
        failures = 0 if error < lowest - 1e-6 else failures + 1
        if not failures:
            lowest, best = error, chosen
        if failures == 2 or lowest < np.log(1e-20):  # an even function gains only every other time
            break
    penalty = penalties[best] / (len(v) - np.arange(len(best)))
    return terms[best], float(np.exp(penalty.sum() / 2))


def quadratic_residuals(X: Array, v: Array) -> Array:
    """Return the sizes of a least-squares quadratic's residuals, or inf if it has no spare row.

    They are enlarged for the terms fitted, so that their mean square estimates the noise variance.
    """
    if comb(X.shape[1] + 2, 2) <= MOST_CANDIDATES:
        basis = _basis(_legendre_table(X), _terms(X.shape[1], 2)).T
        coefficients, _, rank, _ = np.linalg.lstsq(basis, v, rcond=1e-10)
        if rank < len(v):
            return np.abs(v - basis @ coefficients) * np.sqrt(len(v) / (len(v) - rank))
    return np.full(len(v), np.inf)
