import numpy as np
import pytest

from surrogate_core import Space, Surrogate
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.final_model.fitting import final_fit
from surrogate_core.final_model.recipe import Recipe
from surrogate_core.sources.facts import ProblemFacts
from surrogate_core.study.registry import BUILT_IN


@pytest.fixture(scope="session")
def surrogate_of():
    """Fits a model to a function of columns, on a design or on the rows of a table."""

    def fit(function, bounds, rows, model="kriging", output="y"):
        space, rng, is_table = Space.of(bounds), np.random.default_rng(0), np.ndim(rows) > 0
        x = rows if is_table else space.from_unit_cube(maximin_lhs(rows, space.inputs, rng))
        facts = ProblemFacts(
            "table" if is_table else "function",
            list(bounds),
            bounds=np.transpose([x.min(0), x.max(0)]).tolist() if is_table else space.bounds,
            types=space.types,
            rows=len(x) * is_table,
        )

        def made(rmse):
            target = BUILT_IN[model].target
            worked = np.isfinite(y := function(*x.T))
            data = x[worked], y[worked], x[~worked], worked.sum()
            return Recipe(model, target, {}, output, facts, *data, rmse)

        # Its error on a few new points, as a study with a test design would give it.
        test = space.from_unit_cube(rng.random((60, space.inputs)))
        fit, estimator = final_fit(made(0.0))
        rmse = float(
            np.sqrt(np.nanmean((estimator.predict(space.encode(test)) - function(*test.T)) ** 2))
        )
        return Surrogate(made(rmse), fit._replace(rmse=rmse))

    return fit
