"""The referee's history, against one that is kept call by call."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from surrogate_core.core.budget import BudgetSpent
from surrogate_core.problems.noise import Noise
from surrogate_core.sources.formula import Formula
from surrogate_core.trials.referee import Referee


def patchy(x):
    return np.nan if x[0] > 0.8 else np.round(x @ x, 4)


def referee(budget, **noise):
    problem = Formula.on_box(patchy, 0, [(0, 1)] * 2).problem
    return Referee(problem, 0, Noise(**noise), budget, lambda: None, is_relaxed=True)


@pytest.mark.parametrize("noise", [{}, {"absolute": 0.1}])
def test_batches_give_what_single_calls_would(noise):
    points, judge = np.random.default_rng(0).uniform(-0.2, 1.2, (5000, 2)), referee(5000, **noise)
    objective, buffer = judge.objective, np.empty(2)
    seen = np.array([objective(np.add(x, 0, out=buffer)) for x in points])
    with pytest.raises(BudgetSpent):
        objective(buffer)
    judge.close()
    inside, best, steps = ((points >= 0) & (points <= 1)).all(axis=1), np.inf, []
    for number, x in enumerate(points, 1):
        if inside[number - 1] and patchy(x) < best:
            steps.append((number, best := patchy(x)))
    history = judge.history
    assert list(zip(history.improved_at, history.improved_to, strict=True)) == steps
    assert (history.calls_outside, history.calls_failed) == (sum(~inside), sum(np.isnan(seen)))
    assert (history.best_observed == points[inside][np.nanargmin(seen[inside])]).all()
    assert judge.rounds == 5000


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_are_counted_and_neither_a_fork_nor_a_late_call_gets_a_value():
    objective = (judge := referee(1000)).objective
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(objective, [[0, 1]] * 300)) == {1}
    (child := multiprocessing.get_context("fork").Process(target=objective, args=[[0, 1]])).start()
    child.join()
    judge.close()
    with pytest.raises(BudgetSpent):
        objective([0, 1])
    assert (child.exitcode, judge.budget.used, judge.history.calls) == (1, 300, 300)
