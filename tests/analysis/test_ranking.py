import intervals
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from surrogate_core import rank_methods
from surrogate_core.analysis import paired


@pytest.fixture
def published(reference):
    return lambda name: pd.read_csv(reference / "statistics" / f"{name}.csv", index_col=0)


def by_enumeration(gaps):
    """SciPy's p-value. With tied ranks it is exact only by trying every choice of signs."""
    gaps = np.array(gaps[gaps != 0])
    if len(set(abs(gaps))) == len(gaps):
        return stats.wilcoxon(gaps, method="exact").pvalue
    ranks = stats.rankdata(abs(gaps)) * np.sign(gaps)
    options = {"permutation_type": "samples", "n_resamples": 2**15, "rng": 0}
    return stats.permutation_test([ranks], np.sum, vectorized=True, **options).pvalue


def test_demsar_s_table(published):
    scores = published("demsar2006_table6")
    ranking = rank_methods(scores, higher_is_better=True)
    assert ranking.mean_ranks.tolist() == pytest.approx([3.143, 2.000, 2.929, 1.929], abs=1e-3)
    assert ranking.friedman == pytest.approx((10.9524, 0.0120), abs=1e-4)
    pair = ranking.pair(*scores.columns[:2])
    # Demšar's 12 has a share of the two ties' ranks, and counts them below each of two losses.
    assert (pair.statistic, pair.ties) == (12 - (1 + 2) / 2 - 2 * 2, 2)
    assert pair.p == pytest.approx(by_enumeration(scores.iloc[:, 0] - scores.iloc[:, 1]))


def test_garcia_and_herrera_s_table(published):
    ranking = rank_methods(published("garcia_herrera2008_accuracy"), higher_is_better=True)
    assert ranking.mean_ranks.tolist() == pytest.approx([2.1, 3.25, 2.2, 4.333, 3.117], abs=1e-3)
    assert ranking.friedman == pytest.approx((39.9128, 4.512e-08), rel=1e-4)


@pytest.mark.parametrize("problems", [3, 8, 20, 60])
@pytest.mark.parametrize("digits", [0, 9])
def test_it_agrees_with_scipy_and_statsmodels(problems, digits):
    rng = np.random.default_rng(problems)
    scores = pd.DataFrame(rng.normal([0, 0.5, 1, 3], 2, (problems, 4)).round(digits))
    ranking = rank_methods(scores)
    assert ranking.friedman == pytest.approx(tuple(stats.friedmanchisquare(*scores.T.to_numpy())))
    pairs = ranking.pairs[["first", "second"]].to_numpy()
    p = [by_enumeration(scores[a] - scores[b]) for a, b in pairs]
    is_sampled = problems > 15 and not digits
    assert ranking.pairs.p.tolist() == pytest.approx(p, abs=0.015 if is_sampled else 1e-12)
    adjusted = multipletests(ranking.pairs.p, method="holm")[1]
    assert ranking.pairs.p_holm.tolist() == pytest.approx(adjusted)


@pytest.mark.parametrize(("wins", "losses"), [(8, 0), (30, 15), (90, 62)])
def test_ties_do_not_hide_wins(wins, losses):
    gaps = np.repeat([-1, 1, 0], [wins, losses, 45])
    ranking = rank_methods(pd.DataFrame({"a": 5 + gaps, "b": 5}))
    exact = stats.binomtest(wins, wins + losses).pvalue
    assert ranking.pairs.p.item() == pytest.approx(exact, rel=0.02 if wins > 50 else 1e-9)
    assert ranking.winner == "a"


def test_many_cases_get_the_normal_approximation():
    gaps = np.random.default_rng(0).normal(0.1, 1, 300)
    assert paired.signed_rank(gaps).p == pytest.approx(stats.wilcoxon(gaps, correction=True).pvalue)


def test_effect_sizes_and_their_intervals():
    errors = np.exp(np.random.default_rng(0).normal([0, 0.7], 0.5, (40, 2)))
    pair = rank_methods(pd.DataFrame(errors, columns=["a", "b"])).pair("b", "a")
    ratios = errors[:, 1] / errors[:, 0]
    median = stats.quantile_test(ratios).confidence_interval()
    assert pair.ratio == pytest.approx(np.exp(np.median(np.log(ratios))))
    assert (pair.ratio_low, pair.ratio_high) == pytest.approx(tuple(median))
    wins = stats.binomtest(np.sum(ratios < 1), len(ratios))
    assert pair.p_beats == pytest.approx(wins.statistic)
    assert (pair.p_beats_low, pair.p_beats_high) == pytest.approx(tuple(wins.proportion_ci()))


@pytest.mark.parametrize("cases", [6, 9, 17])
def test_intervals_hold_from_the_smallest_size_at_which_they_are_given(cases):
    """benchmarks/intervals.py does this at length."""
    for name in ("Cauchy", "Skewed", "A fifth far off"):
        assert intervals.median_coverage(intervals.DIFFERENCES[name], cases, 1500) > 0.935
    assert intervals.least_coverage_of_wins(cases) >= 0.95


def test_five_cases_get_no_interval():
    pairs = rank_methods(pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": 9})).pairs
    assert pairs.filter(regex="_low|_high").isna().all(axis=None)
    assert pairs.ratio.item() == pytest.approx(3 / 9)


def test_intervals_over_folds_hold_with_many_seeds():
    gaps = intervals.fold_gaps((15, 0.05, 1, 10), seeds=10)
    assert intervals.fold_coverage(gaps) > 0.94 > intervals.fold_coverage(gaps, np.inf)


def test_failures_rank_last_and_two_failures_tie():
    scores = pd.DataFrame({"a": [1, np.nan, np.inf, 5], "b": [2, 9, np.nan, np.nan]})
    ranking = rank_methods(scores)
    assert ranking.mean_ranks.tolist() == [(1 + 2 + 1.5 + 1) / 4, (2 + 1 + 1.5 + 2) / 4]
    assert ranking.pair("a", "b")[["p_beats", "ratio"]].tolist() == pytest.approx([2.5 / 4, 0.5])


def test_bars_join_only_methods_that_no_test_separates():
    rng = np.random.default_rng(0)
    ranking = rank_methods(
        pd.DataFrame(rng.normal([0, 0.2, 0.8, 9], 1, (30, 4)), columns=[*"abcd"])
    )
    apart = {
        a + b for a, b in ranking.pairs.dropna(subset="better")[["first", "second"]].to_numpy()
    }
    assert apart == {"ac", "ad", "bd", "cd"}
    assert (ranking.cliques(), ranking.winner) == ([["a", "b"], ["b", "c"]], None)


def test_the_corrected_t_test_widens_the_plain_one_as_published():
    gaps = np.random.default_rng(0).normal(0.3, 1, 50)
    plain = stats.ttest_1samp(gaps, 0)
    test, estimate = paired.corrected_t(gaps, 0.0, most_freedom=np.inf)
    assert (test.p, *estimate[1:]) == pytest.approx((plain.pvalue, *plain.confidence_interval()))
    assert paired.corrected_t(gaps, 0.25)[0].statistic == pytest.approx(plain.statistic / 13.5**0.5)


@pytest.mark.parametrize(("methods", "fewest"), [(2, 6), (3, 7), (6, 10)])
def test_the_cases_said_to_be_needed_are_the_fewest_in_which_a_sweep_wins(methods, fewest):
    sweep = pd.DataFrame(np.outer(np.arange(1, fewest + 1), np.arange(1, methods + 1)))
    short = rank_methods(sweep[:-1])
    assert (short.winner, set(short.pairs.cases_needed)) == (None, {fewest})
    assert rank_methods(sweep).winner == 0
