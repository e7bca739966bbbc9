import numpy as np
import pytest

from surrogate_core.models.gp import incremental
from surrogate_core.models.gp.incremental import IncrementalProcess

X = np.random.default_rng(0).uniform(1, 9, (60, 2))
y, CORNERS = X[:, 0] ** 3 / X[:, 1], np.array([[1.0, 1], [9, 9]])


@pytest.fixture
def process():
    process = IncrementalProcess(zeros=0.0)
    process.update(X[:40], y[:40], 40, CORNERS)
    return process


def test_a_transform_is_undone_also_beyond_the_data(process):
    values = np.linspace(-100, 2000, 50)
    assert process.restore(process.transform(values)) == pytest.approx(values)
    assert process.restore(process.mean(X[40:])) == pytest.approx(y[40:], rel=0.05, abs=0.5)


def test_a_product_of_powers_is_learnt_from_few_rows_if_the_inputs_have_logs():
    errors = []
    for zeros in (0.0, -np.inf):
        process = IncrementalProcess(zeros=zeros)
        process.update(X[:8], y[:8], 8, CORNERS)
        errors.append(np.median(abs(process.restore(process.mean(X[8:])) / y[8:] - 1)))
    assert errors[0] < min(0.02, errors[1] / 3)


def test_draws_scatter_as_the_process_predicts():
    process, rng = IncrementalProcess(), np.random.default_rng(1)
    process.update(X[:10], np.sin(X[:10]).sum(axis=1), 10, CORNERS)
    mean, std = process.predict(X[40:44])
    draws = (
        np.array([process.drawn(X[40:44], rng).mean(X[40:44]) for _ in range(1000)]) - mean
    ) / std
    assert draws.mean(axis=0) == pytest.approx(0, abs=0.1)
    assert draws.std(axis=0) == pytest.approx(1, abs=0.1)
    assert process.mean(X[40:44]) == pytest.approx(mean)


def test_pending_points_shrink_the_variance_and_leave_the_mean():
    process = IncrementalProcess()
    process.update(X[:10], np.sin(X[:10]).sum(axis=1), 10, CORNERS)
    mean, std = process.predict(X[40:43])
    process.expect(X[40:43])
    assert process.predict(X[40:43])[0] == pytest.approx(mean)
    assert (process.predict(X[40:43])[1] < std / 2).all()


def test_other_corners_change_no_prediction(process):
    before = process.restore(process.mean(X[40:]))
    process.update(X[:40], y[:40], 0, CORNERS + np.array([[0], [5]]))
    assert process.restore(process.mean(X[40:])) == pytest.approx(before, rel=1e-3)


def test_only_a_surprising_row_causes_a_refit(process, monkeypatch):
    descents, bfgs = [], incremental.bfgs
    monkeypatch.setattr(incremental, "bfgs", lambda *given: descents.append(1) or bfgs(*given))
    expected = np.append(y[:40], process.restore(process.mean(X[40:41])))
    process.update(X[:41], expected, 1, CORNERS)
    assert not descents
    process.update(X[:42], np.append(expected, 2 * y[41]), 1, CORNERS)
    assert len(descents) == 1
