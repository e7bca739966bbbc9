import numpy as np
import pytest
from scipy.stats import kstest

from surrogate_core.problems.noise import Noise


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
