"""Forecasts for `surrogate plan`: why tasks must run, and how long they are likely to take."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.execution.scheduling.backlog import Backlog
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Record, Status
from surrogate_core.study.fingerprint import Fingerprint
from surrogate_core.study.planning.block import Origin
from surrogate_core.trials.task import Result

BlockHistory = list[tuple[Origin, float]]
EARLIER_VERSIONS = 5  # of a block's code, that are searched for its tasks
SAMPLE = 200  # of earlier runs, and of runs to come, that give the cost of another budget
STARTING_SECONDS, SECONDS_PER_TASK = 5.0, 4e-4  # the pipeline's own


class Forecast(NamedTuple):
    """The reasons why a backlog's tasks must run, with their counts, and the expected time."""

    backlog: Backlog
    reasons: Counter[str]
    seconds: float | None  # on one worker; None if nothing like it has run yet


def forecast(backlogs: list[Backlog], journal: Journal) -> list[Forecast]:
    history = journal.history()
    return [_forecast(backlog, journal, history) for backlog in backlogs]


def wall_seconds(forecasts: list[Forecast], workers: int) -> float:
    """Return the expected duration of a run of the tasks whose cost is known."""
    timed = [(each.seconds, each.backlog) for each in forecasts if each.seconds is not None]
    work = sum(seconds + SECONDS_PER_TASK * backlog.total for seconds, backlog in timed)
    longest_task = max((seconds / each.total / each.width for seconds, each in timed), default=0)
    return STARTING_SECONDS + max(work / workers, longest_task)


def earlier_versions(origin: Origin, history: BlockHistory) -> Iterator[Fingerprint]:
    """Yield the earlier versions of a block's code that have records, the latest first."""
    seen = {origin.code.version}
    for earlier, _ in history:
        same_method = (earlier.function, earlier.plugin) == (origin.function, origin.plugin)
        if same_method and earlier.code.version not in seen:
            seen.add(earlier.code.version)
            yield earlier.code


def _forecast(backlog: Backlog, journal: Journal, history: BlockHistory) -> Forecast:
    block, reasons = backlog.block, Counter[str]()
    seconds = journal.ever_found(block.keys)["seconds"]
    unexplained = np.zeros(len(seconds), bool)
    unexplained[backlog.indices] = True

    def explain(tasks: NDArray[np.bool_], reason: str) -> None:
        reasons[reason] += int((tasks & unexplained).sum())
        unexplained[tasks] = False

    status = journal.find(block.keys)["status"]
    explain(status == Status.timeout, "timed out before")
    explain(status != Status.pending, "failed before")
    for files, tasks in journal.outdated(block.keys):
        explain(tasks, _changed(sorted(files)))
    for code in islice(earlier_versions(block.origin, history), EARLIER_VERSIONS):
        if unexplained.any():
            before = journal.ever_found(block.keys_under(code))["seconds"]
            explain(~np.isnan(before), _changed(block.origin.code.differences(code)))
            seconds = np.where(np.isnan(seconds), before, seconds)

    grid = seconds.reshape(-1, len(block.variations))
    missing = np.isnan(grid)
    if not missing.all():
        explain(np.tile(missing.all(axis=0), len(grid)), "settings not run yet")
        explain(missing.all(axis=1).repeat(grid.shape[1]), "seeds, problems or sizes not run yet")
    elif any(origin.name == block.origin.name for origin, _ in history):
        explain(missing.ravel(), "settings, problems, design, noise or budget changed")
    explain(missing.ravel(), "not run yet")

    filled = (
        _filled(grid)
        if not missing.all()
        else np.full(grid.shape, _usual(backlog, journal, history))
    )
    total = float(filled.ravel()[backlog.indices].sum())
    return Forecast(backlog, +reasons, None if np.isnan(total) else total)


def _changed(names: list[str]) -> str:
    return f"{', '.join(names[:3])}{' and more' if len(names) > 3 else ''} changed"


def _filled(grid: Array) -> Array:
    """Return the times with each gap estimated from what its case and setting cost elsewhere."""
    known, zeroed = ~np.isnan(grid), np.nan_to_num(grid)
    mean = max(zeroed.sum() / known.sum(), 1e-9)

    def factor(axis: int) -> Array:
        counts = known.sum(axis, keepdims=True)
        return np.where(counts, zeroed.sum(axis, keepdims=True) / counts.clip(min=1) / mean, 1)

    return np.where(known, grid, mean * factor(0) * factor(1))


def _usual(backlog: Backlog, journal: Journal, history: BlockHistory) -> float:
    """Return the mean cost of this method under this label or, failing that, under another."""
    own = backlog.block.origin
    similar = [
        (origin.name != own.name, position)
        for position, (origin, _) in enumerate(history)
        if (origin.function, origin.plugin) == (own.function, own.plugin)
    ]
    if not similar:
        return np.nan
    origin, seconds = history[min(similar)[1]]
    if "budget" not in backlog.block.cases[0].arguments:
        return seconds
    return _for_budget(backlog, list(journal.latest(origin, SAMPLE))) or seconds


def _for_budget(backlog: Backlog, records: list[Record]) -> float:
    """Return the mean cost of runs like these with the backlog's budget, or 0 if unknown."""
    runs = [record.result() | {"seconds": record.seconds} for record in records]
    if not (runs := [run for run in runs if "budget" in run]):
        return 0.0
    picked = np.linspace(0, backlog.total - 1, SAMPLE).astype(int)
    cases = [backlog.block.case(index).arguments for index in backlog.indices[picked].tolist()]
    growth = np.mean([case["budget"] for case in cases]) / np.mean([r["budget"] for r in runs])
    is_simulated = any(case["problem"].source.is_costly for case in cases)

    def cost(run: Result) -> float:
        # A run that stopped well short of its budget would do so again.
        factor = growth if run["evaluations"] >= 0.9 * run["budget"] else min(growth, 1)
        if not is_simulated or growth == 1:
            return factor * run["seconds"]
        # Its earlier calls are in the ledger, whether or not that run had to wait for them.
        return factor * run["method_seconds"] + max(factor - 1, 0) * run["call_seconds"]

    return float(np.mean(list(map(cost, runs))))
