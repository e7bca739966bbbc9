"""The names in the results, and what each means."""

LONG_NAMES = {
    # Dimensions
    "problem": "problem",
    "seed": "seed",
    "train": "training points",
    "point": "training point",
    "test_point": "test point",
    "input": "input",
    "evaluation": "calls made",
    "tau": "share of the starting gap left",
    "label": "method",
    # Designs
    "x": "training input",
    "y": "training output, with noise",
    "x_test": "test input",
    "y_test": "test output, noise-free",
    # Fits
    "rmse": "root mean square error on the test points",
    "nrmse": "RMSE over the standard deviation of the test outputs",
    "r2": "coefficient of determination on the test points",
    "max_error": "largest error on the test points",
    "train_max_error": "largest error on the training points",
    "predicted": "prediction at the first test points",
    "cv_rmse": "cross-validated RMSE on the training points",
    "cv_status": "how the cross-validation ended",
    "cv_message": "why the cross-validation failed",
    # Runs
    "best": "lowest noise-free value so far",
    "calls_to_solve": "calls until only the share tau of the starting gap was left",
    "x_final": "returned point",
    "f_final": "noise-free value at the returned point",
    "f_start": "noise-free value at the start",
    "f_reference": "lowest known value",
    "evaluations": "calls made",
    "evaluations_outside": "calls outside the bounds",
    "inputs": "number of inputs",
    "budget": "calls allowed",
    # Every trial
    "seconds": "wall time",
    "status": "how the trial ended",
    "message": "why the trial failed, or a note on how it was scored",
    "warnings": "warnings that the method raised",
    "trial": "the trial's key",
}

# `.sel` takes the last four as its own keywords.
_TAKEN = {*LONG_NAMES, "score", "indexers", "method", "tolerance", "drop"}


def dimension_names(settings: list[str]) -> list[str]:
    """Each swept setting's dimension: its own name, with a trailing _ where that is taken."""
    names: list[str] = []
    for setting in settings:
        name = setting
        while name in _TAKEN or name in names or (name != setting and name in settings):
            name += "_"
        names.append(name)
    return names
