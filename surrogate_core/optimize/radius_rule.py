"""By what factor the radius changes after a step."""

from surrogate_core.optimize.tuning import Tuning

GROW, ON_PLATEAU = 2.0, 1.5
POOR = 0.12  # actual over predicted decrease
LONG, SHORT = 0.7, 0.13  # step lengths, in radii
# In deviations of the noise: how much the model should curve across the region, and the least
# that it may vary.
CURVATURE, LEAST_VARIATION = 7.8, 14.0
EXACT, MOST_CURVATURE = 0.2, 80.0  # a model with errors this small may curve this much


def after_step(ratio: float, length: float, tuning: Tuning) -> float:
    """Below 1 only as a proposal: poor samples, not a large radius, may be to blame."""
    if ratio > tuning.good and length > LONG:
        return GROW
    if length < SHORT:
        return tuning.shrink_fast
    return 1.0 if ratio >= POOR else tuning.shrink


def at_minimum(length: float) -> float:
    """After a short step on a model that has been predicting well."""
    return max(2 * length, 0.1)


def after_failure(dimension: int) -> float:
    """Slowly, since it takes about one failed call for each input to learn where a wall lies."""
    return 0.5 ** (1 / dimension)


def in_noise(curvature: float, error: float, noise: float) -> float:
    """Where single steps tell nothing: as small as the noise allows, as large as the model does."""
    if error > 3 * noise:
        return 0.85
    if curvature < CURVATURE * noise and error < noise:
        return 1.2
    if error < EXACT * noise:
        return 1.1 if curvature < MOST_CURVATURE * noise else 1.0
    return 0.95 if curvature > 3 * CURVATURE * noise else 1.0


def clear_of_noise(factor: float, variation: float, noise: float) -> float:
    """Never shrink to where the model's `variation` across the region drowns."""
    return max(factor, 1.1) if variation < LEAST_VARIATION * noise else factor
