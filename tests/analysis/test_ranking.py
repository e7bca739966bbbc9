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


def test_demsar_s_table(published):
    scores = published("demsar2006_table6")
    ranking = rank_methods(scores, higher_is_better=True)
    assert ranking.mean_ranks.tolist() == pytest.approx([3.143, 2.000, 2.929, 1.929], abs=1e-3)
    assert ranking.friedman == pytest.approx((10.9524, 0.0120), abs=1e-4)
    pair = ranking.pair(*scores.columns[:2])
    assert (pair.statistic, pair.p) == pytest.approx((12, 0.0110), abs=2e-4)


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
    p = [stats.wilcoxon(scores[a], scores[b], zero_method="zsplit").pvalue for a, b in pairs]
    assert ranking.pairs.p.tolist() == pytest.approx(p)
    assert ranking.pairs.p_holm.tolist() == pytest.approx(multipletests(p, method="holm")[1])


def test_effect_sizes_and_their_intervals():
    errors = np.exp(np.random.default_rng(0).normal([0, 0.7], 0.5, (40, 2)))
    pair = rank_methods(pd.DataFrame(errors, columns=["a", "b"])).pair("b", "a")
    ratios = errors[:, 1] / errors[:, 0]
    interval = stats.bootstrap(
        [ratios], stats.gmean, method="percentile", rng=0
    ).confidence_interval
    assert (pair.ratio, pair.p_beats) == pytest.approx((stats.gmean(ratios), np.mean(ratios < 1)))
    assert (pair.ratio_low, pair.ratio_high) == pytest.approx(tuple(interval), rel=0.02)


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
    test, estimate = paired.corrected_t(gaps, 0.0)
    assert (test.p, *estimate[1:]) == pytest.approx((plain.pvalue, *plain.confidence_interval()))
    assert paired.corrected_t(gaps, 0.25)[0].statistic == pytest.approx(plain.statistic / 13.5**0.5)


def test_the_cases_said_to_be_needed_give_about_the_promised_power():
    rng = np.random.default_rng(0)
    pilot = stats.norm.ppf((np.arange(20) + 0.5) / 20, 0.3)
    needed = paired.cases_needed(pilot, paired.signed_rank(pilot).lead, tests=1)
    found = [paired.signed_rank(rng.normal(0.3, 1, needed)).p < 0.05 for _ in range(300)]
    assert 0.7 < np.mean(found) < 0.95
    assert [paired.fewest_cases(tests) for tests in (1, 3, 15)] == [6, 7, 10]
