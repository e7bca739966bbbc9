"""Sobol indices of a final model, with intervals that allow for the model's own error.

An index is the squared cosine of the angle between the centred function and a subspace: that of the
functions of one input alone or, for a total index, that of all the terms that involve it. A model
whose RMS error is a share ε of its standard deviation is within the angle asin ε of the true
function. So the true index's angle is within asin ε of the model's, however the error is shaped.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from surrogate_core.core.arrays import Array
from surrogate_core.final_model.distributions import draw, share_outside
from surrogate_core.final_model.recipe import COLUMNS
from surrogate_core.final_model.response import PROBES, Response, rms, sobol_points

PREDICTIONS, FEWEST_POINTS = 2**16, 2**9
BATCHES = 8  # consecutive parts of the Sobol sequence, whose scatter bounds the sampling error
POOR = 0.5  # the ε at which an index of one half could be anything from 0.07 to 0.93
DEPENDENT = 0.25  # the share of an input's variance that the others explain: a correlation of 0.5
FALSE_ALARMS = 0.01
MOST_UNCOVERED = 0.1  # of the bounds


class Sensitivity(NamedTuple):
    """The indices, in a row for each input under `COLUMNS`, and any reasons to distrust them."""

    indices: Array
    caveats: list[str]


def sensitivity(response: Response, inputs: Mapping[str, Any]) -> Sensitivity:
    """Return the indices for independent inputs, which are even over the bounds unless given."""
    d = response.space.inputs
    n = max(2 ** int(np.log2(PREDICTIONS / (d + 2))), FEWEST_POINTS)
    a, b = (draw(response, inputs, half) for half in np.hsplit(sobol_points(n, 2 * d), 2))
    if inputs:
        share_outside(response, a)
    response.expect(n * (d + 2))
    f_a, f_b = response.mean(a), response.mean(b)
    f_ab = np.array([response.mean(np.where(np.arange(d) == k, b, a)) for k in range(d)])
    if not (std := np.std([f_a, f_b])) > 1e-12 * np.abs(f_a).max():
        unknown = np.tile([np.nan, 0.0, 1.0], (d, 2))
        return Sensitivity(unknown, ["The predictions do not vary, so there are no indices."])

    def estimates(batches: int) -> Array:
        """Return the first-order and the total indices of each batch, as (2, batches, d)."""
        # SciPy fails on a lone input, so it is given one more, which changes nothing.
        values = {"f_A": f_a, "f_B": f_b, "f_AB": np.vstack([f_ab, f_a])}
        parts = {k: (v / std).reshape(*v.shape[:-1], batches, -1) for k, v in values.items()}
        found = stats.sobol_indices(func=parts, n=n // batches)
        return np.reshape([found.first_order, found.total_order], (2, batches, d + 1))[..., :d]

    indices = estimates(1)[:, 0].clip(0, 1)
    indices[0] = indices.min(axis=0)  # sampling error can put a first-order index above its total
    margins = stats.t.ppf(0.975, BATCHES - 1) * stats.sem(estimates(BATCHES), axis=1)
    error = rms(response.error(a[:PROBES])) if inputs else response.overall_error
    turn = np.arcsin(min(error / std, 1)) * (np.ptp(a, axis=0) > 0)  # a fixed input's index is 0
    low, high = (_turned(indices + side * margins, side * turn) for side in (-1, 1))
    table = np.stack([indices, low, high], axis=1).reshape(len(COLUMNS), d).T
    caveats = [] if inputs.keys() == set(response.space.names) else list(_dependence(response))
    outside = 0 if inputs or caveats else response.named.is_outside_at(a).mean()
    if outside > MOST_UNCOVERED:
        caveats.append(
            f"The data leave out {outside:.0%} of the bounds, as where calls fail, so indices over "
            "the bounds are a guess. Give sensitivity() distributions within the data."
        )
    if error / std > POOR:
        caveats.append(
            f"The model is too poor for the indices to mean anything: its error is "
            f"{error / std:.0%} of its predictions' standard deviation. It needs more data."
        )
    return Sensitivity(table, caveats)


def _turned(indices: Array, angle: Array) -> Array:
    return np.sin((np.arcsin(np.sqrt(indices.clip(0, 1))) + angle).clip(0, np.pi / 2)) ** 2


def _dependence(response: Response) -> Iterator[str]:
    """Yield a caveat if a table's other inputs largely decide one of them.

    Each input's ranks, and their squares, are regressed on those of the others.
    """
    space, x = response.space, response.recipe.x
    if not response.recipe.facts.rows or space.inputs == 1:
        return
    x = np.unique(x, axis=0)  # repeated runs are no further evidence
    terms = [
        _terms(column, is_category)
        for column, is_category in zip(x.T, space.is_category, strict=True)
    ]
    shares = {}
    for k, name in enumerate(space.names):
        own, others = terms[k], np.hstack(terms[:k] + terms[k + 1 :])
        coefficients, _, rank, _ = np.linalg.lstsq(others, own)
        if not own.size or not rank or (spare := len(x) - rank - 1) < 1:
            continue
        left = np.min(np.sum((own - others @ coefficients) ** 2, axis=0) / np.sum(own**2, axis=0))
        chance = stats.beta.cdf(left, spare / 2, rank / 2) * space.inputs * own.shape[1]
        if chance < FALSE_ALARMS and (share := 1 - left * (len(x) - 1) / spare) > DEPENDENT:
            shares[name] = share
    if shares:
        worst = max(shares, key=shares.__getitem__)
        yield (
            f"The table's inputs are too correlated for the indices to mean anything: the others "
            f"explain {shares[worst]:.0%} of {worst}. The indices suppose that each input varies "
            "by itself, which these rows do not show."
        )


def _terms(column: Array, is_category: bool) -> Array:
    """Return an input's centred ranks and their squares, or an indicator for each choice."""
    if is_category:
        terms = (column[:, None] == np.unique(column)) * 1.0
    else:
        ranks = stats.rankdata(column) / (len(column) + 1) - 0.5
        terms = np.column_stack([ranks, ranks**2])
    terms -= terms.mean(axis=0)
    return terms[:, np.ptp(terms, axis=0) > 1e-9]
