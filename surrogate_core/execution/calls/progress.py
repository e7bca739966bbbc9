"""What a run's simulators have done so far, for its progress line."""

import math
import time
from contextlib import suppress

from surrogate_core.execution.calls.ledgers import Ledgers
from surrogate_core.sources.simulator.call import Call
from surrogate_core.study.study import RunExperiment

REFRESH_SECONDS = 1.0
MOST_VALUES_SHOWN = 3


class CallProgress:
    """The number of this run's calls and each lowest feasible value, read from the ledgers."""

    def __init__(self, ledgers: Ledgers) -> None:
        self._ledgers, self._calls, self._refreshed = ledgers, 0, -math.inf
        self._minimised = {
            label: problem
            for experiment in ledgers.study.experiments
            if isinstance(experiment, RunExperiment)
            for label, problem in experiment.simulated.items()
        }
        self._lowest = dict.fromkeys(self._minimised, math.inf)
        for key, ledger in ledgers.by_key.items():
            self._note(key, list(ledger.valid_calls()))

    def text(self, is_final: bool = False) -> str:
        if is_final or time.monotonic() - self._refreshed > REFRESH_SECONDS:
            self._refreshed = time.monotonic()
            for key, ledger in self._ledgers.by_key.items():
                self._calls += len(calls := ledger.refresh())
                self._note(key, calls)
        lowest = [
            f"{name} {self._minimised[name].sign * value:.6g}"
            for name, value in self._lowest.items()
            if value < math.inf
        ]
        best = f"; best so far: {', '.join(lowest[:MOST_VALUES_SHOWN])}" if lowest else ""
        return f"; {self._calls:,} calls{best}" if self._calls else ""

    def _note(self, key: str, calls: list[Call]) -> None:
        for label, problem in self._minimised.items():
            for call in calls if problem.source.simulator.key == key else ():
                with suppress(ValueError):  # a call that the study's inputs no longer allow
                    found = problem.assess(0, x := problem.space.exact_point(call.x), call.outputs)
                    is_lower = not found.violation and found.value < self._lowest[label]
                    if is_lower and problem.space.feasible_set.contains(x, 1e-9):
                        self._lowest[label] = found.value
