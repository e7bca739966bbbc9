"""The example study's report, in a real browser."""

import shutil
import subprocess

import numpy as np
import pytest

MEAN = "<img src=x onerror=window.injected=true> é"


def visit(browser, report, width=1280, **device):
    page = browser.new_page(viewport={"width": width, "height": 720}, **device)
    complaints, requests = [], []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    page.wait_for_function("unfolded().length === 0")
    return page, complaints, requests


@pytest.fixture(scope="module")
def report(finished):
    return finished[0] / "results" / "study" / "report.html"


@pytest.fixture(scope="module")
def opened(report, browser):
    return visit(browser, report)


@pytest.fixture
def page(opened):
    return opened[0]


def chart(page, name, experiment=1):
    return page.locator(f"#experiment-{experiment} figure[data-name='{name}'] .chart")


def lines(page, name, experiment=1, panel=""):
    traces = chart(page, name, experiment).evaluate("chart => chart.data")
    return {
        each["name"]: each for each in traces if "name" in each and each["xaxis"] == f"x{panel}"
    }


def rows(page, table):
    return [row.split("\t") for row in page.locator(f"{table} tbody tr").all_inner_texts()]


def test_it_is_self_contained_and_free_of_errors(opened):
    page, complaints, requests = opened
    assert complaints == []
    assert requests == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_first_screen_has_every_verdict_as_the_terminal_gave_it(page, finished):
    headlines = page.locator(".verdict .headline")
    assert headlines.last.bounding_box()["y"] < 700
    assert all(text in " ".join(finished[1].split()) for text in headlines.all_inner_texts())
    assert f"{MEAN}: 24 of 48 trials" in page.locator(".verdict").first.inner_text()


def test_labels_messages_and_the_study_stay_text(page):
    assert page.evaluate("window.injected") is None
    legend = chart(page, "sweep-width").locator(".legendtext")
    assert legend.all_text_contents() == ["svr", "kriging", "forest", MEAN]
    assert "no luck <script>" in page.inner_text("#failures")
    assert "</pre><script>" in page.inner_text("#study")


def test_a_method_has_one_colour_throughout(page):
    colours = {
        lines(page, name)["kriging"]["line"]["color"] for name in ("ranks", "learning-curves")
    }
    assert colours == {lines(page, "cost", 2)["kriging"]["marker"]["color"]}


def test_the_sweep_figure_shows_medians_and_quartiles_of_the_stored_errors(page, tree):
    cell = {"problem": "branin", "train": 20}
    errors, drawn = tree["fits/svr"].rmse.sel(cell).values, lines(page, "sweep-width")
    assert drawn["svr"]["x"] == [0.2, 0.4, 0.6]
    assert drawn["svr"]["y"] == pytest.approx(np.median(errors, axis=0), rel=1e-4)
    level = np.median(tree["fits/kriging"].rmse.sel(cell))
    assert drawn["kriging"]["y"] == pytest.approx([level] * 2, rel=1e-4)
    low, high = np.quantile(errors, [0.25, 0.75], axis=0)
    band = chart(page, "sweep-width").evaluate("chart => chart.data[0].y")
    assert band == pytest.approx([*low, *high[::-1]], rel=1e-4)


def test_learning_curves_predictions_and_heat_maps_show_the_stored_numbers(page, tree):
    kriging = tree["fits/kriging"].dataset.sel(problem="friedman")
    drawn = lines(page, "learning-curves", panel=2)["kriging"]
    assert drawn["y"] == pytest.approx(kriging.nrmse.median("seed").values, rel=1e-4)
    drawn = lines(page, "predictions", panel=2)["kriging"]
    assert drawn["y"] == pytest.approx(kriging.predicted.sel(seed=0, train=20).values, rel=1e-4)
    assert drawn["x"] == pytest.approx(tree["fits/designs"].y_test[1, 0, :100].values, rel=1e-4)
    heat = page.locator("figure[data-name^=heat-map] .chart").evaluate("chart => chart.data[0].z")
    mean = np.log10(tree[f"fits/{MEAN}"].nrmse[0, :, 1, 0, 0].median().item())
    assert heat == [[pytest.approx(mean, rel=1e-4), None]] * 2


def test_profiles_end_at_the_share_solved_and_convergence_starts_at_the_whole_gap(page, tree):
    solved = float(np.isfinite(tree["runs/nelder_mead"].calls_to_solve.sel(tau=0.1)).mean())
    drawn = lines(page, "data-profiles", 3)["nelder_mead"]
    assert (drawn["x"][-1], drawn["y"][-1]) == (70, pytest.approx(solved, rel=1e-4))
    assert lines(page, "performance-profiles", 3)["nelder_mead"]["y"][-1] == drawn["y"][-1]
    assert lines(page, "convergence", 3)["nelder_mead"]["y"][0] == 1


def test_tables_give_medians_and_failure_counts(page, tree):
    (row,) = rows(page, "#experiment-2 .fits")
    assert row[:4] == ["hills", "kriging", "", f"{np.median(tree['noisy fits/kriging'].rmse):.3g}"]
    assert ["fits", MEAN, "24", "24", "0", "0", "0"] in rows(page, "#failures")
    assert page.inner_text("#totals") == "147 trials: 123 ok, 24 failed."


def test_a_failure_s_replay_command_works(page, finished, surrogate, tmp_path):
    command = page.locator("#failures pre").first.inner_text().split()
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    assert "no luck" in surrogate(*command[1:], cwd=folder, expect=3)


def test_tables_sort_and_folded_figures_are_drawn(page):
    table = "#experiment-1 .fits"
    for direction in (1, -1):
        page.locator(f"{table} th", has_text="RMSE").click()
        errors = [direction * float(row[4]) for row in rows(page, table)]
        assert errors == sorted(errors)
    page.locator("#experiment-1 summary", has_text="error against width: branin and").click()
    chart(page, "training-error-width").scroll_into_view_if_needed()
    chart(page, "training-error-width").locator(".legendtext").first.wait_for()


def ticks(figure, axis):
    return figure.locator(f".{axis}tick text").all_text_contents()


@pytest.mark.parametrize(
    ("name", "experiment", "axis", "zoomed"),
    [
        ("data-profiles", 3, "y", [0.52, 0.58]),
        ("learning-curves", 1, "x", [12, 14]),
        ("performance-profiles", 3, "x", [0.05, 0.2]),
        ("ranks", 1, "x", [1.2, 1.7]),
    ],
)
def test_a_zoomed_axis_has_numbers_and_resetting_restores_it(page, name, experiment, axis, zoomed):
    figure = chart(page, name, experiment)
    before = ticks(figure, axis)
    zoom = {f"{axis}axis.range[{end}]": value for end, value in enumerate(zoomed)}
    figure.evaluate("(chart, zoom) => Plotly.relayout(chart, zoom)", zoom)
    assert len(set(ticks(figure, axis)) - set(before)) >= 2
    figure.locator("[data-title='Reset axes']").dispatch_event("click")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert ticks(figure, axis) == before


def test_a_heat_map_s_hover_names_its_settings(page):
    figure = page.locator("figure[data-name^=heat-map] .chart")
    cells = figure.locator(".nsewdrag").first
    box = cells.bounding_box()
    cells.hover(position={"x": box["width"] * 0.1, "y": box["height"] * 0.1}, force=True)
    figure.locator(".hovertext").wait_for()
    assert figure.locator(".hovertext").text_content().startswith("method_ = plainwidth = 0.6")


def test_on_a_phone_panels_stack_and_a_swipe_scrolls(browser, report):
    page, complaints, _ = visit(browser, report, 390, has_touch=True, is_mobile=True)
    figure = chart(page, "data-profiles", 3)
    figure.scroll_into_view_if_needed()
    boxes = [panel.bounding_box() for panel in figure.locator(".nsewdrag").all()]
    assert len({box["y"] for box in boxes}) == 3
    assert min(box["width"] for box in boxes) > 250

    before, touch = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    middle = boxes[1]["y"] + boxes[1]["height"] / 2
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
        point = {"x": 200, "y": middle - 20 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"scrollY > {before} + 50")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert complaints == []


def test_print_has_what_the_folds_hold(browser, report, needs, tmp_path):
    page, complaints, _ = visit(browser, report)
    folded = page.locator("details:not([open])").count()
    page.pdf(path=tmp_path / "page.pdf")
    text = subprocess.check_output([needs("pdftotext"), tmp_path / "page.pdf", "-"])
    # Each of the folded figures has the axis title on two panels.
    titles = page.locator("details figure h3").all_text_contents()
    assert text.count(b"Largest training error\n") == 2 * len(titles) > 0
    assert page.locator("details:not([open])").count() == folded > 0
    assert complaints == []


ODD = """
seeds: 2
experiments:
  one: {problems: [branin], seeds: 1, budget: 9, solvers: [nelder_mead]}
  ties: {problems: [branin], budget: 9, solvers: {a: {use: cobyqa}, b: {use: cobyqa}}}
  same seeds: {problems: [mw07_rosenbrock], seeds: 9, budget: 20, solvers: [cobyqa, nelder_mead]}
  all failed:
    problems: [branin]
    test: none
    models:
      a: {use: "sklearn.svm:SVR", sweep: {C: [-1, -2]}}
      b: {use: "sklearn.svm:SVR", params: {C: -3}}
  half failed:
    problems: [branin]
    test: none
    models: {a: {use: "sklearn.svm:SVR", sweep: {C: [-1, -2], tol: [1, 2]}}, quadratic: }
"""


def test_studies_with_nothing_to_tell_give_true_pages(browser, surrogate, tmp_path):
    (tmp_path / "odd.yaml").write_text(ODD)
    assert "Warning" not in surrogate("run", "odd.yaml", cwd=tmp_path, expect=3)
    page, complaints, _ = visit(browser, tmp_path / "results/odd/report.html")
    assert complaints == []
    assert [
        " ".join(text.split()[:3]) for text in page.locator(".verdict .headline").all_inner_texts()
    ] == [
        "Only nelder_mead has",
        "The methods tie:",
        "No clear winner;",
        "Every finished trial",
        "Use quadratic on",
    ]
    assert "Seeds change nothing here" in page.inner_text("#experiment-3")
    assert "nan" not in page.inner_text("body").lower().split()
