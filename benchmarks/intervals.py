"""How often the report's 95% intervals hold the true value. Prints docs/statistics.md's tables."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from surrogate_core.analysis import paired
from surrogate_core.core.arrays import Array

SAMPLES, TABLES, FOLDS = 4000, 1000, 5
CASES = (6, 7, 8, 9, 12, 17, 30, 100)
Draw = Callable[[np.random.Generator, tuple[int, int]], Array]

# Paired differences whose median, ties aside, is 1.
DIFFERENCES: dict[str, Draw] = {
    "Normal": lambda rng, size: rng.normal(1, 2, size),
    "Cauchy": lambda rng, size: 1 + rng.standard_cauchy(size),
    "Skewed": lambda rng, size: rng.lognormal(0, 1.5, size),
    "A fifth far off": lambda rng, size: np.where(
        rng.random(size) < 0.2, -8.0, rng.normal(1 - stats.norm.ppf(3 / 8), 1, size)
    ),
    "A third tied": lambda rng, size: rng.normal(1, 2, size) * (rng.random(size) > 1 / 3),
}
# A table's rows and noise, and the widths of two kernel ridge models.
FITS = [
    (15, 0.0, 0.5, 1),
    (15, 0.05, 1, 10),
    (15, 0.3, 0.5, 3),
    (40, 0.3, 0.5, 3),
    (40, 0.1, 0.3, 1),
]


def coverage(estimates: list[paired.Estimate], truth: float) -> float:
    """The share of the intervals that are given which hold the truth."""
    _, low, high = np.transpose(estimates)
    return float(np.mean(((low <= truth) & (truth <= high))[~np.isnan(low)]))


def median_coverage(draw: Draw, cases: int, samples: int = SAMPLES) -> float:
    gaps = draw(np.random.default_rng(cases), (samples, cases))
    return coverage([paired.median_gap(each) for each in gaps], 1.0)


def least_coverage_of_wins(cases: int) -> float:
    """The exact coverage for the share of wins, at its worst over the chances of wins and ties."""
    counts = np.array(
        [(w, t, cases - w - t) for w in range(cases + 1) for t in range(cases + 1 - w)]
    )
    _, low, high = np.transpose([paired.share_of_wins(np.repeat([-1, 0, 1], c)) for c in counts])
    least = 1.0
    for tie in (0.0, 0.05, 0.3, 0.8):
        for win in np.linspace(0.01, 0.99, 50) * (1 - tie):
            chances = stats.multinomial.pmf(counts, cases, [win, tie, 1 - win - tie])
            least = min(least, chances[(low <= win + tie / 2) & (win + tie / 2 <= high)].sum())
    return least


def fold_gaps(fit: tuple[int, float, float, float], seeds: int, tables: int = TABLES) -> Array:
    """The log ratios of two models' errors, (tables, seeds × folds), on tables of one function."""
    (rows, noise, *widths), rng = fit, np.random.default_rng(0)
    x = rng.random((tables, rows, 3))
    y = np.sin(5 * x[..., 0]) + 2 * x[..., 1] ** 2 + x[..., 2] + rng.normal(0, noise, x.shape[:2])
    squares = ((x[:, :, None] - x[:, None]) ** 2).sum(axis=3)
    kernels = np.array([1 + np.exp(-squares / width**2) for width in widths])
    gaps = []
    for folds in (rng.permutation(rows) % FOLDS for _ in range(seeds)):
        for held in (folds == fold for fold in range(FOLDS)):
            known = kernels[..., ~held]
            ridge = (noise**2 + 1e-6) * np.eye(known.shape[-1])
            weights = np.linalg.solve(known[:, :, ~held] + ridge, y[:, ~held, None])
            errors = ((known[:, :, held] @ weights)[..., 0] - y[:, held]) ** 2
            gaps.append(np.log10(errors[0].mean(axis=1) / errors[1].mean(axis=1)) / 2)
    return np.transpose(gaps)


def fold_coverage(gaps: Array, most_freedom: float = paired.MOST_DEGREES_OF_FREEDOM) -> float:
    """The truth is the mean over all the tables."""
    estimates = [paired.corrected_t(each, 1 / (FOLDS - 1), most_freedom)[1] for each in gaps]
    return coverage(estimates, gaps.mean())


if __name__ == "__main__":
    print("| Cases |", *(f"{cases} |" for cases in CASES))
    for name, draw in DIFFERENCES.items():
        print(f"| {name} |", *(f"{100 * median_coverage(draw, n):.1f} |" for n in CASES))
    print("| Share of wins |", *(f"{100 * least_coverage_of_wins(n):.1f} |" for n in CASES))
    tables = [fold_gaps(fit, 10) for fit in FITS]
    for most in (paired.MOST_DEGREES_OF_FREEDOM, np.inf):
        for seeds in (1, 3, 10):
            found = [fold_coverage(gaps[:, : FOLDS * seeds], most) for gaps in tables]
            print(f"{seeds} seeds, freedom up to {most}: {min(found):.1%} to {max(found):.1%}")
