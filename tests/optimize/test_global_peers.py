"""The global peers on design problems, through the referee."""

import platform
from dataclasses import replace

import numpy as np
import pytest

from surrogate_core import InputError
from surrogate_core.core.errors import CannotCall
from surrogate_core.core.space import Space
from surrogate_core.sources.formula import Formula
from surrogate_core.study.load import load_study
from surrogate_core.study.registry import BUILT_IN
from surrogate_core.trials.run import run_solver

SPACE = Space.of(
    {
        "thickness": {"range": [0.01, 100], "log": True},
        "fixed": 3,
        "ribs": {"range": [2, 5], "integer": True},
        "material": {"choices": ["steel", "titanium"]},
    }
)


def sizing(x):
    """The lowest value is 1, at a thickness of 1, where the limit is active."""
    size = np.log10(x[0])
    return [(size + 1) ** 2 + (x[2] - 3) ** 2 + 1 - x[3], -size]


@pytest.fixture(
    params=[
        "optuna_tpe",
        "egobox",
        pytest.param("nomad", marks=pytest.mark.slow),
        "cobyqa_multistart",
        "differential_evolution",
        pytest.param("optuna_gp", marks=pytest.mark.slow),
    ]
)
def run(request, library):
    method = BUILT_IN[request.param]
    for name in method.needs.split():
        # PyTorch is too large for the extra `dev`, and NOMAD has no build for Linux on Arm.
        is_optional = name == "torch" or (name, platform.machine()) == ("PyNomad", "aarch64")
        (pytest.importorskip if is_optional else library)(name)

    def run(function, budget, space=SPACE, limits=1, parallel=1, progress=lambda: None):
        formula = Formula(sizing, space.inputs, 1, space.bounds, types=space.types, limits=limits)
        points = []

        class Recorded(Formula):
            version = formula.version

            def _require_own_version(self):
                pass

        def recorded(x):
            points.append(x)
            return function(x)

        problem = Recorded(**vars(replace(formula, function=recorded))).problem
        result = run_solver(problem, 0, method.target, {}, {}, budget, progress, parallel)
        return result, np.array(points[: result["evaluations"]])

    run.name = request.param
    return run


@pytest.mark.parametrize("parallel", [1, 4])
def test_typed_inputs_and_a_limit(run, parallel):
    budget = {"egobox": 24, "optuna_gp": 24, "differential_evolution": 400}.get(run.name, 80)
    result, points = run(sizing, budget, parallel=parallel)
    assert (result["evaluations"], result["evaluations_outside"]) == (budget, 0)
    assert (result["violation"], result["message"]) == (0, "")
    assert result["x_final"][1:].tolist() == [3, 3, 1]
    assert 1 <= result["f_final"] < 1.3
    assert (points[:, 0] < 1).mean() > 0.05  # which is a hundredth of the range


def test_a_run_goes_on_past_failed_calls_and_repeats_exactly(run):
    def fragile(x):
        return [np.nan, np.nan] if x[2] == 5 or x[0] > 20 else sizing(x)

    (result, points), (_, again) = run(fragile, 16), run(fragile, 16)
    assert result["evaluations"] == 16 > result["evaluations_failed"] > 0
    assert np.isfinite(result["f_final"])
    assert (points == again).all()


def test_a_run_ends_where_every_call_fails(run):
    result, _ = run(lambda x: [np.nan, np.nan], 14)
    assert result["evaluations"] == result["evaluations_failed"] == 14


def test_a_run_ends_in_a_space_smaller_than_its_budget(run):
    space = Space.of({"n": {"range": [0, 2], "integer": True}})
    result, _ = run(lambda x: abs(x[0] - 1), 5, space, limits=0)
    assert result["x_final"].tolist() == [1]


def test_a_library_cannot_swallow_the_signal_to_stop(run):
    ended = []

    def progress():
        ended.append(None)
        if len(ended) == 11:
            raise CannotCall

    with pytest.raises(CannotCall):
        run(sizing, 40, progress=progress)
    assert len(ended) == 11


def test_a_missing_library_is_named_with_its_extra(write, monkeypatch):
    absent = BUILT_IN["optuna_gp"]._replace(needs="numpy absent")
    monkeypatch.setitem(BUILT_IN, "optuna_gp", absent)
    with pytest.raises(InputError, match=r"package absent.*pip install \"\.\[optuna-gp\]"):
        load_study(write("experiments: {a: {problems: [branin], solvers: [optuna_gp]}}"))
