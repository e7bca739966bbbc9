import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from surrogate_core.problems.more_wild import MORE_WILD
from surrogate_core.problems.noise import Noise, NoisePlacement


def draws(**levels):
    rng = np.random.default_rng(0)
    return np.array([Noise(**levels).disturb(50.0, rng) for _ in range(10_000)])


def test_no_noise_leaves_the_value_exact():
    assert (draws() == 50).all()


def test_relative_and_absolute_noise_are_normal_and_add_in_quadrature():
    assert kstest((draws(relative=0.06, absolute=4) - 50) / 5, "norm").pvalue > 0.01


def test_outliers_are_log_uniform_within_a_factor_of_ten():
    values = draws(outliers=0.2)
    wild = values[values != 50]
    assert len(wild) / len(values) == pytest.approx(0.2, abs=0.015)
    assert kstest((np.log10(wild / 50) + 1) / 2, "uniform").pvalue > 0.01


def test_failures_leave_the_other_calls_as_they_were():
    values = draws(relative=0.1, failures=0.3)
    failed = np.isnan(values)
    assert failed.mean() == pytest.approx(0.3, abs=0.015)
    assert (values[~failed] == draws(relative=0.1)[~failed]).all()


def test_the_ripple_is_that_of_more_and_wild(reference):
    expected = pd.read_csv(reference / "more_wild.csv").wild3_x0
    placement, noise = NoisePlacement(0.0, None, 0.0), Noise(ripple=1e-3)
    starts = [(problem, np.array(problem.start)) for problem in MORE_WILD.values()]
    assert [noise.distort(f(x), x, placement) for f, x in starts] == pytest.approx(
        expected, rel=1e-10
    )


def test_a_quarter_of_the_wavelength_gives_the_same_ripple_in_a_quarter_of_the_space():
    usual, fine = Noise(ripple=0.01), Noise(ripple=0.01, ripple_wavelength=0.005)
    placement, x = NoisePlacement(0.0, None, 0.0), np.array([0.3, 0.71])
    assert fine.distort(1.0, x / 4, placement) == pytest.approx(usual.distort(1.0, x, placement))
    assert fine.distort(1.0, x, placement) != pytest.approx(usual.distort(1.0, x, placement))


@pytest.mark.parametrize("share", [0.1, 0.5, 0.99])
@pytest.mark.parametrize("inputs", [1, 2, 9])
def test_a_failure_region_blocks_the_way_but_neither_of_its_ends(share, inputs):
    noise = Noise(failure_region=share)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        start, goal = rng.normal(size=(2, inputs))
        placement = NoisePlacement.between(start, goal, share, rng)
        fails = np.isnan([noise.distort(1.0, x, placement) for x in np.linspace(start, goal, 400)])
        assert not fails[[0, -1]].any()
        assert 0.84 * share < fails.mean() < share + 0.01
