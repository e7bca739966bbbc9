"""Finding a Gaussian process's most probable hyperparameters."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.models.form import Form, prior_of
from surrogate_core.models.likelihood import SINGULAR, descend, evaluate
from surrogate_core.models.warps import NOISE

# A likelihood costs n³, so starts are tried on a sample, and the best is refined on a larger one.
SEARCH_ROWS, REFINING_ROWS = 250, 1600
EVALUATIONS, REFINING_EVALUATIONS = 100, 20
STEP_ROWS = 20  # the size that the hyperparameters' natural steps suit
TOLERANCE = 0.02  # of the log likelihood; differences below 1 mean nothing


class Rows(NamedTuple):
    """Training data as the compiled code takes it."""

    columns: Array  # (d, n), in the unit cube
    v: Array  # (n,), in [0, 1]

    @classmethod
    def sample(cls, X: Array, v: Array, most: int) -> Self:
        chosen = np.sort(np.random.default_rng(0).permutation(len(v))[:most])
        return cls(np.array(X[chosen].T, order="C"), v[chosen])


class Found(NamedTuple):
    form: Form
    hyper: Array
    misfit: float  # the negative log posterior

    def evaluate(self, rows: Rows, in_full: bool = True) -> tuple[float, Array, Array]:
        return evaluate(self.hyper, *rows, self.form.shape, self.form.mixed, in_full)


def most_probable(
    form: Form, starts: Iterable[Array], rows: Rows, evaluations: int = EVALUATIONS
) -> Found:
    prior = prior_of(form, len(rows.columns))
    descents = (
        descend(start, *prior, *rows, form.shape, form.mixed, evaluations, TOLERANCE)
        for start in starts
    )
    return Found(form, *min(descents, key=lambda descent: descent[1]))


def refined(found: Found, rows: Rows, evaluations: int = REFINING_EVALUATIONS) -> Found:
    """On more rows than it was found with, which can make its matrix singular."""
    start = found.hyper.copy()
    if found.form.noisy:
        start[NOISE] = max(start[NOISE], -25)
    steps, *prior = prior_of(form := found.form, len(rows.columns))
    steps = steps * min(STEP_ROWS / len(rows.v), 1) ** 0.5  # more rows make the minimum narrower
    better = Found(
        form, *descend(start, steps, *prior, *rows, form.shape, form.mixed, evaluations, TOLERANCE)
    )
    return better if better.misfit < SINGULAR else found


def likely_starts(form: Form, rows: Rows, log_noises: Iterable[float], count: int) -> list[Array]:
    """The best `count` of some even and some scattered length scales."""
    d = len(rows.columns)
    even = np.log(np.outer([0.3, 1, 3, 10, 30, 300], np.ones(d)) / d)
    scattered = np.random.default_rng(0).uniform(-4, 4, (8, d)) - np.log(d) / 2
    starts = [
        form.start(log_theta, log_noise)
        for log_noise in log_noises
        for log_theta in (*even, *scattered)
    ]
    return sorted(starts, key=lambda start: Found(form, start, 0).evaluate(rows, False)[0])[:count]
