"""Whether an experiment's problems, methods and sizes go together."""

from surrogate_core.designs.classical import CLASSICAL
from surrogate_core.sources.table.table import Table
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.schema import MOST_CALLS, MOST_POINTS
from surrogate_core.study.registry import most_rows
from surrogate_core.study.study import FitExperiment, RunExperiment
from surrogate_core.trials.folds import FOLDS
from surrogate_core.trials.plugins import reads_constraints, settings_of
from surrogate_core.trials.subject import Subject, problem_of, simulator_of


def check_runs(runs: RunExperiment, entries: dict[str, str]) -> None:
    """`entries` gives, for each problem's label, that of its entry."""
    for label, subject in runs.problems.items():
        if isinstance(subject, Table):
            raise Mistake(
                "A table has no values between its rows for a solver to ask for.",
                "problems",
                entries[label],
            )
        if runs.calls(subject) > MOST_CALLS:
            raise Mistake(f"A run makes at most {MOST_CALLS:,} calls.", "budget")
        problem = problem_of(subject)
        if "failure_region" in runs.noise and (simulator_of(subject) or problem.projection):
            reason = f"This is placed by the minimum, which is not known for '{label}'."
            raise Mistake(reason, "noise", "failure_region")
        for name, method in runs.methods.items():
            ignores_sets = problem.constraints and not reads_constraints(method.target)
            lacks_projection = problem.projection and not settings_of(method.target, 2).takes(
                "projection"
            )
            if ignores_sets or lacks_projection:
                what = "constraints" if ignores_sets else "projection"
                raise Mistake(
                    f"'{method.use}' cannot keep to the {what} of '{label}'. "
                    "Leave it out of this experiment.",
                    "solvers",
                    name,
                )


def check_fits(fits: FitExperiment, entries: dict[str, str]) -> None:
    if fits.test and all(isinstance(each, Table) for each in fits.problems.values()):
        raise Mistake("A table is scored by cross-validation, and has no test points.", "test")
    for label, subject in fits.problems.items():
        problem, sizes = problem_of(subject), fits.training_points(subject)
        place = ("problems", entries[label])
        if problem.bounds is None:
            raise Mistake(f"'{label}' has no bounds to sample, so it suits solvers only.", *place)
        if problem.constraints or problem.projection:
            raise Mistake("Designs fill a box, so constraints suit solvers only.", *place)
        if fits.design in CLASSICAL and not isinstance(subject, Table):
            _check_classical(fits, label, problem.inputs, sizes)
        if max(sizes) > MOST_POINTS:
            raise Mistake(f"A design holds at most {MOST_POINTS:,} points.", "train")
        calls = (max(sizes) + fits.test_points(subject)) * len(fits.seeds)
        if simulator_of(subject) and calls > MOST_CALLS:
            raise Mistake(f"'{label}' may take at most {MOST_CALLS:,} calls.", "train")
        _check_rows(fits, label, subject, max(sizes))
        if isinstance(subject, Table):
            _check_table(fits, label, subject, max(sizes))
        elif not fits.test_points(subject) and min(sizes) < 3:
            raise Mistake("Cross-validation needs at least 3 points.", "train")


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


def _check_rows(fits: FitExperiment, label: str, subject: Subject, points: int) -> None:
    is_limited = isinstance(subject, Table) and fits.train
    rows = points if fits.test_points(subject) or is_limited else points - points // FOLDS
    for name, method in fits.methods.items():
        if rows > (most := most_rows(method.target) or rows):
            raise Mistake(
                f"'{method.use}' fits at most {most:,} rows, and '{label}' would give it {rows:,}. "
                f"Set 'train' to {most:,} or less, or leave this model out.",
                "models",
                name,
            )


def _check_table(fits: FitExperiment, label: str, table: Table, most: int) -> None:
    if fits.noise:
        raise Mistake(f"The table '{label}' has the noise that it came with.", "noise")
    available = len(table.y) * (FOLDS - 1) // FOLDS
    if fits.train and most > available:
        raise Mistake(
            f"'{label}' has {len(table.y):,} usable rows. With a fold held out, a fit has at most "
            f"{available:,}, not {most:,}.",
            "train",
        )
