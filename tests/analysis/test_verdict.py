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
        (noisy((1, 2, 4), -1, 0), "about 2 more seeds would show it"),
        (noisy((4, 2, 1), -1, 0), "needs at least 2 more problems"),
        (noisy((1, 2, 3, 5), -1, 0), "times that of B (95% interval 0.083 to 0.11)"),
        (noisy((1, 2, 9, 5), -0.01, 0), "More seeds would not settle it"),
        (noisy((1, 2, 1, 5), 0, INF), "Use A on p0."),
        (noisy((1, 2, 8), INF, 0), "Counting failures, its error is lower in 8 of 8 seeds"),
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
