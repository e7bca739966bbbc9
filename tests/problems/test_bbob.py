"""The BBOB suites, against COCO's own problems and its logger."""

import re
from contextlib import chdir
from functools import cache

import cocoex
import numpy as np
import pytest
from scipy import stats

from surrogate_core.problems.suites import bbob


@cache
def whole(suite):
    return cocoex.Suite(suite, "instances: 2", "dimensions: 5")


def coco(suite, index):
    return whole(suite)[index - 1]


def logged(problem, suite, x, folder):
    """Return the f* and the noise-free f(x) − f* that COCO's logger writes."""
    cocoex.log_level("error")
    with chdir(folder):
        observer = cocoex.Observer(suite, f"result_folder: {problem.id}")
        problem.observe_with(observer)(x)
        problem.free()
    head, first, *_ = next((folder / observer.result_folder).rglob("*.dat")).read_text().split("\n")
    return float(re.search(r"Fopt \((\S+)\)", head)[1]), float(first.split()[2])


@pytest.mark.parametrize(
    ("suite", "count"), [("bbob", 24), ("bbob-mixint", 24), ("bbob-constrained", 54)]
)
def test_every_problem_is_cocos(suite, count, tmp_path):
    members = getattr(bbob, suite.replace("-", "_"))(dimension=5, instance=2)
    assert len(members) == count
    for index, (name, build) in enumerate(members.items(), 1):
        ours, theirs = build(), coco(suite, index)
        x = np.random.default_rng(index).uniform(theirs.lower_bounds, theirs.upper_bounds)
        assert (name, ours.objective(x)) == (theirs.id, theirs(x))
        assert list(ours.x0) == list(theirs.initial_solution)
        if theirs.number_of_constraints:
            assert list(ours.inequalities(x)) == list(theirs.constraint(x))
        optimum, _ = logged(coco(suite, index), suite, x, tmp_path)
        assert ours.minimum == pytest.approx(optimum, rel=1e-11)


def test_noisy_functions_have_cocos_true_values_and_its_noise(tmp_path):
    rng = np.random.default_rng(0)
    for index, (name, build) in enumerate(bbob.bbob_noisy(dimension=5, instance=2).items(), 1):
        ours, theirs, x = build(), coco("bbob-noisy", index), rng.uniform(-5, 5, 5)
        assert name == theirs.id
        value = ours.objective(x)
        draws = np.array([(ours.noise(value, rng), theirs(x)) for _ in range(1500)])
        assert stats.ks_2samp(*(draws - value).round(6).T).pvalue > 1e-4
        optimum, gap = logged(coco("bbob-noisy", index), "bbob-noisy", x, tmp_path)
        assert (ours.minimum, value - optimum) == pytest.approx((optimum, gap), rel=1e-9)
