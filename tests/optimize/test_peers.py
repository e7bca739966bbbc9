import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from surrogate_core import Ball
from surrogate_core.optimize import peers

pytestmark = pytest.mark.filterwarnings("ignore:maxfun <= npt")
PEERS = [peers.cobyqa, peers.nelder_mead, peers.bobyqa, peers.py_bobyqa, peers.cma_es]
UNITS, TARGET = np.array([1e-3, 1, 1e2]), np.array([2.0, -1.0, 0.5])


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize(("maxfev", "accuracy"), [(900, 1e-2), (5, 10)])
def test_peers_retry_failures_and_keep_to_bounds_and_budget(peer, maxfev, accuracy):
    calls, rng = [], np.random.default_rng(0)

    def unreliable(x):
        calls.append(x / UNITS)
        return np.nan if rng.random() < 0.1 else np.sum((x / UNITS - TARGET) ** 2)

    bounds = np.outer(UNITS, [-3, 3]).tolist()
    result = minimize(unreliable, 3 * UNITS, method=peer, bounds=bounds, options={"maxfev": maxfev})
    assert result.x / UNITS == pytest.approx(TARGET, abs=accuracy)
    assert len(calls) <= maxfev
    assert np.abs(calls).max() <= 3 + 1e-9


def test_cobyqa_gets_its_constraints_in_its_own_coordinates():
    sets = [Ball([0, 0], 1), LinearConstraint([1, 0], 0.8)]
    bounds = [(-1, 1), (-20, 20)]
    result = peers.cobyqa(
        lambda x: -x[1], np.array([0.9, 0]), maxfev=300, bounds=bounds, constraints=sets
    )
    assert result.x == pytest.approx([0.8, 0.6], abs=1e-5)
