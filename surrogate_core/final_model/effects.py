"""What the report shows of a final model: its indices, and the effects of the leading inputs."""

import time
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.final_model.recipe import COLUMNS, Effects
from surrogate_core.final_model.response import Response, rms, sobol_points
from surrogate_core.final_model.sensitivity import PREDICTIONS, sensitivity
from surrogate_core.trials.uncertainty import Z_95

MOST_INPUTS = 50  # the cost of the indices grows as the square of the inputs
MOST_SECONDS = 300  # for the indices of a model that is not ours
MOST_EFFECTS = 9
STEPS = 25  # along an input
# The numbers of points over which the other inputs are averaged.
FOR_EFFECTS, FOR_BANDS, FOR_CONTOUR = 128, 8, 32


def describe(response: Response) -> Effects:
    """Return the indices, and the mean predictions along the inputs with the largest ones."""
    if response.space.inputs > MOST_INPUTS:
        return Effects([f"With over {MOST_INPUTS} inputs, the indices are left to sensitivity()."])
    others = response.space.from_unit_cube(sobol_points(FOR_EFFECTS, response.space.inputs))
    if response.fit.tree is None and _is_too_slow(response, others):
        return Effects(["The model predicts so slowly that the indices are left to sensitivity()."])
    indices, caveats = sensitivity(response, {})
    if caveats:
        return Effects(caveats)
    order = np.argsort(-indices[:, COLUMNS.index("total")], kind="stable").tolist()
    steps = {k: values for k in order if len(values := _steps(response, k)) > 1}

    def over(function: Any, columns: list[int], values: Array, count: int) -> Array:
        """Return the function at each of the columns' values, with each of `count` other rows."""
        rows = np.tile(others[:count], (len(values), 1))
        rows[:, columns] = np.repeat(values.reshape(len(values), -1), count, axis=0)
        return function(rows).reshape(len(values), count)

    curves = []
    for k, x in list(steps.items())[:MOST_EFFECTS]:
        effect = over(response.mean, [k], x, FOR_EFFECTS).mean(axis=1)
        band = Z_95 * rms(over(response.error, [k], x, FOR_BANDS), axis=1)
        curves.append((k, np.array([x, effect, band])))
    if len(pair := list(steps)[:2]) < 2:
        return Effects([], indices, curves)
    grid = np.stack(np.meshgrid(*(steps[k] for k in pair)), axis=-1)
    contour = over(response.mean, pair, grid.reshape(-1, 2), FOR_CONTOUR).mean(axis=1)
    return Effects([], indices, curves, contour.reshape(grid.shape[:2]))


def _is_too_slow(response: Response, rows: Array) -> bool:
    started = time.process_time()
    response.mean(rows)
    return (time.process_time() - started) * PREDICTIONS / len(rows) > MOST_SECONDS


def _steps(response: Response, column: int) -> Array:
    """Return the values at which an input is shown: every choice, or some across its bounds."""
    space = response.space
    if space.is_category[column]:
        return np.arange(len(space.types[column].choices), dtype=float)
    unit = np.linspace(0, 1, STEPS)[:, None] * np.ones(space.inputs)
    return np.unique(space.from_unit_cube(unit)[:, column])
