"""An optimiser whose every point depends on the values that it has had, and on their order."""

import numpy as np


class Walk:
    supports = ("earlier_calls",)

    def __init__(self, x0, seed):
        self.best, self.lowest, self.trace = x0, np.inf, 0.0
        self.rng = np.random.default_rng(seed)

    def suggest(self, count):
        steps = self.rng.normal(size=(count, 2)) * (0.1 + self.trace % 0.1)
        return list((self.best + steps) % 1)

    def ingest(self, evaluations):
        for each in evaluations:
            self.trace = self.trace / 2 + np.nan_to_num(each.value)
            if each.value < self.lowest:
                self.best, self.lowest = each.x, each.value

    def recommend(self):
        return self.best
