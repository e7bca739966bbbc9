"""The distribution of a model's output when its inputs are uncertain."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from surrogate_core.core.arrays import Array
from surrogate_core.final_model.distributions import draw, share_outside
from surrogate_core.final_model.response import Response, rms, sobol_points
from surrogate_core.trials.uncertainty import Z_95

DEVIATIONS = 2048  # the draws at which the model's error, which costs more than its value, is found
MOST_NUMBERS = 2**27  # draws × inputs, which take a gigabyte


class OutputDistribution:
    """The distribution of an output, as `Surrogate.propagate` finds it.

    The numbers describe the model's predictions. The model's own error is no part of them, and is
    given apart, by `error` and by the intervals. Those are the values that result if every
    prediction is too low, or every one too high, by 1.96 of its standard deviations.

    Attributes
    ----------
    mean, std : float
        The mean and the standard deviation that the inputs' uncertainty causes.
    error : float
        The model's RMS error over the inputs' distribution, in the output's units.
    mean_interval, std_interval : (float, float)
        The lowest and the highest value that this error allows for each.
    outside : float
        The share of the inputs' distribution that lies outside the data.
    values : array
        The prediction at each draw, from the lowest up.

    Examples
    --------
    >>> from scipy.stats import norm
    >>> model = open_results("results/pump").best_model(problem="pump.head_m")
    >>> head = model.propagate({"diameter_mm": norm(220, 2), "speed_rpm": 1800, "flow_m3h": 50})
    >>> head.quantile(0.05) < head.mean < head.quantile(0.95)
    True
    >>> round(head.probability(above=head.quantile(0.9)), 3)
    0.1
    """

    def __init__(self, output: str, values: Array, errors: Array, outside: float) -> None:
        self.values, self.outside, self._output = values, outside, output
        self.mean, self.std, self.error = map(float, (values.mean(), values.std(), rms(errors)))
        self._ends = values - Z_95 * errors, values + Z_95 * errors
        self.mean_interval = float(self._ends[0].mean()), float(self._ends[1].mean())
        self.std_interval = max(self.std - Z_95 * self.error, 0.0), self.std + Z_95 * self.error

    def __repr__(self) -> str:
        outside = f", and {self.outside:.1%} of the inputs lie outside the data"
        return (
            f"<{self._output}: mean {self.mean:.5g}, standard deviation {self.std:.3g}; apart from "
            f"that, the model's error is about {self.error:.2g}{outside * (self.outside >= 5e-4)}>"
        )

    def quantile(self, q: Any) -> Any:
        """Return the value below which a share q of the output lies, or an array for several q."""
        return _plain(np.quantile(self.values, q))

    def quantile_interval(self, q: Any) -> tuple[Any, Any]:
        """Return the lowest and the highest `quantile` that the model's error allows."""
        return _plain(np.quantile(self._ends[0], q)), _plain(np.quantile(self._ends[1], q))

    def probability(self, *, above: float | None = None, below: float | None = None) -> float:
        """Return the probability that the output is above a limit, below one, or between two.

        It is a share of the draws, so 0 means less than about one in as many as there are.
        """
        low, high = _limits(above, below)
        return float(np.mean((self.values > low) & (self.values < high)))

    def probability_interval(
        self, *, above: float | None = None, below: float | None = None
    ) -> tuple[float, float]:
        """Return the lowest and the highest `probability` that the error and the draws allow.

        Both also allow for the share `outside`, since nothing is known of those draws.
        """
        (low, high), (lower, upper) = _limits(above, below), self._ends
        surely, possibly = (lower > low) & (upper < high), (upper > low) & (lower < high)
        least, most = (
            stats.binomtest(int(each.sum()), len(each)).proportion_ci()
            for each in (surely, possibly)
        )
        return max(float(least.low) - self.outside, 0.0), min(float(most.high) + self.outside, 1.0)


def propagate(response: Response, inputs: Mapping[str, Any], draws: int) -> OutputDistribution:
    """Return the output's distribution, from at least so many quasi-random draws of the inputs."""
    space, most = response.space, MOST_NUMBERS // response.space.inputs
    if not 1 <= draws <= most:
        raise ValueError(f"draws must be from 1 to {most:,}, not {draws!r}.")
    rows = draw(response, inputs, sobol_points(2 ** int(np.ceil(np.log2(draws))), space.inputs))
    bounds = zip(space.names, space.bounds or (), strict=True)
    if missing := [name for name, (low, high) in bounds if low < high and name not in inputs]:
        raise ValueError(f"Give a distribution or a value for {', '.join(missing)} too.")
    outside = share_outside(response, rows)
    response.expect(len(rows))
    order = np.argsort(values := response.mean(rows))
    # Each draw takes the error of one with about the same value. Those are densest in the tails.
    ranks, reach = np.arange(len(rows)), stats.norm.isf(0.5 / len(rows))
    levels = stats.norm.cdf(np.linspace(-reach, reach, DEVIATIONS))
    probed = np.unique((levels * len(rows)).astype(int))
    nearest = np.searchsorted((probed[1:] + probed[:-1]) / 2, ranks)
    errors = response.error(rows[order[probed]])[nearest]
    return OutputDistribution(response.recipe.output, values[order], errors, outside)


def _limits(above: float | None, below: float | None) -> tuple[float, float]:
    low, high = -np.inf if above is None else above, np.inf if below is None else below
    if (above is None and below is None) or not low < high:
        raise ValueError("Give a limit as `above` or `below`, or both with `above` the lower.")
    return low, high


def _plain(values: Any) -> Any:
    return values if np.ndim(values) else float(values)
