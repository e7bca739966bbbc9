"""The default variant on functions whose repeated calls agree, smooth or not."""

import numpy as np
import pytest
from scipy.optimize import minimize, rosen

from surrogate_core import svr_trust_region
from surrogate_core.problems.noise import ripple_shape

TARGET = np.array([0.7, -0.4, 1.3])
TURN = np.linalg.qr(np.cos(np.arange(9.0).reshape(3, 3) ** 2))[0]
BOX = [(-5, 5)] * 3


def solve(function, x0=(0.0, 0.0, 0.0), bounds=None, **options):
    return minimize(function, x0, method=svr_trust_region, bounds=bounds, options=options)


def bowl(x):
    return 1 + (TURN @ (x - TARGET)) ** 2 @ [1, 4, 9]


def ridge(x):
    z = TURN @ (x - TARGET)
    return 50 + z[0] ** 2 + 100 * np.hypot(z[1], z[2])


def exact_penalty(x):
    """Lowest on the unit sphere, at −(1, 2, 2)/3."""
    return 53 + x @ [1, 2, 2] + 10 * max(x @ x - 1, 0)


def ill_conditioned(x):
    """Each term wobbles at every scale, so no polynomial fits it, yet nothing is noisy."""
    z = np.abs(TURN @ (x - TARGET)) + 1e-300
    return 50 + (z**2 * np.exp(0.1 * np.sin(10 * np.log(z)))) @ [1, 1e3, 1e6]


def many_minima(x):
    z = x - TARGET
    return 50 + np.sum(z**2 + 10 * (1 - np.cos(2 * np.pi * z)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("function", "gap"),
    [(ridge, 1e-2), (exact_penalty, 1e-2), (ill_conditioned, 1e-6), (many_minima, 10)],
)
def test_kinks_valleys_and_many_minima_are_no_ripple(function, gap, seed):
    x0 = np.random.default_rng(seed).uniform(-3, 3, 3)
    result = solve(function, x0, BOX, maxfev=400, seed=seed)
    assert (result.noise, result.ripple) == (0, 0)
    assert result.fun == function(result.x) == result.history_fun.min()
    assert result.fun - 50 < gap


@pytest.mark.parametrize("maxfev", [2, 6, 33, 70, 150])
def test_the_lowest_call_is_returned_wherever_the_budget_ends(maxfev):
    def rippled(x):
        return bowl(x) * (1 + 0.02 * ripple_shape(30 * x))

    result = solve(rippled, maxfev=maxfev)
    assert result.fun == rippled(result.x) == result.history_fun.min()


@pytest.mark.parametrize("frequency", [20, 2000])
def test_a_fine_ripple_does_not_hold_the_descent(frequency):
    result = solve(lambda x: bowl(x) * (1 + 0.01 * ripple_shape(frequency * x)), maxfev=400)
    assert result.fun < 1 - 0.01 / 2
    assert 0.002 < result.ripple < 0.02


def test_a_ripple_that_ends_near_the_minimum_is_no_longer_believed():
    def rippled_far_out(x):
        return bowl(x) + 0.3 * (bowl(x) > 5) * ripple_shape(50 * x)

    result = solve(rippled_far_out, radius=0.02)
    assert result.x == pytest.approx(TARGET, abs=1e-5)
    assert (result.ripple, result.success) == (0, True)


@pytest.mark.parametrize("form", ["{:f}", "{:.6g}", "{:.5e}"])
@pytest.mark.parametrize("factor", [1.0, np.pi], ids=["as printed", "converted"])
@pytest.mark.parametrize("function", [bowl, lambda x: 1 + rosen(x)], ids=["bowl", "valley"])
def test_six_printed_digits_cost_at_most_twice_the_calls(function, factor, form):
    exact, printed = solve(function), solve(lambda x: factor * float(form.format(function(x))))
    assert printed.nfev <= 2 * exact.nfev
    assert printed.success
    assert function(printed.x) - 1 < 3e-5


def test_a_guess_of_zero_for_an_input_of_tiny_scale():
    units = np.array([1e-11, 1.0, 1e4])
    result = solve(lambda x: bowl(x / units), [0.0, 1.0, 1e4])
    assert result.x / units == pytest.approx(TARGET, abs=1e-4)


def test_a_tiny_guess_that_is_lost_in_noise_is_widened():
    rng = np.random.default_rng(0)
    result = solve(lambda x: bowl(x) * rng.normal(1, 0.01), [1e-9, 1.0, 1.0], maxfev=400)
    assert bowl(result.x) - 1 < 0.01


def test_an_end_at_a_kink_is_no_success_until_a_restart_confirms_it():
    def kinked(x):
        return np.abs(TURN @ (x - TARGET)).sum()

    whole = solve(kinked)
    assert whole.success
    # The first call far from the minimum, after the last near it, belongs to that restart.
    distances = np.linalg.norm(whole.history_x - TARGET, axis=1)
    arrival = int(np.argmax(distances < 1e-8))
    restart = arrival + int(np.argmax(distances[arrival:] > 0.25))
    assert not solve(kinked, maxfev=restart + 3).success


@pytest.mark.parametrize("seed", range(2))
def test_success_on_a_steep_curved_penalty_means_that_the_minimum_was_reached(seed):
    def penalised(x):
        return 10 + x @ [0.5, 1] + 1000 * max(x @ x - 1, 0)

    x0 = np.random.default_rng(seed).uniform(-2, 2, 2)
    result = solve(penalised, x0, [(-2, 2)] * 2, maxfev=1000, seed=seed)
    assert result.fun - (10 - np.sqrt(1.25)) < (1e-5 if result.success else 1e-2)


def test_a_descent_that_stalls_along_a_kink_is_no_success():
    def spring(x):
        wire, coil, turns = x
        shear = (4 * coil - wire) * coil / (12566 * wire**3 * (coil - wire)) + 1 / (5108 * wire**2)
        loads = [2 - coil**3 * turns / (71785 * wire**4), shear]
        return (turns + 2) * coil * wire**2 + sum(max(load - 1, 0) for load in loads)

    box = np.array([(0.05, 0.2), (0.25, 1.3), (2, 15)])
    result = solve(spring, np.random.default_rng(0).uniform(*box.T), box, maxfev=800)
    assert not result.success or result.fun < 0.0126653 * (1 + 1e-4)
