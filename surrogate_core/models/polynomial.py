"""Sparse polynomial chaos: a few Legendre terms, picked one at a time by least squares."""

from functools import cache
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import binom

from surrogate_core.core.arrays import Array
from surrogate_core.models.levels import Grid

MOST_DEGREE, MOST_CANDIDATES, MOST_TERMS = 8, 2000, 120
TERMS_PER_ROW = 0.8  # the other rows must confirm the fit
EXACT = 1e-13  # errors below this are rounding, for outputs in [0, 1]

Factors = NDArray[np.intp]  # (terms, degree): each term's rows in the table of `_legendre_table`


@cache
def _terms(inputs: int, degree: int) -> Factors:
    """All the terms up to a total degree, the lowest degrees first."""
    rows = []
    for total in range(degree + 1):
        for chosen in combinations_with_replacement(range(inputs), total):
            factors = [k * (MOST_DEGREE + 1) + chosen.count(k) for k in sorted(set(chosen))]
            rows.append(factors + [0] * (degree - len(factors)))
    return np.array(rows)


def _legendre_table(X: Array) -> Array:
    """One row for each input and degree. Row 0 is all ones."""
    values = np.asarray(legvander(2 * X.T - 1, MOST_DEGREE), np.float64)
    return values.transpose(0, 2, 1).reshape(-1, len(X))


def _basis(table: Array, terms: Factors) -> Array:
    values = table[terms[:, 0]]
    for factor in terms.T[1 : len(table) // (MOST_DEGREE + 1)]:
        values *= table[factor]
    return values


@njit(
    "Tuple((i8[::1], f8))(f8[:, ::1], f8[::1], f8[::1], i8)",
    cache=True,
    fastmath={"reassoc", "contract"},
    error_model="numpy",
)
def _select(basis: Array, v: Array, prices: Array, most: int) -> tuple[NDArray[np.int64], float]:
    """Forward selection among the rows of `basis`, which it overwrites, starting with the first.

    The best of p useless terms lowers the log squared error by about 2 log p / (spare rows), so a
    term pays its price, 2 log p, over the spare rows. Returns the terms at the lowest priced log
    generalised cross-validation error, and that error.
    """
    count, n = basis.shape
    residual, chosen = v.copy(), np.zeros(most, np.int64)
    least_norms = 1e-10 * (basis * basis).sum(axis=1) + 1e-20
    best, kept, paid, pick = np.inf, 1, 0.0, 0
    for step in range(most):
        chosen[step], unit = pick, basis[pick] / np.sqrt((basis[pick] ** 2).sum())
        residual -= (unit * residual).sum() * unit
        paid += prices[pick] / (n - step)
        squares, highest, pick = (residual**2).sum(), -np.inf, -1
        left_out = (squares / n + EXACT**2) / (1 - (step + 1) / n) ** 2
        if np.log(left_out) + paid < best:
            best, kept = np.log(left_out) + paid, step + 1
        if squares < n * EXACT**2:
            break
        for term in range(count):
            row, overlap, norm, pull = basis[term], 0.0, 0.0, 0.0
            for i in range(n):
                overlap += row[i] * unit[i]
            for i in range(n):
                row[i] -= overlap * unit[i]
                norm += row[i] * row[i]
                pull += row[i] * residual[i]
            if norm > least_norms[term]:
                # The price also settles ties between aliased terms, for the lower degree.
                gain = pull**2 / (norm * squares) - prices[term] / (n - step)
                if gain > highest:
                    highest, pick = gain, term
        if pick < 0:
            break
    return chosen[:kept], best


class Polynomial(NamedTuple):
    """A least-squares fit of the selected terms, for inputs in the unit cube."""

    terms: Factors
    coefficients: Array
    factor: Array  # R, of the terms' QR factorisation
    noise_std: float
    left_out_errors: Array  # at these terms
    leverages: Array
    optimism: float  # the factor by which picking the terms is likely to have shrunk the errors

    @classmethod
    def fit(cls, X: Array, v: Array, grid: Grid, most_rows: int) -> Self:
        """The terms are picked on at most `most_rows` rows, and fitted to all."""
        seen = np.random.default_rng(0).permutation(len(v))[:most_rows]
        table = _legendre_table(X)
        usable = table[:, seen].reshape(X.shape[1], MOST_DEGREE + 1, len(seen))
        for (
            column,
            _,
            shared,
        ) in grid.inputs:  # on the levels, a higher degree repeats the lower ones
            usable[column, max(len(shared), 2) :] = 0
        terms, optimism = _best_terms(usable.reshape(-1, len(seen)), v[seen], X.shape[1], grid)
        q, r = np.linalg.qr(_basis(table, terms).T)
        residuals, leverages = v - q @ (q.T @ v), (q**2).sum(axis=1).clip(max=1 - 1e-9)
        noise = max(float(np.linalg.norm(residuals) / max(len(v) - len(terms), 1) ** 0.5), EXACT)
        if grid.is_coarse:  # its centre may alone decide the curvature, and so cannot be left out
            leverages[:] = leverages.mean()
        errors, optimism = residuals / (1 - leverages), optimism ** (len(seen) / len(v))
        return cls(terms, solve_triangular(r, q.T @ v), r, noise, errors, leverages, optimism)

    @property
    def degree(self) -> int:
        return int((self.terms % (MOST_DEGREE + 1)).sum(axis=1).max())

    def mean(self, X: Array) -> Array:
        return self.coefficients @ _basis(_legendre_table(X), self.terms)

    def std(self, X: Array) -> Array:
        """The standard deviation from the coefficients' uncertainty."""
        whitened = solve_triangular(self.factor, _basis(_legendre_table(X), self.terms), trans="T")
        return self.noise_std * np.linalg.norm(whitened, axis=0)


def _is_aliased(basis: Array) -> bool:
    """Whether the rows cannot tell all these terms apart, so that picking one would be a guess."""
    basis = basis[basis.any(axis=1)]
    return len(basis) > basis.shape[1] or bool(np.linalg.matrix_rank(basis) < len(basis))


def _best_terms(table: Array, v: Array, inputs: int, grid: Grid) -> tuple[Factors, float]:
    """The terms of the best total degree, and their optimism."""
    most = max(min(int(TERMS_PER_ROW * len(v)), MOST_TERMS), 1)
    degrees = [p for p in range(2, MOST_DEGREE + 1) if comb(inputs + p, p) <= MOST_CANDIDATES]
    terms = _terms(inputs, max(degrees, default=1))
    basis, of_term = _basis(table, terms), (terms % (MOST_DEGREE + 1)).sum(axis=1)
    prices = 2 * np.log(np.searchsorted(of_term, of_term, side="right"))
    if grid.sweeps:  # a term for each sweep would fit them all exactly, and no row could object
        columns, settings = grid.sweeps
        column_of, degree_of = np.divmod(terms, MOST_DEGREE + 1)
        in_sweeps = (degree_of * np.isin(column_of, columns)).sum(axis=1)
        basis[(in_sweeps > 1) & (binom(len(columns) + in_sweeps, in_sweeps) >= len(settings))] = 0
    if grid.is_coarse:
        prices[(of_term <= 2) & ((terms > 0).sum(axis=1) == 1)] = 0  # what the design was made for
        degrees = [p for p in degrees if not _is_aliased(basis[: comb(inputs + p, p)])]
    lowest, best, failures = np.inf, np.zeros(1, np.int64), 0
    for degree in degrees or [1]:
        count = comb(inputs + degree, degree)
        chosen, error = _select(basis[:count].copy(), np.array(v), prices, most)
        failures = 0 if error < lowest - 1e-6 else failures + 1
        if not failures:
            lowest, best = error, chosen
        if failures == 2 or lowest < np.log(1e-20):  # an even function gains only every other time
            break
    paid = prices[best] / (len(v) - np.arange(len(best)))
    return terms[best], float(np.exp(paid.sum() / 2))


def quadratic_residuals(X: Array, v: Array) -> Array:
    """The sizes of a least-squares quadratic's residuals, or inf if it has no spare row.

    They are enlarged for the terms fitted, so that their mean square estimates the noise variance.
    """
    if comb(X.shape[1] + 2, 2) <= MOST_CANDIDATES:
        basis = _basis(_legendre_table(X), _terms(X.shape[1], 2)).T
        coefficients, _, rank, _ = np.linalg.lstsq(basis, v, rcond=1e-10)
        if rank < len(v):
            return np.abs(v - basis @ coefficients) * np.sqrt(len(v) / (len(v) - rank))
    return np.full(len(v), np.inf)
