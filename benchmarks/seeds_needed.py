"""How far off a forecast of the seeds needed would be. It is why the verdict makes none."""

import numpy as np
from scipy import stats

from surrogate_core.analysis import paired

STUDIES, POWER, TESTS = 2000, 0.8, 3

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    wanted = stats.norm.isf(paired.LEVEL / TESTS / 2) + stats.norm.ppf(POWER)
    for seeds in (5, 10, 20):
        ratios = []
        for effect in rng.uniform(0.1, 1, STUDIES):  # in standard deviations; the lead is real
            test = paired.signed_rank(rng.normal(-effect, 1, seeds))
            if test.p * TESTS >= paired.LEVEL and test.lead > 0:
                # The signed-rank test needs π/3 times the cases of a z test on normal differences.
                needed = np.pi / 3 * (wanted / effect) ** 2
                ratios.append(seeds * (wanted / test.lead) ** 2 / needed)
        close = np.mean(np.abs(np.log2(ratios)) <= 1)
        print(f"From {seeds} seeds, the forecast is within a factor of two in {close:.0%}")
