"""The example study's report, in a real browser."""

import numpy as np
import pytest

MEAN = "<img src=x onerror=window.injected=true> é"


@pytest.fixture(scope="module")
def opened(finished, browser):
    page = browser.new_page()
    complaints, requests = [], []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((finished[0] / "results" / "study" / "report.html").as_uri())
    page.wait_for_selector("#experiment-3 .legendtext")
    return page, complaints, requests


@pytest.fixture
def page(opened):
    return opened[0]


def chart(page, title):
    return page.locator("figure", has_text=title).locator(".chart")


def lines(page, title):
    traces = chart(page, title).evaluate("chart => chart.data")
    return {trace["name"]: trace for trace in traces if trace.get("showlegend")}


def rows(page, section):
    table = page.locator(f"{section} table").first
    return [row.split("\t") for row in table.locator("tbody tr").all_inner_texts()]


def test_it_is_self_contained_and_free_of_errors(opened):
    page, complaints, requests = opened
    assert complaints == []
    assert requests == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_labels_messages_and_the_study_stay_text(page):
    assert page.evaluate("window.injected") is None
    legend = chart(page, "branin: error against width").locator(".legendtext")
    assert legend.all_text_contents() == ["svr", "kriging", "forest", MEAN]
    assert "no luck <script>" in page.inner_text("#failures")
    assert "</pre><script>" in page.inner_text("#study")


def test_the_sweep_figure_shows_medians_and_quartiles_of_the_stored_errors(page, tree):
    title, cell = "friedman: error against width", {"problem": "friedman", "train": 20}
    errors = tree["fits/svr"].rmse.sel(cell).values
    drawn = lines(page, title)
    assert drawn["svr"]["x"] == [0.2, 0.4, 0.6]
    assert drawn["svr"]["y"] == pytest.approx(np.median(errors, axis=0))
    level = np.median(tree["fits/kriging"].rmse.sel(cell))
    assert drawn["kriging"]["y"] == pytest.approx([level] * 3)
    low, high = np.quantile(errors, [0.25, 0.75], axis=0)
    band = chart(page, title).evaluate("chart => chart.data[0].y")
    assert band[:-1] == pytest.approx([*low, *high[::-1]])


def test_the_data_profile_ends_at_the_share_solved(page, tree):
    solved = np.isfinite(tree["runs/nelder_mead"].calls_to_solve.sel(tau=0.1)).mean()
    drawn = lines(page, "Data profiles")["nelder_mead"]
    assert (drawn["x"][-1], drawn["y"][-1]) == (70, pytest.approx(float(solved)))


def test_tables_give_medians_and_failure_counts(page, tree):
    (row,) = rows(page, "#experiment-2")
    assert row[:4] == ["hills", "kriging", "", f"{np.median(tree['noisy fits/kriging'].rmse):.3g}"]
    assert ["fits", MEAN, "24", "24", "0", "0", "0"] in rows(page, "#failures")
    assert page.inner_text("#totals") == "147 trials: 123 ok, 24 failed."
