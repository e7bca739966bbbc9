"""The trust region's option `resume`, which goes on from the calls of an interrupted run."""

import numpy as np
import pytest
from scipy.optimize import rosen

from surrogate_core import Ball, svr_trust_region

CASES = {
    "plain": (rosen, [-1.2, 1.0], {}),
    "in a ball": (rosen, [0.1, 0.2], {"constraints": Ball([0, 0], 1)}),
    "failing": (lambda x: np.nan if x[0] < -1.1 else rosen(x), [-1.12, 1.0], {}),
    "uneven": (lambda x: rosen([x[0], 1e5 * x[1]]), [-1.2, 1e-5], {}),
}


@pytest.mark.parametrize("variant", ["practical", "paper"])
@pytest.mark.parametrize("case", CASES)
def test_a_resumed_run_keeps_every_call_at_its_own_point(case, variant):
    function, start, options = CASES[case]
    options = options | {"variant": variant, "maxfev": 50}
    whole, new = svr_trust_region(function, start, **options), []

    def counted(x):
        new.append(x)
        return function(x)

    half = whole.nfev // 2
    same = svr_trust_region(
        counted, start, resume=(whole.history_x[:half], whole.history_fun[:half]), **options
    )
    np.testing.assert_array_equal(same.history_x, whole.history_x)
    assert len(new) == whole.nfev - half

    rng = np.random.default_rng(0)
    for cut in (1, 3, half, whole.nfev):
        points = whole.history_x[:cut].copy()
        points[rng.integers(min(cut, 12)) :] *= 1 - 1e-15  # as another processor would have them
        values = list(map(function, points))
        new.clear()
        run = svr_trust_region(counted, start, resume=(points, values), **options)
        np.testing.assert_array_equal(run.history_x, [*points, *new])
        assert run.nfev == cut + len(new) <= 50
        if not np.isnan(values).all():
            assert run.fun == function(run.x) <= np.nanmin(values)


def test_a_diverged_run_converges_about_as_soon():
    whole = svr_trust_region(rosen, start := [-1.2, 1.0, 0.5])
    solved = np.argmax(whole.history_fun < 1e-8)
    points = whole.history_x[: solved // 2] * (1 + 1e-15)
    run = svr_trust_region(rosen, start, resume=(points, list(map(rosen, points))))
    assert 0 < np.argmax(run.history_fun < 1e-8) < 1.25 * solved


def test_calls_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="2 inputs"):
        svr_trust_region(rosen, [0, 0], resume=([[0, 0, 0]], [1.0]))
