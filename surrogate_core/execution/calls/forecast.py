"""How a study's simulators stand: the calls in their ledgers, and those to come."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from surrogate_core.execution.calls.ledgers import Ledgers
from surrogate_core.execution.scheduling.backlog import Backlog
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.system.processes import ResourcePool


class CallAccount(NamedTuple):
    """The calls that one simulator's ledger holds."""

    label: str
    made: int
    failed: int
    first_failure: str
    seconds: float | None  # of a call, on average


class CallForecast(NamedTuple):
    """The calls of one simulator that a run would make."""

    account: CallAccount
    for_designs: int
    for_runs: int  # at most: a solver or an adaptive design may stop early, or find its calls
    has_spot_check: bool
    changes: list[str]  # the files whose edit has cost it its earlier calls

    @property
    def total(self) -> int:
        return self.for_designs + self.for_runs + self.has_spot_check


class RoundsForecast(NamedTuple):
    """The runs of one solver on one problem that are to keep several calls in flight."""

    backlog: Backlog
    simulator: Simulator
    runs: int
    calls: int  # of each, at most
    parallel: int
    call_seconds: float | None  # None until a call has been made

    @property
    def rounds(self) -> int:
        return math.ceil(self.calls / self.parallel)

    def at_once(self, workers: int, pool: ResourcePool | None) -> tuple[int, str]:
        """Return how many calls of one run can be made at once, and what allows no more."""
        allowed = {"parallel": self.parallel, "max_parallel": self.backlog.width}
        if pool and (self.simulator.cores or self.simulator.ranks):
            allowed["the number of cores"] = pool.cores // self.simulator.cores_used
        if pool and (memory := self.simulator.memory):
            allowed["the memory"] = pool.size // memory
        allowed["the number of workers"] = workers
        cause = min(allowed, key=allowed.__getitem__)
        return max(allowed[cause], 1), cause

    def run_seconds(self, at_once: int) -> float:
        """Return the time of one run's calls, with one more to score it."""
        return (math.ceil(self.calls / at_once) + 1) * (self.call_seconds or 0)


def forecast_rounds(ledgers: Ledgers, backlogs: list[Backlog]) -> list[RoundsForecast]:
    seconds = {key: account_of(ledger).seconds for key, ledger in ledgers.by_key.items()}
    forecasts = []
    for backlog in (each for each in backlogs if each.width > 1):
        cases = (backlog.block.case(index).arguments for index in backlog.indices.tolist())
        runs = Counter(
            (case["problem"], case["budget"], case["parallel"])
            for case in cases
            if "budget" in case
        )
        for (problem, calls, parallel), count in runs.items():
            simulator = problem.source.simulator
            size = count, calls, min(parallel, calls), seconds[simulator.key]
            forecasts.append(RoundsForecast(backlog, simulator, *size))
    return forecasts


def account_of(ledger: Ledger) -> CallAccount:
    calls, simulator = list(ledger.valid_calls()), ledger.simulator
    failed = sorted((call for call in calls if call.error), key=lambda call: call.ended)
    first = failed[0].described(failed[0].error, simulator) if failed else ""
    seconds = float(np.mean([call.seconds for call in calls])) if calls else None
    return CallAccount(simulator.label, len(calls), len(failed), first, seconds)


def forecast_calls(ledgers: Ledgers, backlogs: list[Backlog]) -> list[CallForecast]:
    """Return each simulator's calls to come, given the tasks that are still to run."""
    designs, runs = _for_designs(ledgers), _for_runs(backlogs) + _for_sampling(ledgers, backlogs)
    return [
        CallForecast(
            account_of(ledger),
            designs[key],
            runs[key],
            bool(designs[key] + runs[key]) and ledgers.needs_spot_check(ledger),
            ledgers.changes.get(key, []),
        )
        for key, ledger in ledgers.by_key.items()
    ]


def _for_designs(ledgers: Ledgers) -> Counter[str]:
    sizes: dict[str, Counter[object]] = defaultdict(Counter)
    designs = {}
    for design, points in ledgers.designs():
        designs[design.simulator.key, design.path] = design
        sizes[design.simulator.key] |= {design.path: points}
    due = Counter[str]()
    for (key, path), design in designs.items():
        ledger, count = ledgers.by_key[key], sizes[key][path]
        if any(ledger.valid_calls()):  # otherwise there is no need to draw the points
            rows = design.points(count, ledger)
            count = sum(ledger.find(design.named(row), 0) is None for row in rows)
        due[key] += count
    return due


def _for_sampling(ledgers: Ledgers, backlogs: list[Backlog]) -> Counter[str]:
    unfinished = {
        backlog.block.case(index).arguments["sampling"].log.path
        for backlog in backlogs
        if "sampling" in backlog.block.case(0).arguments
        for index in backlog.indices.tolist()
    }
    due = Counter[str]()
    for log, most, (points, _) in ledgers.point_logs():
        if log.path in unfinished:
            ledger = ledgers.by_key[key := log.design.simulator.key]
            found = (ledger.find(log.design.named(row), 0) for row in points[:most])
            due[key] += most - sum(call is not None for call in found)
    return due


def _for_runs(backlogs: list[Backlog]) -> Counter[str]:
    due = Counter[str]()
    for backlog in backlogs:
        cases = backlog.indices // len(backlog.block.variations)
        for index, trials in zip(*np.unique(cases, return_counts=True), strict=True):
            case = backlog.block.cases[int(index)].arguments
            if "budget" in case and (source := case["problem"].source).is_costly:
                scorings = 2 if case["problem"].limits else 1  # a noisy limit may ask for another
                calls = case["budget"] + max(scorings * source.score_calls, 1)
                due[source.simulator.key] += int(trials) * calls
    return due
