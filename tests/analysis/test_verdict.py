import numpy as np
import pytest
from false_winners import identical_methods, judge

INF, NAN = np.inf, np.nan


def noisy(shape, *levels):
    scores = np.random.default_rng(0).normal(0, 0.05, shape)
    return scores + np.reshape(levels, (-1, *[1] * (len(shape) - 2)))


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        (noisy((9, 3, 1), 0, -1, 0), "Use B: it beats A and C across 9 problems"),
        (noisy((9, 3, 2), -1, -1, 0), "No clear winner among"),
        (noisy((1, 2, 6), -1, 0), "Use A on p0."),
        (noisy((2, 2, 7), -1, 0), "Use A on each of the 2 problems."),
        (
            noisy((1, 2, 4), -1, 0),
            "With 4 seeds, not even a clean sweep passes the tests. That takes at least 6 seeds.",
        ),
        (noisy((4, 2, 1), -1, 0), "needs at least 2 more problems"),
        (noisy((1, 2, 3, 5), -1, 0), "A is lower than B on 15 of 15 folds."),
        ([[np.log10([1, 2, 3, 4, 5, 6, 7]), [1] * 7]], "ratio is 0.4 (95% interval 0.1 to 0.7)"),
        (noisy((1, 2, 9, 5), -0.01, 0), "the tests do not separate"),
        (noisy((1, 2, 1, 5), 0, INF), "Use A on p0."),
        (noisy((1, 2, 8), INF, 0), "a failure for A. B is lower than A on 8 of 8 seeds."),
        (noisy((3, 1, 3), 0), "Only A has results"),
        (noisy((3, 2, 3), 0, NAN), "Provisional, with 9 trials pending"),
        (np.full((9, 3, 9), -8), "The methods tie"),
        (np.full((9, 3, 9), INF), "Every finished trial failed"),
        (np.full((2, 2, 2), NAN), "Too early"),
        ([[[0, NAN], [NAN, 0]]], "Too early"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_verdicts(scores, words):
    assert words in str(judge(scores))


@pytest.mark.parametrize("shape", [(1, 2, 30), (12, 2, 3), (1, 2, 3, 5)], ids=str)
def test_errors_tie_within_one_percent_however_reliably_one_is_lower(shape):
    shared = np.random.default_rng(0).normal(size=(shape[0], 1, *shape[2:]))
    close, apart = (np.concatenate([shared, shared + np.log10(r)], 1) for r in (1.009, 1.012))
    assert judge(close).headline.startswith("The methods tie")
    assert set(judge(apart).winners.values()) == {"A"}


def test_a_clean_sweep_among_many_ties_wins():
    scores = np.full((53, 3, 1), -8.0)
    scores[:8, 1:] = -2
    found = judge(scores)
    assert found.winners == {None: "A"}
    assert "on 8 of 53 problems (45 ties); where they differ the median ratio is 1e-06" in str(
        found
    )


def test_no_advice_on_seeds_is_given_once_a_test_could_pass():
    few, enough = (judge(noisy((1, 2, seeds), 0, 0)) for seeds in (5, 6))
    assert not enough.winners
    assert ("at least 6 seeds" in str(few), len(enough.details)) == (True, len(few.details) - 1)


def test_seeds_that_change_nothing_are_one_observation():
    scores = np.broadcast_to([[[-3.0], [-1.0]]], (1, 2, 30))
    assert judge(scores).winners == {"p0": "A"}
    repeated = judge(scores, varies=False)
    assert not repeated.winners
    assert "Seeds change nothing here" in str(repeated)


def test_many_seeds_do_not_stand_in_for_problems():
    """Each method suits half of the problems, beyond any doubt on each."""
    scores = noisy((8, 2, 100), 0, 0)
    scores[:5, 0] -= 1
    scores[5:, 1] -= 1
    assert not judge(scores).winners


@pytest.mark.parametrize("shape", [(12, 2, 3), (1, 2, 12), (2, 3, 9), (1, 2, 3, 5)], ids=str)
def test_identical_methods_seldom_yield_a_winner(shape):
    """benchmarks/false_winners.py does this at length."""
    rng = np.random.default_rng(0)
    named = [bool(judge(identical_methods(shape, rng)).winners) for _ in range(120)]
    assert np.mean(named) <= 0.09  # two standard errors above 5%
