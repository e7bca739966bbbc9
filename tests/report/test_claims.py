"""What the answers, the verdict, the tables and the figures claim, for runs made up here."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from surrogate_core import open_results
from surrogate_core.analysis.best_design import best_design
from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.scores import with_summaries
from surrogate_core.analysis.tidy import tidy_columns, tidy_parts
from surrogate_core.report.charts.chart import Axis, Panel, Series
from surrogate_core.report.contents import ReportSection
from surrogate_core.report.tables import Bold
from surrogate_core.report.text import as_text_lines
from surrogate_core.results.view import StoredExperiment

BUDGET, TAUS = 8, [1e-1, 1e-3, 1e-5]


def runs(finals, start=100.0, minimum=np.nan, kind="function", first_call=None):
    """An experiment whose solvers A, B… return `finals` (problems, solvers, seeds); NaN fails.

    A run falls in two steps, from `start` or a `first_call`. Its point is (its value, its seed).
    """
    finals = np.array(finals, float)
    problems, labels = [f"p{n}" for n in range(len(finals))], list("ABC"[: finals.shape[1]])
    minima = np.broadcast_to(minimum, len(problems))
    common = {"kind": kind, "inputs": ["span", "seed"], "output": "mass", "bounds": None}
    facts = {
        name: common | {"has_known_minimum": bool(np.isfinite(known))}
        for name, known in zip(problems, minima, strict=True)
    }
    attributes = {"kind": "run", "methods": labels, "problems": json.dumps(facts), "noise": "{}"}
    nodes = {"e": xr.Dataset(attrs=attributes | {"budget": BUDGET, "budget_units": "calls"})}
    places = {"problem": problems, "seed": np.arange(finals.shape[2])}
    lowest = np.fmin.reduce(finals, axis=(1, 2))
    for label, values in zip(labels, finals.swapaxes(0, 1), strict=True):
        final = xr.DataArray(values, places)
        group = xr.Dataset(
            {"f_final": final, "budget": ("problem", [BUDGET] * len(problems))},
            {"evaluation": np.arange(1, BUDGET + 1), "tau": TAUS},
            {"swept": []},
        )
        zero, first = 0 * final, first_call or start
        best = final.where(group.evaluation >= BUDGET - 1, (start + 3 * final) / 4)
        nodes[f"e/{label}"] = group.assign(
            status=xr.where(final.isnull(), "error", "ok"),
            f_start=zero + first,
            f_reference=("problem", np.where(np.isnan(minima), lowest, minima)),
            best=best.where(group.evaluation > 4, first),
            calls_to_solve=zero + group.tau * np.inf,
            x_final=xr.concat([final, zero + final.seed], "input").transpose(..., "input"),
            outputs_final=final * xr.DataArray([1, 2], {"output": ["mass", "lift"]}),
            evaluations=zero + BUDGET - (label == "B"),
            inputs=group.budget * 0 + 2,
            **dict.fromkeys(["evaluations_failed", "evaluations_outside", "seconds"], zero),
        )
    return StoredExperiment(with_summaries(xr.DataTree.from_dict(nodes))["e"])


def test_ranks_against_budget_tie_until_the_runs_differ_and_put_failures_last():
    finals = [[[1], [2], [np.nan]], [[1], [3], [2]]]
    for minimum in (0.0, np.nan):
        charts = ReportSection.of(runs(finals, minimum=minimum)).charts
        (panel,) = next(each for each in charts if each.name == "rank-against-budget").panels
        assert panel.series[0].x.tolist() == [1, 2, 5, 8]
        assert [each.y[:2].tolist() for each in panel.series] == [[1.75] * 2, [1.75] * 2, [2.5] * 2]
        assert [each.y[-1] for each in panel.series] == [1, 2.5, 2.5]


def test_the_variants_of_one_function_count_once():
    def compared(finals, functions):
        experiment = runs(finals, minimum=0, kind="suite")
        facts = json.loads(experiment.node.attrs["problems"])
        for each, function in zip(facts.values(), functions, strict=True):
            each["coordinates"] = {"function": function}
        experiment.node.attrs["problems"] = json.dumps(facts)
        return Comparison(StoredExperiment(experiment.node))

    # A is ten times better on 30 instances of one function, and worse on five other functions.
    finals = [[[0.1], [1]]] * 30 + [[[2.0 + k], [1]] for k in range(5)]
    assert compared(finals, map(str, range(35))).across.winner == "A"
    grouped = compared(finals, "a" * 30 + "bcdef")
    logs = np.log10([0.1, 2, 3, 4, 5, 6])
    assert (grouped.across.winner, grouped.order) == (None, ["B", "A"])
    assert grouped.across.pair("A", "B").p == pytest.approx(stats.wilcoxon(logs).pvalue)
    assert grouped.overall[1]["A"] == pytest.approx(10 ** logs.mean() / 100)
    assert not compared(finals, "a" * 30 + "b" * 5).is_across


def test_only_a_suite_is_solved_against_the_best_value_found():
    finals = [[[0], [5]], [[50], [50.001]], [[20], [np.nan]]]
    section = ReportSection.of(runs(finals, kind="suite"))
    assert column(section.tables["standings"], "Solved 1e-1") == {"A": "100%", "B": "67%"}
    assert column(section.tables["standings"], "Solved 1e-5") == {"A": "100%", "B": "0%"}
    assert "lowest value that any run found" in section.tables["standings"].caption
    assert panels(section, "data-profiles")
    assert not Comparison(runs(finals)).solvable
    assert not Comparison(runs([[[0]], [[1]]], kind="suite")).solvable


def column(table, heading):
    return {row[0]: row[table.headings.index(heading)] for row in table.rows}


def panels(section, name):
    return next(chart for chart in section.charts if chart.name == name).panels


def dots(panel, note=""):
    return {s.label: s.y[0] for s in panel.series if s.style == "dot" and s.note == note}


def test_without_a_known_minimum_the_answer_leads_and_nothing_is_solved():
    section = ReportSection.of(runs([[[1.5, 1.125]]]))
    text = "\n".join(as_text_lines(section))
    assert text.startswith(
        "e: The best design found for p0 has mass = 1.125.\n"
        "  Inputs:\n    span = 1.125\n    seed = 1\n"
        "  Other outputs:\n    lift = 2.25\n"
        "  A found it with seed 1, and its budget of 8 calls ran out."
    )
    assert not re.search("solved|gap", text.lower())
    assert section.tables["standings"].rows == [["A", "1.3125", "2 of 2", "0 of 2"]]
    assert [chart.name for chart in section.charts] == ["convergence", "cost"]
    (panel,) = panels(section, "convergence")
    assert (panel.y.title, panel.series[0].y[0], panel.series[0].y[-1]) == ("mass", 100, 1.3125)


def test_the_best_design_is_that_of_the_lowest_run():
    experiment = runs([[[3, np.nan, 4], [5, 6, -2]], [[np.nan] * 3] * 2])
    best = best_design(experiment, "p0")
    assert (best, best.value, best.found_by) == ({"span": -2, "seed": 2}, -2, "B")
    assert best.outputs == {"mass": -2, "lift": -4}
    (answer,) = ReportSection.of(experiment).findings
    assert "in 7 of the 8 calls allowed" in answer.notes[0]


def test_a_store_that_graded_runs_against_each_other_is_scored_again():
    experiment = runs([[[1.5, 2.5], [7, 9]]])
    old = experiment.group("summary").drop_vars("measure")
    experiment.node["summary"] = xr.DataTree(old.assign(score=old.score * 0 - 8))
    assert Comparison(experiment).medians.to_numpy().tolist() == [[2, 8]]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    ("low", "high", "start", "first_call", "is_tie"),
    [
        (0.217246, 0.217301, 3, 3, True),
        (8.29, 8.31, 20, 20, False),
        (-8.31, -8.29, 20, 20, False),
        (1e-20, 1e-14, 1, 1, True),  # both have found 0
        (1e6 + 1, 1e6 + 2, 1e6 + 9, 1e6 + 9, False),  # a large constant
        (8.29, 9.07, 20, 1e20, False),  # a penalty at the start
        (5 + 1e-12, 5 + 4e-12, 5 + 4e-12, 9, True),  # both leap to the minimum
    ],
)
def test_values_tie_only_where_the_difference_is_small_in_any_unit(
    low, high, start, first_call, is_tie, unit
):
    finals = np.array([[[low], [high]]]) + 1e-4 * (high - low) * np.arange(8)
    comparison = Comparison(runs(unit * finals, unit * start, first_call=unit * first_call))
    pair = comparison.within["p0"].pair("B", "A")
    assert (pair.ties, pair.better) == ((8, None) if is_tie else (0, "A"))
    if not is_tie:
        assert pair.difference == pytest.approx(unit * (high - low))
        assert len(set(map(comparison.measures["p0"].written, comparison.medians.iloc[0]))) == 2


def test_across_problems_in_different_units_only_the_signs_count():
    finals = np.ones((12, 2, 1))
    finals[:, 1, 0] += [0.1] * 10 + [-1e6] * 2
    ranking = Comparison(runs(finals, minimum=[0] + [np.nan] * 11)).across
    assert ranking.pairs.p.item() == pytest.approx(stats.binomtest(10, 12).pvalue)
    assert (ranking.winner, ranking.pairs.ratio.isna().all()) == ("A", True)


def test_a_value_below_the_stated_minimum_is_pointed_out():
    below, level = (
        ReportSection.of(runs([[[value]]], minimum=0)).findings[0] for value in (-1, -1e-15)
    )
    assert "below the stated minimum, 0," in below.notes[-1]
    assert "below" not in level.notes[-1]


def test_runs_that_pass_a_wrong_minimum_do_not_tie():
    finals = np.add.outer([3.3, 3.5], np.arange(8) / 100)
    section = ReportSection.of(runs([finals], minimum=4.5))
    assert section.verdict.winners == {"p0": "A"}
    assert not any("Solved" in heading for heading in section.tables["standings"].headings)


def test_a_call_below_the_best_design_is_pointed_out():
    experiment = runs([[[9.07]]])
    assert "One call" not in " ".join(ReportSection.of(experiment).findings[0].notes)
    experiment.trials["A"]["f_reference"] = "problem", [8.29]
    assert ReportSection.of(experiment).findings[0].notes[-1].startswith("One call gave 8.29,")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "minimum"), [("built-in", 0), ("function", np.nan)])
def test_the_verdict_the_tables_and_the_figures_agree(seed, kind, minimum):
    """Scores over many decades and an even number of seeds, where kinds of average differ most."""
    finals = 10 ** np.random.default_rng(seed).uniform(-7, 0, (2, 3, 4))
    finals[0, 0, 0] = np.nan
    section = ReportSection.of(runs(finals, 1.0, minimum, kind))
    medians, table = (
        np.median(np.nan_to_num(finals, nan=np.inf), axis=2),
        section.tables["problems"],
    )
    for row, panel in enumerate(panels(section, "convergence")):
        cells = dict(zip("ABC", table.rows[row][-3:], strict=True))
        assert list(map(float, cells.values())) == pytest.approx(medians[row], rel=5e-3)
        assert [line.y[-1] for line in panel.series[:3]] == pytest.approx(medians[row])
        assert list(dots(panel, "returned").values()) == pytest.approx(medians[row])
        leader = section.comparison.leader(f"p{row}")
        assert [m for m in cells if isinstance(cells[m], Bold)] == [leader]
        assert leader == "ABC"[medians[row].argmin()]
        quoted = re.findall(r"(\S+) for ([ABC])", section.verdict.details[row])
        assert quoted == [(cells[m], m) for m in (leader, "ABC"[medians[row].argsort()[1]])]

    standings = section.tables["standings"]
    assert column(standings, "Failed") == {"A": "1 of 8", "B": "0 of 8", "C": "0 of 8"}
    assert section.failures == ["A: 1 of 8 trials failed"]
    if kind == "built-in":
        means = dict(zip("ABC", stats.gmean(medians), strict=True))
        assert dots(panels(section, "cost")[0]) == pytest.approx(means)
        assert column(standings, "Gap left") == {m: f"{mean:.3g}" for m, mean in means.items()}
        assert column(standings, "Solved 1e-3")["A"] == f"{np.mean(finals[:, 0] <= 1e-3):.0%}"
        assert "solved" not in panels(section, "data-profiles")[0].y.title


def test_the_table_of_trials_has_the_points_and_outputs_by_name():
    experiments = [runs([[[3, 4]], [[5, 6]]])]
    table = pd.concat(tidy_parts(experiments))[tidy_columns(experiments)]
    assert table[["seed", "span", "seed_", "lift"]].to_numpy().tolist() == [
        [0, 3, 0, 6],
        [1, 4, 1, 8],
        [0, 5, 0, 10],
        [1, 6, 1, 12],
    ]


def test_a_dot_under_others_is_drawn_larger():
    series = [Series("m", "dot", [x], [1.0]) for x in (1, 1000, 1.01, 1)]
    assert Panel("", Axis("", is_log=True), Axis(""), series).dot_depths() == [2, 0, 1, 0]


@pytest.fixture(scope="module")
def fits(finished):
    return ReportSection.of(StoredExperiment(open_results(finished[0] / "results/study")["fits"]))


def test_a_sweep_marks_the_setting_that_the_table_names(fits, tree):
    svr = tree["fits/svr"].dataset.sel(train=20)
    for panel in panels(fits, "sweep-width"):
        (mark,) = (each for each in panel.series if (each.label, each.note) == ("svr", "picked"))
        picks = svr.cv_rmse.sel(problem=panel.title).idxmin("width").to_series().value_counts()
        assert picks[mark.x[0]] == picks.max()
        assert mark.y[0] == svr.rmse.sel(problem=panel.title, width=mark.x[0]).median()
        setting = f"width = {mark.x[0]:g} ({picks.max()} of 3 seeds)"
        assert [panel.title, "20", "svr", setting] in [row[:4] for row in fits.tables["fits"].rows]


def test_failures_add_up_alike_in_the_text_and_the_tables(fits):
    label = fits.comparison.labels[-1]
    assert fits.failures == [
        f"{label}: 24 of 48 trials failed",
        f"{label}: 24 cross-validations failed",
    ]
    assert column(fits.tables["standings"], "Failed")[label] == "24 of 48; 24 cross-validations"
    cells = [row[-1] for row in fits.tables["fits"].rows if row[2] == label]
    assert cells == ["6 of 12; 6 cross-validations"] * 4


def test_the_answer_to_a_fit_is_the_error_of_the_model_that_is_handed_out(root):
    results = open_results(root / "tests/formats/1")
    answers = ReportSection.of(StoredExperiment(results["fits"])).findings
    assert [each.problem for each in answers] == ["table", "function", "command"]
    for answer in answers:
        model = results.best_model(problem=answer.problem)
        is_same = answer.headline.endswith(f"is {model.label}, with an RMSE of {model.rmse:.3g}.")
        # The study limited the table's fits to fewer rows than its refit has.
        assert is_same == (answer.problem != "table")
        assert answer.notes[-1].endswith("with its own RMSE.") != is_same
