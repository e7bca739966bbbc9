"""The report's tables, with every cell already written as text."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.counts import count_trials
from surrogate_core.analysis.picked_fits import picked_fits, written_setting
from surrogate_core.analysis.ranking import ENDS
from surrogate_core.analysis.runtimes import ERT_TARGETS, ExpectedRuntime, runtimes_of
from surrogate_core.analysis.wording import BEST_FOUND, percentage, rounded, three_digits
from surrogate_core.journal.status_counts import StatusCounts
from surrogate_core.report.charts.runs import TAUS

MOST_ROWS = 2000


class Bold(str):
    """The text of a cell that is shown in bold."""


class ReportTable(NamedTuple):
    """A table of the report, which the page, LaTeX and the terminal all print from."""

    name: str  # in file names
    title: str
    caption: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int  # the leading columns; the others hold numbers


class _Column(NamedTuple):
    heading: str
    cells: dict[str, str]  # by method
    caption: str = ""


def standings(comparison: Comparison) -> ReportTable:
    """Return the table that goes with the verdict, with one row for each method."""
    columns = [*_score_columns(comparison)]
    if not comparison.is_fit:
        columns += _run_columns(comparison)
    failed = {label: str(counts) for label, counts in comparison.counts.items()}
    columns.append(_Column("Failed", failed, "Failed counts all of a method's trials."))
    rows = [
        [label, *(column.cells.get(label, "pending") for column in columns)]
        for label in dict.fromkeys([*comparison.order, *comparison.contenders])
    ]
    headings = ["Method", *(column.heading for column in columns)]
    caption = " ".join(dict.fromkeys(column.caption for column in columns))
    return ReportTable("standings", "Standings", caption, headings, rows, 1)


def _score_columns(comparison: Comparison) -> Iterator[_Column]:
    if comparison.medians.empty:
        return
    if len(comparison.contenders) > 1:
        ranks = {label: f"{rank:.2f}" for label, rank in comparison.mean_ranks.items()}
        yield _Column("Mean rank", ranks, "Rank 1 is best.")
    if comparison.overall:
        measure, scores = comparison.overall
        average = "the geometric mean over problems of " * (len(comparison.medians) > 1)
        yield _Column(
            measure.heading if measure.is_error else f"Median {measure.name}",
            {label: measure.written(score) for label, score in scores.items()},
            f"The {measure.name} is {average}the median over seeds.",
        )


def _run_columns(comparison: Comparison) -> Iterator[_Column]:
    if comparison.solvable:
        caption = "Solved: the share of runs whose returned point leaves at most so much of the gap"
        if len(comparison.solvable) < len(comparison.medians):
            caption += ", on the problems with a known minimum"
        caption += "." + f" {BEST_FOUND}" * bool(comparison.against_best_found)
        gaps = comparison.gaps_left
        for tau, written in TAUS.items():
            shares = map(percentage, np.mean(gaps <= tau, axis=0))
            cells = dict(zip(comparison.labels, shares, strict=True))
            yield _Column(f"Solved {written}", cells, caption)
    if any(facts.limits for facts in comparison.facts.values()):
        infeasible = {
            label: f"{int((runs.violation > 0).sum()):,} of {runs.status.size:,}"
            for label, runs in comparison.contenders.items()
        }
        yield _Column("Infeasible", infeasible, "A run that found no feasible point ranks last.")
    if comparison.has_own_problems:
        spent = {
            label: f"{int((runs.evaluations >= runs.budget).sum()):,} of {runs.status.size:,}"
            for label, runs in comparison.contenders.items()
        }
        yield _Column("Budget ran out", spent, "A run whose budget ran out might have done better.")


def by_problem(comparison: Comparison) -> ReportTable:
    """Return the table of each method's median score on each problem."""
    has_values = len(comparison.with_errors) < len(comparison.medians)
    rows = []
    for problem, medians in comparison.medians.iterrows():
        measure, leaders = comparison.measures[problem], comparison.leaders(problem)
        beaten = comparison.within[problem].beaten_by(leaders[0])
        cells = {m: measure.written(score) + " *" * (m in beaten) for m, score in medians.items()}
        cells |= {m: Bold(cells[m]) for m in leaders if math.isfinite(medians[m])}
        rows.append([problem, *[measure.name] * has_values, *cells.values()])
    texts = ["Problem", *["Score"] * has_values]
    caption = (
        f"The median {'score' if has_values else measure.name} over seeds. In bold, the winner of "
        "that problem's own tests, or else the best and any that tie with it. * marks a method "
        "that it beats."
    )
    headings = [*texts, *comparison.labels]
    return ReportTable("problems", "Problem by problem", caption, headings, rows, len(texts))


def by_function(comparison: Comparison) -> ReportTable:
    """Return the table of each method's score on each function. All scores must be errors."""
    rows = []
    for function, medians in comparison.medians.groupby(comparison.functions, sort=False):
        overall = comparison.overall_of(medians)
        assert overall
        measure, scores = overall
        cells = _lowest_in_bold([*map(measure.written, scores)], scores.tolist())
        rows.append([function, f"{len(medians):,}", *cells])
    caption = (
        f"The geometric mean, over a function's problems, of the median {measure.name} over seeds. "
        "The lowest is in bold, which is no test."
    )
    headings = ["Function", "Problems", *comparison.labels]
    return ReportTable("functions", "Function by function", caption, headings, rows, 1)


def expected_running_times(comparison: Comparison) -> ReportTable:
    """Return the table of each solver's ERT, by function, dimension and target."""
    rows, has_names = [], len(comparison.testbeds) > 1
    for testbed in comparison.testbeds:
        solvers = runtimes_of(comparison, testbed.problems.index).values()
        for (dimension, title), problems in testbed.by("dimension", "title"):
            for target, written in ERT_TARGETS.items():
                times = [each.expected(problems, target) for each in solvers]
                if any(each.successes for each in times):
                    cells = _lowest_in_bold([*map(_runtime, times)], [t.calls for t in times])
                    rows.append(
                        [*[testbed.name] * has_names, title, str(dimension), written, *cells]
                    )
    caption = (
        "The calls of all the runs, each until it reached the target or ended, divided by the "
        "number that reached it. That number and the number of runs are in brackets. The lowest is "
        "in bold, which is no test. Targets that no run reached are left out."
        + _cut(len(rows), "calls_to_target in the results")
    )
    texts = [*["Suite"] * has_names, "Function"]
    headings, title = [*texts, "Dimension", "Target", *comparison.labels], "Expected running times"
    return ReportTable("runtimes", title, caption, headings, rows[:MOST_ROWS], len(texts))


def _runtime(time: ExpectedRuntime) -> str:
    return (
        f"{three_digits(time.calls) if time.successes else 'never'} ({time.successes}/{time.runs})"
    )


def _lowest_in_bold(cells: list[str], values: list[float]) -> list[str]:
    lowest = min(values)
    return [Bold(c) if v == lowest < math.inf else c for c, v in zip(cells, values, strict=True)]


def pair_tests(comparison: Comparison) -> ReportTable:
    """Return the table of pairwise tests, with effect sizes and their intervals."""
    rankings = [comparison.across] if comparison.is_across else comparison.within.values()
    places, pairs = ["problem"] * (not comparison.is_across), pd.concat(r.pairs for r in rankings)
    effects: dict[str, tuple[str, Callable[[float], str]]] = {
        "ratio": ("Error of A / B", rounded),
        "difference": ("Value of A - B", three_digits),
        "p_beats": ("A beats B", percentage),
    }
    effects = {name: each for name, each in effects.items() if pairs[name].notna().any()}
    rows = [
        [
            *(pair[name] for name in (*places, "first", "second")),
            "not separated" if pd.isna(pair["better"]) else pair["better"],
            *(str(pair[name]) for name in ("cases", "ties")),
            *(_interval(pair, name, written) for name, (_, written) in effects.items()),
            *(f"{pair[name]:.2g}" for name in ("p", "p_holm")),
        ]
        for pair in pairs.head(MOST_ROWS).to_dict("records")
    ]
    caption = (
        "Brackets hold 95% intervals, each for its own pair. A ratio or a difference is the median "
        "over the cases that neither tie nor fail; over folds it is a geometric mean. In the "
        f"chance of beating, failures lose and ties count half.{_cut(len(pairs), 'tests.csv')}"
    )
    if comparison.is_across and (friedman := comparison.across.friedman):
        caption = (
            f"Friedman's statistic is {friedman.statistic:.3g}, p = {friedman.pvalue:.2g}. "
            f"{caption}"
        )
    texts = [*map(str.capitalize, places), "A", "B", "Better"]
    headings = [*texts, "Cases", "Ties", *(name for name, _ in effects.values()), "p", "p (Holm)"]
    return ReportTable("tests", "Pairwise tests", caption, headings, rows, len(texts))


def fit_details(comparison: Comparison) -> ReportTable:
    """Return the table of each model's errors, time and picked setting on each problem."""
    by_model = []
    for label, group in comparison.contenders.items():
        places = [name for name in ("problem", "train") if name in group.dims]
        fits, rows = picked_fits(group, comparison.is_compared), []
        for (place, fit), counts in zip(fits.items(), count_trials(group, places), strict=True):
            picked = f"{written_setting(fit.setting)} ({fit.picks} of {fit.seeds} seeds)"
            numbers = [*map(three_digits, (fit.rmse, fit.max_error, fit.seconds)), "", ""]
            if math.isfinite(fit.coverage):
                numbers[-2:] = percentage(fit.coverage), three_digits(fit.crps)
            texts = [*map(str, place), label, picked * bool(fit.setting)]
            rows.append([*texts, *numbers, str(counts)])
        by_model.append(rows)
    rows = [row for together in zip(*by_model, strict=True) for row in together]
    texts = [*map(str.capitalize, places), "Model", "Setting picked most often"]
    caption = (
        "Medians over seeds, in the output's units. A swept model is scored at the setting that "
        "cross-validation on its training points picks; the lowest point of its curve would "
        "flatter it. For a model that gives a deviation, Coverage is the share of its 95% "
        "intervals that hold the true value, and CRPS scores prediction and deviation together; "
        f"lower is better.{_cut(len(rows), 'trials.csv')}"
    )
    headings = [*texts, "RMSE", "Max error", "Seconds", "Coverage", "CRPS", "Failed"]
    title = "Errors and picked settings"
    return ReportTable("fits", title, caption, headings, rows[:MOST_ROWS], len(texts))


def tables_of(comparison: Comparison) -> Iterator[ReportTable]:
    """Yield the tables that an experiment has results for."""
    yield standings(comparison)
    if not comparison.medians.empty:
        if comparison.unit != "problem" and comparison.overall:
            yield by_function(comparison)
        if comparison.testbeds:
            yield expected_running_times(comparison)
        yield by_problem(comparison)
        if len(comparison.labels) > 1:
            yield pair_tests(comparison)
    if comparison.is_fit:
        yield fit_details(comparison)


def status_counts(counts: Sequence[StatusCounts]) -> ReportTable:
    """Return the table that counts each method's trials by status."""
    rows = [
        [each.experiment, each.label, *(f"{count:,}" for count in each.statuses.values())]
        for each in counts
    ]
    headings = ["Experiment", "Method", *counts[0].statuses]
    return ReportTable("statuses", "Trials by status", "", headings, rows, 2)


def _cut(rows: int, whole: str) -> str:
    """Return a sentence that points to the file `whole` if the table was cut short, or nothing."""
    return f" These are {MOST_ROWS:,} of {rows:,} rows; see {whole}." * (rows > MOST_ROWS)


def _interval(pair: dict[str, float], name: str, written: Callable[[float], str]) -> str:
    """Return one effect size of a pair, with its interval in brackets if it has one."""
    value, low, high = (pair[name + end] for end in ENDS)
    if math.isnan(value):
        return ""
    return written(value) + ("" if math.isnan(low) else f" [{written(low)}, {written(high)}]")
