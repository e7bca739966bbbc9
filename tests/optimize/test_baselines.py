import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint, OptimizeResult, minimize

from surrogate_core import Ball
from surrogate_core.core.budget import Budget
from surrogate_core.core.evaluation import Evaluation
from surrogate_core.core.optimizer import drive
from surrogate_core.optimize.baselines.cma import CMAES
from surrogate_core.optimize.baselines.nlopt import bobyqa
from surrogate_core.optimize.baselines.pybobyqa import py_bobyqa
from surrogate_core.optimize.baselines.scipy import cobyla, cobyqa, nelder_mead


def cma_es(fun, x0, **options):
    """Drive CMA-ES through suggest and ingest, as a study does."""
    budget, made = Budget(options["maxfev"]), []

    def submit(x):
        made.append(Evaluation(budget.spend() - 1, x, fun(x)))
        return made[-1].id

    calls = SimpleNamespace(budget=budget, submit=submit, result=made.__getitem__)
    return OptimizeResult(x=drive(CMAES(x0, **options), calls), nfev=budget.used)


KEEP_LOWEST = [cobyqa, nelder_mead, bobyqa, py_bobyqa]
PEERS = [*KEEP_LOWEST, cma_es]
UNITS, TARGET = np.array([1e-3, 1, 1e2]), np.array([2.0, -1.0, 0.5])


def run_unreliable(peer, **options):
    """The result, and the points and values of its calls, of which one in ten fails."""
    points, values, rng = [], [], np.random.default_rng(0)

    def unreliable(x):
        points.append(x / UNITS)
        values.append(np.nan if rng.random() < 0.1 else np.sum((x / UNITS - TARGET) ** 2))
        return values[-1]

    bounds = np.outer(UNITS, [-3, 3]).tolist()
    result = minimize(unreliable, 3 * UNITS, method=peer, bounds=bounds, options=options)
    return result, np.array(points), np.array(values)


@pytest.mark.parametrize("peer", PEERS)
def test_peers_retry_failures_and_keep_to_bounds(peer):
    result, points, values = run_unreliable(peer, maxfev=900, restarts=False)
    assert result.x / UNITS == pytest.approx(TARGET, abs=1e-2)
    assert np.abs(points).max() <= 3 + 1e-9
    first_failure = np.isnan(values).argmax()
    assert (points[first_failure] == points[first_failure + 1]).all()


@pytest.mark.parametrize("peer", PEERS)
def test_a_peer_that_is_cut_short_returns_its_lowest_call(peer):
    inner = 0
    for maxfev in (4, 5, 6):
        result, points, values = run_unreliable(peer, maxfev=maxfev)
        assert len(values) == result.nfev == maxfev
        assert (result.x / UNITS == points[np.nanargmin(values)]).all()
        inner += 0 < np.nanargmin(values) < maxfev - 1
    assert inner  # so that returning the first or the last call would fail


@pytest.mark.parametrize("peer", KEEP_LOWEST)
def test_restarts_use_the_budget_and_find_a_deeper_well(peer):
    def wells(x):
        return min((x[0] + 0.3) ** 2, 9 * (x[0] - 0.9) ** 2 - 1) + x[1] ** 2

    def run(restarts):
        options = {"maxfev": 150, "tol": 1e-2, "radius": 0.4, "restarts": restarts}
        return minimize(wells, [-0.5, 0.0], method=peer, options=options)

    assert run(False).nfev < 150
    assert (run(True).nfev, wells(run(True).x)) == pytest.approx((150, -1), abs=1e-2)


@pytest.mark.parametrize("peer", PEERS)
def test_peers_take_their_scales_from_x0(peer):
    units = np.array([1e-9, 1e4])
    options = {"maxfev": 400, "restarts": False}
    result = minimize(lambda x: np.sum((x / units - 2) ** 2), units, method=peer, options=options)
    assert result.x / units == pytest.approx([2, 2], abs=1e-2)


def test_a_restart_recovers_from_a_misleading_x0():
    result = bobyqa(lambda x: np.sum((x - 2) ** 2), np.array([1e-30, 1]), maxfev=400)
    assert result.x == pytest.approx([2, 2], abs=1e-4)


@pytest.mark.parametrize("peer", [cobyqa, cobyla, py_bobyqa])
def test_convex_sets_arrive_in_the_peers_own_coordinates(peer):
    sets = {
        "constraints": [Ball([0, 0], 1), LinearConstraint([1, 0], 0.8)],
        "bounds": [(-1, 1), (-20, 20)],
    }
    result = peer(lambda x: -x[1], np.array([0.9, 0]), maxfev=60, restarts=False, **sets)
    assert result.x == pytest.approx([0.8, 0.6], abs=1e-5)


def test_cobyqa_returns_no_call_outside_a_set_that_is_not_convex():
    outside_circle = NonlinearConstraint(lambda x: x @ x, 1, np.inf)
    result = cobyqa(
        lambda x: x**2 @ [1, 2], np.array([2.0, 1]), maxfev=120, constraints=outside_circle
    )
    assert np.abs(result.x) == pytest.approx([1, 0], abs=1e-3)


@pytest.mark.parametrize("peer", PEERS)
def test_an_input_that_is_fixed_by_equal_bounds_stays_while_the_others_move(peer):
    bounds = [(-3, 3), (0.5, 0.5), (-3, 3)]
    result = peer(lambda x: np.sum((x - TARGET) ** 2), np.zeros(3), maxfev=300, bounds=bounds)
    assert result.x == pytest.approx([2, 0.5, 0.5], abs=1e-3)


def test_py_bobyqa_keeps_to_a_projection_with_a_fixed_input():
    sets = {"bounds": [(-2, 2), (0.6, 0.6), (-2, 2)], "projection": lambda x: x.clip(max=0.8)}
    result = py_bobyqa(lambda x: -x[0], np.array([0, 0.6, 0.1]), maxfev=12, **sets)
    assert result.x[:2] == pytest.approx([0.8, 0.6])


def test_cma_es_ends_by_itself_and_recommends_a_mean_that_it_never_called():
    search, called = CMAES(np.zeros(3), maxfev=10_000, tol=1e-3, restarts=False), []
    while points := search.suggest(10):
        called += points
        search.ingest([Evaluation(0, x, np.sum((x - TARGET) ** 2)) for x in points])
    assert len(called) < 10_000
    assert search.suggest(10) == []
    assert search.recommend() == pytest.approx(TARGET, abs=1e-2)
    assert not (np.array(called) == search.recommend()).all(axis=1).any()


def test_scipy_baselines_import_no_other_solver():
    code = "import sys, surrogate_core.optimize.baselines.scipy; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    ours = {f"surrogate_core.optimize.{name}" for name in ("trust_region", "paper", "tuning")}
    assert "scipy.optimize" in loaded
    assert not loaded & {"cma", "nlopt", "pybobyqa", "numba", *ours}
