"""What a study says of the model that it hands out."""

from itertools import product

import numpy as np
import pytest

from surrogate_core import open_results
from surrogate_core.analysis.model_selection import ModelSelector
from surrogate_core.core.errors import InputError
from surrogate_core.report.contents import ReportSection
from surrogate_core.results.view import StoredExperiment
from surrogate_core.study.load import load_study

STUDY = """
seeds: 3
experiments:
  grown:
    problems: {rate: {use: "lab:rate", bounds: {a: [0, 1], b: [0, 1]}}}
    train: 10
    models: [kriging, quadratic]
  grid:
    problems: {rate: {use: "lab:rate", bounds: {a: [0, 1], b: [0, 1]}}}
    design: factorial
    train: [9, 20]
    models: [kriging]
  seeds: {problems: [branin], models: [quadratic]}
  decades:
    problems: [genz_corner, branin]
    design: central_composite
    test: 100
    seeds: 1
    models: [quadratic]
"""
LAB = "import math\n\ndef rate(a, b):\n    return math.sin(3 * a) * math.exp(b)\n"


@pytest.fixture(scope="module")
def results(surrogate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chosen")
    (folder / "lab.py").write_text(LAB)
    (folder / "study.yaml").write_text(STUDY)
    surrogate("run", "study.yaml", "--workers", 1, cwd=folder)
    return open_results(folder / "results/study")


@pytest.mark.slow
def test_a_model_refitted_to_every_seed_s_calls_states_its_own_error(results):
    model, points = (
        results.best_model("grown", model="kriging"),
        np.random.default_rng(0).random((300, 2)),
    )
    errors = model.predict(points) - np.sin(3 * points[:, 0]) * np.exp(points[:, 1])
    assert len(model.data) == 30
    assert 1 / 5 < model.rmse / np.sqrt(np.mean(errors**2)) < 5
    assert model.rmse < results["grown/kriging"].rmse.median() / 10


@pytest.mark.slow
def test_a_simulator_s_factorials_are_whole_and_their_error_is_called_unknown(results):
    for size, levels in ((9, 3), (20, 4)):
        x = results["grid/designs"].x.sel(problem="rate", train=size, seed=1).dropna("point")
        assert x.values == pytest.approx(np.array([*product(np.linspace(0, 1, levels), repeat=2)]))
    model, [answer] = (
        results.best_model("grid"),
        ReportSection.of(StoredExperiment(results["grid"])).findings,
    )
    assert len(model.data) == 16
    assert "unknown between the levels" in repr(model)
    assert "between its levels is unknown" in " ".join(answer.notes)
    assert answer.headline.endswith(f"{model.rmse:.3g}.")


@pytest.mark.slow
def test_the_page_has_interval_scores_and_log_axes_where_they_apply(results):
    table = ReportSection.of(StoredExperiment(results["grown"])).tables["fits"]
    crps = {row[1]: row[table.headings.index("CRPS")] for row in table.rows}
    assert float(crps["kriging"]) == pytest.approx(
        np.median(results["grown/kriging"].crps), rel=0.01
    )
    assert crps["quadratic"] == ""
    for name, is_log in (("decades", True), ("grown", False)):
        panel = next(
            c
            for c in ReportSection.of(StoredExperiment(results[name])).charts
            if c.name == "predictions"
        ).panels[0]
        assert panel.x.is_log == panel.y.is_log == is_log
        assert not is_log or all((np.asarray(each.y) > 0).all() for each in panel.series)


@pytest.mark.slow
def test_a_failed_seed_ranks_last_in_the_stated_error_as_on_the_page(results):
    experiment = results.copy(deep=True).load()["seeds"]
    fits = experiment["quadratic"]
    errors = np.sort(fits.rmse.values[0])
    fits.status.values[0, fits.rmse.values[0].argmin()] = "error"
    assert ModelSelector(StoredExperiment(experiment)).recipe("branin").rmse == errors[2]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("design: box_behnken", "3 inputs or more"),
        ("design: central_composite, train: 20", "size of its own"),
        ("design: factorial, train: 3", "take 4 points"),
    ],
)
def test_a_classical_design_that_cannot_be_made_is_refused(write, entry, message):
    path = write(f"experiments:\n  e: {{problems: [branin], models: [kriging], {entry}}}")
    with pytest.raises(InputError, match=message):
        load_study(path)
