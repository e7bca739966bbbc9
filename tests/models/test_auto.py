import numpy as np
import pytest

from surrogate_core import AutoSurrogate, Kriging
from surrogate_core.models.auto.candidates import FLEXIBLE, plain_mode
from surrogate_core.models.auto.hybrid import HYBRID
from surrogate_core.models.gp.members import leave_one_out
from surrogate_core.models.gp.search import SearchData


def cube(rows, inputs, seed=0):
    return np.random.default_rng(seed).random((rows, inputs))


def error(model, function, X):
    points = cube(500, X.shape[1], seed=1)
    return np.sqrt(np.mean((model.fit(X, function(X)).predict(points) - function(points)) ** 2))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda X: np.prod((0.2 + X) ** [2, -1, 0.5, -1.5], axis=1), "warped inputs"),
        (lambda X: np.tanh(X @ [3, -2, 2, -3]), "rotated"),
        (lambda X: np.sin(7 * X + [0, 1, 2, 3]).sum(axis=1), "additive"),
    ],
    ids=["power law", "ridge", "sum"],
)
def test_it_finds_and_names_structure_that_kriging_misses(function, words):
    model = AutoSurrogate()
    assert error(model, function, cube(40, 4)) < 0.5 * error(Kriging(), function, cube(40, 4))
    assert words in model.candidates_[0].name
    assert model.candidates_[0].name in model.summary()
    assert HYBRID in {each.name for each in model.candidates_}
    assert sum(each.weight for each in model.candidates_) == pytest.approx(1)


@pytest.mark.parametrize("rows", [80, 400])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_it_finds_the_noise(rows, noise):
    X = cube(rows, 2)
    exact = np.sin(5 * X[:, 0]) * X[:, 1]
    model = AutoSurrogate().fit(X, exact + noise * np.random.default_rng(2).normal(size=rows))
    assert model.noise_std_ == pytest.approx(noise, rel=0.25, abs=1e-3)
    assert np.std(model.predict(X) - exact) < max(0.6 * noise, 1e-3)
    assert not model.outliers_.any()


def test_wrong_rows_are_flagged_always_but_dropped_only_on_request():
    X = cube(60, 3)
    exact = np.exp(X[:, 0]) + np.sin(3 * X[:, 1]) * X[:, 2]
    y = exact.copy()
    y[[5, 17, 40]] *= [8, 0.2, 1.3]
    kept, dropped = (AutoSurrogate(action).fit(X, y) for action in ("keep", "drop"))
    for model in (kept, dropped):
        assert np.flatnonzero(model.outliers_).tolist() == [5, 17, 40]
    assert np.abs(dropped.predict(X) - exact).max() < 0.01
    assert np.abs(kept.predict(X) - exact).max() > 0.1
    assert dropped.loo_errors_[5] == pytest.approx(7 * exact[5], rel=0.01)


def test_leave_one_out_errors_are_nearer_to_true_refits_than_the_closed_form_is():
    X = cube(30, 3)
    v = np.sin(4 * X[:, 0]) * X[:, 1] + X[:, 2] + 0.1 * np.random.default_rng(1).normal(size=30)
    v = (v - v.min()) / np.ptp(v)
    data = SearchData.sample(X, v)
    mode = data.descend(FLEXIBLE, [plain_mode(data).warm_start(FLEXIBLE)])
    refits = []
    for others in (np.arange(30) != row for row in range(30)):
        again = SearchData.sample(X[others], v[others]).descend(FLEXIBLE, [mode.hyper])
        refits.append((v - again.process(X[others], v[others]).mean(X))[~others][0])
    closed, honest = (leave_one_out(mode, data, refit).errors for refit in (False, True))
    assert np.linalg.norm(closed) < np.linalg.norm(honest)
    assert np.linalg.norm(honest - refits) < 0.6 * np.linalg.norm(closed - refits)


def test_rows_beyond_those_that_the_search_sees_still_count(monkeypatch):
    monkeypatch.setattr("surrogate_core.models.gp.members.REFINING_ROWS", 300)

    def rough(X):
        return np.abs(np.sin(9 * X[:, 0] * X[:, 1] + 3 * X[:, 0]))

    X = cube(900, 2)
    model = AutoSurrogate()
    assert error(model, rough, X) < 0.7 * error(AutoSurrogate(), rough, X[:250])
    assert model.loo_errors_.shape == (900,)
