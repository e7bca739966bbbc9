"""The task that fits a final model, and describes it for the report."""

from typing import Any

from surrogate_core.core.evaluation import Progress
from surrogate_core.final_model.effects import describe
from surrogate_core.final_model.fitting import final_fit
from surrogate_core.final_model.recipe import Effects, Recipe
from surrogate_core.final_model.response import Response
from surrogate_core.trials.task import Result


def fit_final_model(recipe: Recipe, progress: Progress, **_: Any) -> Result:
    """Return the fields of the model's `FinalFit`, and those of its `Effects`."""
    fit, estimator = final_fit(recipe, progress)
    try:
        effects = describe(Response(recipe, fit, lambda: estimator, progress))
    except Exception as error:  # a plug-in may still predict where its user needs it
        cause = type(error).__name__
        effects = Effects([f"The model cannot predict all over the bounds, and raised {cause}."])
    return {"fit": fit._asdict(), "effects": effects._asdict()}
