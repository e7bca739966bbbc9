"""Checking that an experiment's problems, methods and sizes go together."""

from surrogate_core.core.method import Method, is_generator_class
from surrogate_core.core.problem import Problem
from surrogate_core.core.targets import load
from surrogate_core.designs.adaptive.batches import MOST_ADAPTIVE_POINTS
from surrogate_core.designs.classical import CLASSICAL
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.schema import MOST_CALLS, MOST_POINTS
from surrogate_core.study.registry import registered
from surrogate_core.study.study import FitExperiment, RunExperiment
from surrogate_core.trials.folds import FOLDS


def check_runs(runs: RunExperiment, entries: dict[str, str]) -> None:
    """Raise a Mistake unless they do. `entries` gives the entry of each problem's label."""
    for label, problem in runs.problems.items():
        if problem.source.rows:
            reason = "A table has no values between its rows for a solver to ask for."
            raise Mistake(reason, "problems", entries[label])
        if runs.calls(problem) > MOST_CALLS:
            raise Mistake(f"A run makes at most {MOST_CALLS:,} calls.", "budget")
        space = problem.space
        if "failure_region" in problem.noise and (
            problem.source.is_costly or space.projection_code
        ):
            reason = f"This is placed by the minimum, which is not known for '{label}'."
            raise Mistake(reason, "noise", "failure_region")
        if runs.warm_start and not problem.source.is_costly:
            reason = f"'{label}' is built in, so it has no ledger of calls to start from."
            raise Mistake(reason, "warm_start")
        for name, solver in runs.methods.items():
            if lack := _lack(solver.method, problem, runs):
                able = [n for n, s in registered("solver").items() if _can_take(s, problem, runs)]
                others = f"These can: {', '.join(able)}." if able else "No built-in solver can."
                reason = f"'{solver.use}' cannot {lack} of '{label}'."
                raise Mistake(
                    f"{reason} Leave it out of this experiment. {others}", "solvers", name
                )


def _lack(solver: Method, problem: Problem, runs: RunExperiment) -> str:
    """Return the first thing that a problem needs and a solver cannot do, or nothing."""
    space, interface = problem.space, solver.interface
    needs = {
        "constraints": (space.constraints, "keep to the constraints"),
        "projection": (space.projection_code, "keep to the projection"),
        "limits": (problem.limits, "keep to the output limits"),
        "space": (any(len(each.choices) > 1 for each in space.types), "choose the categories"),
        "earlier_calls": (runs.warm_start, "start from the earlier calls"),
    }
    lacks = [what for key, (need, what) in needs.items() if need and key not in interface.supports]
    needs_bounds = "space" in interface.supports or is_generator_class(load(solver.target))
    is_unbounded = needs_bounds and not space.is_bounded
    return lacks[0] if lacks else "search the infinite bounds" * is_unbounded


def _can_take(solver: Method, problem: Problem, runs: RunExperiment) -> bool:
    try:
        return not _lack(solver, problem, runs)
    except Exception:  # its library is missing, or another package's entry point is broken
        return False


def check_fits(fits: FitExperiment, entries: dict[str, str]) -> None:
    if fits.test and all(each.source.rows for each in fits.problems.values()):
        raise Mistake("A table is scored by cross-validation, and has no test points.", "test")
    for label, problem in fits.problems.items():
        space, rows, sizes = problem.space, problem.source.rows, fits.training_points(problem)
        place = ("problems", entries[label])
        if not space.is_bounded:
            raise Mistake(
                f"'{label}' lacks finite bounds to sample, so it suits solvers only.", *place
            )
        if space.constraints or space.projection_code or problem.limits:
            raise Mistake("Designs fill a box, so constraints suit solvers only.", *place)
        if fits.design in CLASSICAL and not rows:
            if space.is_category.any():
                raise Mistake(
                    f"This design has no levels for the categories of '{label}'.", "design"
                )
            _check_classical(fits, label, space.inputs, sizes)
        if fits.is_adaptive:
            _check_adaptive(fits, label, problem, max(sizes))
        if max(sizes) > MOST_POINTS:
            raise Mistake(f"A design holds at most {MOST_POINTS:,} points.", "train")
        calls = (max(sizes) + fits.test_points(problem)) * len(fits.seeds)
        if problem.source.is_costly and calls > MOST_CALLS:
            raise Mistake(f"'{label}' may take at most {MOST_CALLS:,} calls.", "train")
        _check_rows(fits, label, problem, max(sizes))
        if rows:
            _check_table(fits, label, rows, max(sizes))
        elif not fits.test_points(problem) and min(sizes) < 3:
            raise Mistake("Cross-validation needs at least 3 points.", "train")


def _check_adaptive(fits: FitExperiment, label: str, problem: Problem, points: int) -> None:
    if problem.source.rows:
        raise Mistake(f"The table '{label}' has no values between its rows to ask for.", "design")
    if points > MOST_ADAPTIVE_POINTS:
        raise Mistake(f"An adaptive design holds at most {MOST_ADAPTIVE_POINTS:,} points.", "train")
    if fits.sizes.until and "auto" not in (each.use for each in fits.methods.values()):
        raise Mistake("The goal is for the error of the model 'auto'. Add it here.", "models")


def _check_classical(fits: FitExperiment, label: str, inputs: int, sizes: list[int]) -> None:
    if fits.train and fits.design != "factorial":
        raise Mistake(f"A {fits.design} design has a size of its own. Leave 'train' out.", "train")
    if fits.design == "box_behnken" and inputs < 3:
        raise Mistake(f"This design needs 3 inputs or more, and '{label}' has {inputs}.", "design")
    if min(sizes) == 1:
        raise Mistake(f"Two levels of each input of '{label}' take {2**inputs:,} points.", "train")
    if max(sizes) > MOST_POINTS:
        reason = f"This takes {max(sizes):,} points on '{label}'"
        raise Mistake(f"{reason}, and a design holds at most {MOST_POINTS:,}.", "design")


def _check_rows(fits: FitExperiment, label: str, problem: Problem, points: int) -> None:
    is_limited = problem.source.rows and fits.train
    rows = points if fits.test_points(problem) or is_limited else points - points // FOLDS
    for name, method in fits.methods.items():
        if rows > (most := method.method.most_rows or rows):
            raise Mistake(
                f"'{method.use}' fits at most {most:,} rows, and '{label}' would give it {rows:,}. "
                f"Set 'train' to {most:,} or less, or leave this model out.",
                "models",
                name,
            )


def _check_table(fits: FitExperiment, label: str, rows: int, most: int) -> None:
    if fits.noise:
        raise Mistake(f"The table '{label}' has the noise that it came with.", "noise")
    available = rows * (FOLDS - 1) // FOLDS
    if fits.train and most > available:
        raise Mistake(
            f"'{label}' has {rows:,} usable rows. With a fold held out, a fit has at most "
            f"{available:,}, not {most:,}.",
            "train",
        )
