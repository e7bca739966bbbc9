"""The names in the results, and what each means."""

from collections.abc import Iterable

OUTPUT, INPUT, NUMBER = "output units", "input units", "1"

# Each name's `long_name` and `units`.
MEANINGS: dict[str, tuple[str, str | None]] = {
    # Dimensions
    "problem": ("problem", None),
    "seed": ("seed", None),
    "train": ("training size", "points"),
    "point": ("training point", None),
    "test_point": ("test point", None),
    "fold": ("fold", None),
    "input": ("input", None),
    "output": ("output", None),
    "evaluation": ("calls made", "calls"),
    "tau": ("share of the starting gap left", NUMBER),
    "target": ("distance in value from the optimum", OUTPUT),
    "label": ("method", None),
    # Designs
    "x": ("training input", INPUT),
    "y": ("training output, with noise", OUTPUT),
    "failed_calls": ("training points without a value", "calls"),
    "points": ("points in an adaptive design", "points"),
    "inherited": ("points that an adaptive design took over from earlier designs", "points"),
    "estimated_nrmse": ("estimated NRMSE of auto, fitted to the points up to this one", NUMBER),
    "x_test": ("test input", INPUT),
    "y_test": ("test output, noise-free", OUTPUT),
    # Fits
    "rmse": ("root mean square error", OUTPUT),
    "nrmse": ("RMSE over the outputs' standard deviation", NUMBER),
    "r2": ("coefficient of determination", NUMBER),
    "max_error": ("largest error", OUTPUT),
    "train_max_error": ("largest error on the training points", OUTPUT),
    "coverage": ("share of the 95% intervals that hold the true value", NUMBER),
    "crps": ("mean continuous ranked probability score", OUTPUT),
    "predicted": ("prediction at a point that was not fitted", OUTPUT),
    "held_out": ("true value at a held-out point", OUTPUT),
    "fold_nrmse": ("NRMSE on one fold", NUMBER),
    "fold_share": ("share of the rows in one fold", NUMBER),
    "cv_rmse": ("cross-validated RMSE on the training points", OUTPUT),
    "cv_fold_rmse": ("cross-validated RMSE on the rows outside one fold", OUTPUT),
    "cv_status": ("how the cross-validation ended", None),
    "cv_message": ("why the cross-validation failed", None),
    "cv_seconds": ("wall time of the cross-validation", "s"),
    "cv_trial": ("the cross-validation's key", None),
    # Runs
    "best": ("best feasible value so far", OUTPUT),
    "calls_to_solve": ("calls until only the share tau of the starting gap was left", "calls"),
    "calls_to_target": ("calls until the value was within the target of the optimum", "calls"),
    "x_final": ("returned point", INPUT),
    "f_final": ("value at the returned point", OUTPUT),
    "violation": ("largest excess over a limit at the returned point, relative to it", NUMBER),
    "rounds": ("calls in the longest chain of calls that waited for each other", "calls"),
    "parallel": ("calls kept in flight", "calls"),
    "outputs_final": ("named output at the returned point", OUTPUT),
    "method_seconds": ("the method's own CPU time, without its calls", "s"),
    "call_seconds": ("the calls' own time", "s"),
    "f_start": ("value at the start", OUTPUT),
    "f_reference": ("known optimum, or else the best value found", OUTPUT),
    "evaluations": ("calls made", "calls"),
    "evaluations_outside": ("calls outside the feasible set", "calls"),
    "evaluations_failed": ("calls that gave no value", "calls"),
    "inputs": ("number of inputs", NUMBER),
    "budget": ("calls allowed", "calls"),
    # Summaries
    "score": ("score; lower is better", NUMBER),
    "measure": ("what the score is", None),
    "fold_score": ("log10 of NRMSE on one fold", NUMBER),
    "varies": ("whether seeds give different trials", None),
    # Every trial
    "seconds": ("wall time", "s"),
    "status": ("how the trial ended", None),
    "message": ("why the trial failed, or a note on how it was scored", None),
    "warnings": ("warnings that the method raised", None),
    "trial": ("the trial's key", None),
}

# `.sel` takes the last four as its own keywords.
_TAKEN = {*MEANINGS, "experiment", "indexers", "method", "tolerance", "drop"}


def described(name: str) -> dict[str, str]:
    """Return a variable's attributes. A swept setting is known only by its name."""
    long_name, units = MEANINGS.get(name, (name, None))
    return {"long_name": long_name} | ({"units": units} if units else {})


def dimension_names(settings: list[str], taken: Iterable[str] = ()) -> list[str]:
    """Return each swept setting's dimension: its name, with a trailing _ where that is taken."""
    return free_names(settings, {*_TAKEN, *taken})


def free_names(wanted: list[str], taken: Iterable[str]) -> list[str]:
    """Return the wanted names, each with as many trailing underscores as make it unique."""
    names, used, reserved = [], set(taken), set(wanted)
    for original in wanted:
        name = original
        while name in used or (name != original and name in reserved):
            name += "_"
        names.append(name)
        used.add(name)
    return names
