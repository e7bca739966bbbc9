"""The predictions of polynomials."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legder, legvander
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.models.portable.blocks import in_blocks
from surrogate_core.models.portable.transforms import (
    exponential,
    exponential_slope,
    exponential_std,
)

DEGREES = 9  # from 0 to 8
TABLE_ROWS = 1024


def legendre_table(X: Array) -> Array:
    """Return the Legendre polynomials at X, in a row for each input and degree. Row 0 is 1."""
    values = np.asarray(legvander(2 * X.T - 1, DEGREES - 1), np.float64)
    return values.transpose(0, 2, 1).reshape(X.shape[1] * DEGREES, len(X))


def term_values(table: Array, terms: NDArray[np.intp]) -> Array:
    """Return a row of values for each term, which lists the rows of `table` that it multiplies."""
    values = table[terms[:, 0]]
    for factor in terms.T[1 : len(table) // DEGREES]:
        values *= table[factor]
    return values


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A least-squares fit of Legendre terms on the unit cube, to the `logarithmic` output."""

    terms: list[list[int]]  # each one's factors, as input * DEGREES + degree
    coefficients: Array
    spread: Array  # spread @ spread.T is the coefficients' covariance
    residual_std: float
    skew: float  # the output's `log_span`

    def mean(self, X: Array) -> Array:
        return exponential(self._transformed(X), self.skew)

    def gradient(self, X: Array) -> Array:
        table, terms, slopes = legendre_table(X), np.array(self.terms), np.empty(X.shape)
        derivatives = 2 * legder(np.eye(DEGREES)).T
        for k in range(X.shape[1]):
            own, moved = slice(k * DEGREES + 1, (k + 1) * DEGREES), table.copy()
            moved[own] = derivatives[1:] @ table[k * DEGREES : own.stop - 1]
            has_it = ((own.start <= terms) & (terms < own.stop)).any(axis=1)
            slopes[:, k] = self.coefficients[has_it] @ term_values(moved, terms[has_it])
        return exponential_slope(self._transformed(X), self.skew)[:, None] * slopes

    def std(self, X: Array) -> Array:
        """Return the standard deviation that the coefficients' uncertainty causes."""
        std = np.linalg.norm(self.spread.T @ self._values(X), axis=0)
        return exponential_std(self._transformed(X), std, self.skew)

    def noise(self, X: Array) -> Array:
        return exponential_std(self._transformed(X), self.residual_std, self.skew)

    def _transformed(self, X: Array) -> Array:
        return in_blocks(lambda some: self.coefficients @ self._values(some), X, TABLE_ROWS)

    def _values(self, X: Array) -> Array:
        """Return a row of values for each term. It is `term_values`, without the unused degrees."""
        inputs, degrees = np.divmod(self.terms, DEGREES)
        table = np.moveaxis(np.asarray(legvander(2 * X.T - 1, degrees.max()), float), 2, 0)
        values: Array = table[degrees[:, 0], inputs[:, 0]]
        for term, place in np.argwhere(degrees * (np.arange(degrees.shape[1]) > 0)):
            values[term] *= table[degrees[term, place], inputs[term, place]]
        return values


@dataclass(frozen=True, eq=False)
class Monomials:
    """A constant plus a weighted sum of products of the inputs."""

    terms: list[list[int]]  # each one's inputs; that of x0 * x0 * x2 is [0, 0, 2]
    coefficients: Array
    intercept: float

    def mean(self, X: Array) -> Array:
        pairs = zip(self.coefficients, self.terms, strict=True)
        terms = (weight * X[:, term].prod(axis=1) for weight, term in pairs)
        return sum(terms, np.full(len(X), self.intercept))

    def gradient(self, X: Array) -> Array:
        slopes = np.zeros(X.shape)
        for weight, term in zip(self.coefficients, self.terms, strict=True):
            for place, k in enumerate(term):
                slopes[:, k] += weight * X[:, term[:place] + term[place + 1 :]].prod(axis=1)
        return slopes
