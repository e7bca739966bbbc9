"""Sparse polynomial chaos: a few Legendre terms, picked one at a time by least squares.

Ensembles hold such polynomials beside their processes, with the same transform of the outputs.
"""

from functools import cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import binom

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.members import LeaveOneOut, Member
from surrogate_core.models.gp.search import SEARCH_ROWS, SearchData
from surrogate_core.models.gp.warps import transform_outputs, undo_std, undo_transform
from surrogate_core.models.levels import Grid
from surrogate_core.models.linear_algebra import reordering
from surrogate_core.models.portable.polynomials import (
    DEGREES,
    Polynomial,
    legendre_table,
    term_values,
)

FEWEST_ROWS, MOST_CANDIDATES, MOST_TERMS = 5, 2000, 120
TERMS_PER_ROW = 0.8  # the other rows must confirm the fit
EXACT = 1e-13  # errors below this are rounding, for outputs in [0, 1]

Factors = NDArray[np.intp]  # (terms, degree): each term's rows in the table of `legendre_table`


@cache
def _terms(inputs: int, degree: int) -> Factors:
    """Return all the terms up to a total degree, with the lowest degrees first."""
    rows = []
    for total in range(degree + 1):
        for chosen in combinations_with_replacement(range(inputs), total):
            factors = [k * DEGREES + chosen.count(k) for k in sorted(set(chosen))]
            rows.append(factors + [0] * (degree - len(factors)))
    return np.array(rows)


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


class SparsePolynomial:
    """A least-squares fit of selected terms, to the outputs after a transform with this `skew`."""

    def __init__(self, X: Array, v: Array, grid: Grid, skew: float) -> None:
        outputs, log_slopes, _ = transform_outputs(np.array([skew, 0.0, 0.0]), np.array(v))
        # The terms are picked on a sample of the rows, and fitted to all.
        table, seen = legendre_table(X), np.random.default_rng(0).permutation(len(v))[:SEARCH_ROWS]
        terms, inflation = _best_terms(table[:, seen], outputs[seen], grid)
        inflation **= len(seen) / len(v)
        self.degree = int((terms % DEGREES).sum(axis=1).max())

        q, factor = np.linalg.qr(term_values(table, terms).T)
        residuals, spare = outputs - q @ (q.T @ outputs), max(len(v) - len(terms), 1)
        residual_std = max(float(np.linalg.norm(residuals) / spare**0.5), EXACT)
        self.noise_std = residual_std * float(np.sqrt(np.mean(np.exp(-2 * log_slopes))))

        leverages = (q**2).sum(axis=1).clip(max=1 - 1e-9)
        if grid.is_coarse:  # its centre may alone decide the curvature, and so cannot be left out
            leverages[:] = leverages.mean()
        errors = inflation * (residuals / (1 - leverages))
        variances = (inflation * residual_std) ** 2 / (1 - leverages)
        nlpd = float(np.mean((np.log(variances) + errors**2 / variances) / 2 - log_slopes))
        stds = undo_std(skew, outputs - errors, variances)
        self.loo = LeaveOneOut(v - undo_transform(skew, outputs - errors), stds, nlpd, 0.0)

        inverse = solve_triangular(factor, np.eye(len(factor)))
        self.portable = Polynomial(
            terms.tolist(),
            solve_triangular(factor, q.T @ outputs),
            spread=inflation * residual_std * inverse,
            residual_std=residual_std,
            skew=skew,
        )


def polynomial_members(X: Array, v: Array, data: SearchData) -> list[Member]:
    """Return a polynomial of the outputs and, where they have a logarithm, one of that."""
    members = []
    for skew in sorted({0.0, data.log_skew}) if len(v) >= FEWEST_ROWS else ():
        model = SparsePolynomial(X, v, data.grid, skew)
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
    basis, of_term = term_values(table, terms), (terms % DEGREES).sum(axis=1)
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
        basis = term_values(legendre_table(X), _terms(X.shape[1], 2)).T
        coefficients, _, rank, _ = np.linalg.lstsq(basis, v, rcond=1e-10)
        if rank < len(v):
            return np.abs(v - basis @ coefficients) * np.sqrt(len(v) / (len(v) - rank))
    return np.full(len(v), np.inf)
