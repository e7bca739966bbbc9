"""The adaptive design: where its points go, when it stops, and what it pays for."""

import numpy as np
import pytest
from scipy.stats import qmc

from surrogate_core import AutoSurrogate
from surrogate_core.core.errors import CannotCall, InputError
from surrogate_core.designs.adaptive import design as adaptive
from surrogate_core.designs.adaptive.neighbours import cell_shares
from surrogate_core.designs.adaptive.variance import Posterior, pick
from surrogate_core.designs.fixed import maximin_lhs
from surrogate_core.models.gp.correlation import GAUSSIAN
from surrogate_core.models.gp.covariance import Covariance
from surrogate_core.pipeline import stages
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.sources.formula import Formula
from surrogate_core.study.load import load_study
from surrogate_core.trials.adaptive_design import make_adaptive_design, sample
from surrogate_core.trials.fit import fit_and_score
from surrogate_core.trials.sampling import Sampling

SQUARE = qmc.Sobol(2, rng=0).random(1024)


def design_of(problem, points, until=None, **noise):
    return make_adaptive_design(Sampling((problem,), 0, points, until, 4, noise), 0, lambda: None)


def on_square(function):
    return Formula.on_box(function, 0, [(0, 1), (0, 1)]).problem


def nrmse(function, X, points=SQUARE):
    y, truth = (np.array(list(map(function, each))) for each in (X, points))
    return np.sqrt(np.mean((AutoSurrogate().fit(X, y).predict(points) - truth) ** 2)) / truth.std()


def test_each_pick_removes_the_most_variance_as_a_full_solve_finds_it():
    rng = np.random.default_rng(0)
    called, cloud, points, weights = *(rng.random((n, 2)) for n in (6, 50, 12)), rng.random(50)

    def left(X):
        cross, own = (np.exp(-9 * ((X[:, None] - b) ** 2).sum(axis=2)) for b in (cloud, X))
        return weights @ (1 - (cross * np.linalg.solve(own + 1e-3 * np.eye(len(X)), cross)).sum(0))

    expected = [0]
    for _ in range(4):
        others = set(range(12)) - set(expected)
        expected.append(
            min(others, key=lambda k: left(np.vstack([called, points[[*expected, k]]])))
        )
    kernel = Covariance(lambda X: np.array(3 * X.T, order="C"), np.empty(0), GAUSSIAN, 1e-3)
    views = [(Posterior(kernel, called, cloud), weights)]
    assert pick(views, points, np.ones(12), fixed=1, count=5) == expected


def test_it_stops_at_a_true_error_that_a_larger_latin_hypercube_misses():
    bump = PROBLEMS["bump"]
    design = design_of(bump.problem, 200, until=0.1)
    (*earlier, last), count = design["estimated_nrmse"], len(design["y"])
    assert last <= 0.1 < np.nanmin(earlier, initial=1) and count < 80
    hypercubes = (maximin_lhs(count + 10, 2, np.random.default_rng(seed)) for seed in range(3))
    assert nrmse(bump, design["x"]) < min(0.1, np.median([nrmse(bump, X) for X in hypercubes]))


def test_an_exact_fit_is_trusted_only_after_three_batches_and_noise_never_is():
    plane = on_square(lambda x: x[0] + 2 * x[1])
    assert len(design_of(plane, 40, until=0.01)["y"]) == 16 + 3 * 4
    noisy = design_of(plane, 36, until=0.01, absolute=0.1)
    assert len(noisy["y"]) == 36 and noisy["estimated_nrmse"][-1] > 0.1
    np.testing.assert_allclose(noisy["clean"], noisy["x"] @ [1, 2])


def test_a_constant_output_fills_the_space_and_meets_no_goal():
    design = design_of(on_square(lambda x: 1.0), 32, until=0.5)
    assert len(design["y"]) == 32 and np.isnan(design["estimated_nrmse"]).all()
    assert np.linalg.norm(SQUARE[:, None] - design["x"], axis=2).min(axis=1).max() < 0.2


def test_it_keeps_out_of_a_region_where_calls_fail_and_counts_no_error_there():
    def wave(x):
        return np.sin(5 * x[0]) * np.exp(x[1]) if x.sum() < 1 else np.nan

    design = design_of(on_square(wave), 100, until=0.02)
    has_failed = np.isnan(design["y"])
    assert len(has_failed) < 60 and has_failed[16:].mean() < 0.3  # half of the square fails
    assert nrmse(wave, design["x"][~has_failed], SQUARE[SQUARE.sum(axis=1) < 1]) < 0.03


def test_a_fixed_input_and_calls_that_mostly_fail_leave_a_sound_design():
    problem = Formula.on_box(np.sum, 0, [(0, 1), (2, 2), (0, 1)]).problem
    design = design_of(problem, 32, until=0.01, failures=0.8)
    assert len(np.unique(design["x"], axis=0)) == 32 and (design["x"][:, 1] == 2).all()
    assert np.isnan(design["estimated_nrmse"]).all()  # too few calls have tested the model


def test_weights_turn_a_mean_over_crowded_points_into_one_over_the_space():
    X = np.random.default_rng(0).random((60, 2)) ** [3, 1]
    y = X[:, 0] + np.sin(3 * X[:, 1]) / 10
    shares = cell_shares(X, y, SQUARE)
    assert shares @ X[:, 0] == pytest.approx(0.5, abs=0.03) and X[:, 0].mean() < 0.35

    def scores(**weights):
        train = {"unit": X, "y": y} | weights
        return fit_and_score(
            "p", 0, "sklearn.dummy:DummyRegressor", {"strategy": "constant", "constant": 0}, train
        )

    # The error of predicting 0 is the output itself, whose moments over the square are known.
    truth, weighted = SQUARE[:, 0] + np.sin(3 * SQUARE[:, 1]) / 10, scores(weights=shares)
    assert weighted["rmse"] == pytest.approx(np.sqrt(np.mean(truth**2)), rel=0.06)
    assert weighted["rmse"] / weighted["nrmse"] == pytest.approx(truth.std(), rel=0.06)
    pooled = np.sqrt(weighted["fold_share"] @ weighted["fold_nrmse"] ** 2)
    assert pooled == pytest.approx(weighted["nrmse"]) and scores()["rmse"] < 0.8 * weighted["rmse"]


def run(rig, train, rest="", **options):
    """The calls that `plan` expects of a study's adaptive design, and its record."""
    rig.rest = f"design: adaptive\n    train: {train}\n    models: [auto]\n    {rest}"
    (pipeline := rig.pipeline(**options)).begin()
    [forecast] = stages.calls_to_come(pipeline)
    pipeline.ledgers.save_designs()
    [sampling] = pipeline.plan.experiments[0].experiment.costly_samplings[0]
    return forecast.for_runs, sample(sampling, lambda: None)


def test_no_call_is_paid_twice_whatever_changes(rig, monkeypatch):
    rig.function("return {'u': abs(a - b * b), 'v': a * b}", "a, b")
    rig.entry, rig.bounds = 'use: "fn:f", output: u', "{b: [0, 1], a: [0, 2]}"
    due, first = run(rig, 22)
    assert due == rig.paid() == 22

    # Another version, or another machine's rounding, would now choose other points.
    monkeypatch.setattr(adaptive, "LEAST_CLOUD", 512)
    due, longer = run(rig, 28)
    assert (due, rig.paid()) == (6, 6 + 1)  # with a spot check
    np.testing.assert_array_equal(longer["x"][:22], first["x"])

    rig.entry, rig.bounds = 'use: "fn:f", output: [v, u]', "{a: [0, 2], b: [0, 1]}"
    due, both = run(rig, 28, "parallel: 2")
    assert due == rig.paid() == both["inherited"] == 0
    a, b = both["x"].T
    np.testing.assert_array_equal(np.transpose([b, a]), longer["x"])
    np.testing.assert_allclose(both["y"].T, [abs(a - b * b), a * b])

    rig.bounds = "{a: [0, 4], b: [0, 1]}"
    due, wider = run(rig, 44)
    assert (due, rig.paid(), wider["inherited"]) == (16, 16 + 1, 28)
    assert (wider["x"][28:, 0] > 2).sum() >= 8


def test_it_takes_over_a_design_that_it_replaces_but_not_one_that_it_is_compared_with(rig):
    rig.function("return abs(a - 0.3)")
    rig.design(20)
    rig.paid()
    problem = f"p: {{{rig.entry}, bounds: {rig.bounds}}}"
    rival = f"\n  lhs: {{problems: {{{problem}}}, train: 20, models: [auto]}}"
    assert run(rig, 20, rival)[1]["inherited"] == 0
    assert rig.paid() == 4 + 1  # the two share their first 16 points
    assert run(rig, 26, "parallel: 2")[1]["inherited"] == 24
    assert rig.paid() == 2 + 1


def test_typed_inputs_are_called_once_each_until_none_is_left(rig):
    rig.function("return n ** 1.5 * len(metal)", "n, metal")
    rig.bounds = "{n: {range: [1, 7], integer: true}, metal: {choices: [tin, iron, steel]}}"
    found = run(rig, "{until: 1.0e-12, max: 100}")[1]
    assert sorted(map(tuple, found["x"])) == [(n, k) for n in range(1, 8) for k in range(3)]
    assert rig.paid() == 21 and found["estimated_nrmse"][-1] < 0.01


def test_a_misspelt_output_stops_it_after_one_batch(rig):
    rig.function("return {'u': a, 'v': a}")
    rig.entry += ", output: [u, w]"
    with pytest.raises(CannotCall, match="no output 'w'"):
        run(rig, 100)
    assert rig.paid() == 16


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("train: {until: 0.1, max: 50}", "Only design: adaptive can stop"),
        ("parallel: 2", "with solvers, or with design: adaptive"),
        ("design: adaptive, train: {until: 0.1}", "Give the goal and the most points"),
        ("design: adaptive, train: {until: 2%, max: 50}", "such as 0.02 for 2%, not '2%'"),
        ("design: adaptive, train: {until: 2, max: 50}", "between 0 and 1"),
        ("design: adaptive, train: {untill: 0.1, max: 50}", "Did you mean 'until'"),
        ("design: adaptive, train: {until: 0.1, max: [20, 50]}", "Give one size"),
        ("design: adaptive, train: {until: 0.1, max: 2001}", "at most 2,000 points"),
        ("design: adaptive, train: {until: 0.1, max: {per_input: 9}}", "of the model 'auto'"),
    ],
)
def test_a_mistake_is_explained(write, keys, message):
    path = write(f"experiments:\n  e: {{problems: branin, models: kriging, {keys}}}")
    with pytest.raises(InputError, match=message):
        load_study(path)
