"""What the command shows in the terminal."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from surrogate_core.core.errors import printable
from surrogate_core.execution.calls.forecast import CallAccount, CallForecast, RoundsForecast
from surrogate_core.execution.forecasts import Forecast, wall_seconds
from surrogate_core.execution.scheduling.backlog import share_of_work_done
from surrogate_core.execution.scheduling.stage import Stage
from surrogate_core.journal.status_counts import StatusCounts
from surrogate_core.report.text import aligned
from surrogate_core.study.study import Study
from surrogate_core.system.processes import ResourcePool

LOG_SECONDS = 10
CAUSES_SHOWN = 3
LONGEST_ARRAY = 30


class TerminalWatcher:
    """The display of a run's messages and progress, on standard error."""

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def follow(self, stage: Stage, steps: Iterator[int]) -> None:
        """Show a live bar on a terminal, and elsewhere, as in a job's log, a line now and then."""
        console, total = Console(stderr=True), sum(backlog.total for backlog in stage.backlogs)
        columns = (
            TextColumn(f"{stage.title:8}"),
            BarColumn(),
            TextColumn("{task.description}", markup=False),
        )
        started = logged = time.monotonic()
        first: tuple[float, float] | None = None
        with Progress(*columns, console=console, refresh_per_second=2) as bar:
            line = bar.add_task(f"0/{total:,} tasks", total=1)
            for workers in steps:
                now, share = time.monotonic(), share_of_work_done(stage.backlogs)
                finished = sum(backlog.finished for backlog in stage.backlogs)
                # The rate counts from the first batch, which also paid for starting the workers.
                first = first or ((now, share) if finished else None)
                text = f"{finished:,}/{total:,} tasks"
                if finished == total:
                    text += f" in {_duration(now - started)}"
                elif not workers:
                    text += ", waiting for workers"
                elif first and share > first[1]:
                    text += (
                        f", {_duration((now - first[0]) * (1 - share) / (share - first[1]))} left"
                    )
                text += printable(stage.detail(finished == total))
                bar.update(line, completed=share, description=text)
                if not console.is_terminal and now - logged > LOG_SECONDS:
                    self.say(f"{stage.title}: {text}")
                    logged = now


def show_outcome(counts: Sequence[StatusCounts], replay_command: str) -> None:
    """Print the numbers of trials by status, and a command that replays each cause of failure."""
    totals = {
        "ok": sum(each.statuses["ok"] for each in counts),
        "failed": sum(each.failed for each in counts),
        "pending": sum(each.statuses["pending"] for each in counts),
    }
    print(f"Trials: {', '.join(f'{count:,} {name}' for name, count in totals.items() if count)}.")
    for each in counts:
        for cause in each.causes[:CAUSES_SHOWN]:
            text = printable(cause.text)
            print(f"  {each.experiment}/{each.label}: {cause.failures:,} failed: {text}")
            print(f"    {replay_command} {cause.short_example}")
        if len(each.causes) > CAUSES_SHOWN:
            print(f"  {each.experiment}/{each.label}: the report has more causes.")


def show_statuses(counts: Sequence[StatusCounts]) -> None:
    rows = [
        [f"{each.experiment}/{each.label}", *(f"{count:,}" for count in each.statuses.values())]
        for each in counts
    ]
    _table([["Method", *counts[0].statuses], *rows], "<>>>>>")


def show_forecast(forecasts: list[Forecast], workers: int) -> None:
    rows = [
        [
            backlog.block.origin.name,
            f"{backlog.total:,}",
            "unknown" if seconds is None else _duration(seconds),
            "; ".join(
                reason if len(reasons) == 1 else f"{reason} ({count:,})"
                for reason, count in reasons.most_common()
            ),
        ]
        for backlog, reasons, seconds in forecasts
    ]
    _table([["To run", "Tasks", "Work", "Why"], *rows], "<>><")
    tasks = sum(each.backlog.total for each in forecasts)
    untimed = sum(each.backlog.total for each in forecasts if each.seconds is None)
    estimate = (
        f"{_duration(wall_seconds(forecasts, workers))} on {workers} worker{'s' * (workers > 1)}"
    )
    if not untimed:
        print(f"{tasks:,} tasks, about {estimate}.")
        return
    known = f" The others take about {estimate}." if untimed < tasks else ""
    print(f"{tasks:,} tasks, {untimed:,} of them like none that has run yet.{known}")
    print("Add --sample to time a few of each; their results are kept.")


def show_rounds(forecasts: list[RoundsForecast], workers: int, pool: ResourcePool | None) -> None:
    for each in forecasts:
        name = f"{each.backlog.block.origin.name} on {each.simulator.label}"
        text = f"{name}: a run takes {each.rounds:,} rounds of {each.parallel:,} calls"
        at_once, cause = each.at_once(workers, pool)
        if each.call_seconds is not None:
            text += f", about {_duration(each.run_seconds(at_once))}"
        if at_once < each.parallel:
            text += f"; {cause} allows only {at_once:,} at once"
        untimed = " `check --try` times a call." * (each.call_seconds is None)
        print(printable(f"{text}.{untimed}"))


def notices(study: Study, forecasts: Sequence[CallForecast]) -> Iterator[str]:
    """Yield what a user should know before a run: what it will cost, and what it leaves out."""
    for each in forecasts:
        if each.changes:
            names = ", ".join(each.changes[:CAUSES_SHOWN])
            names += " and more" if len(each.changes) > CAUSES_SHOWN else ""
            yield f"{each.account.label}: {names} changed, so its earlier calls no longer count."
    for each in forecasts:
        account, designs, runs = each.account, each.for_designs, each.for_runs
        total = f"{'up to ' * bool(runs)}{each.total:,} calls to come"
        total += f" ({designs:,} for designs)" if designs and runs else ""
        total += ", one of them a spot check" if each.has_spot_check else ""
        if account.seconds is not None and each.total:
            total += f", about {_duration(account.seconds * each.total)} of its time"
        yield f"{account.label}: {total}; {account.made:,} in the ledger."
    for simulator in study.simulators:
        if simulator.ranks:
            shape = f"MPI ranks in a call: {simulator.ranks}; threads in each: {simulator.threads}."
            yield f"{simulator.label}: {shape} `cores` and `ranks` change that."
        elif simulator.launcher:
            yield f"{simulator.label}: Give `cores`, or its MPI calls may share theirs."
    if any(each.changes and each.total for each in forecasts):
        yield "If an edit has changed no value, --keep-calls makes the earlier calls count."
    # One label can stand for different tables, which their experiments then tell apart.
    tables: dict[str, dict[tuple[bytes, str], list[str]]] = {}
    for experiment in study.experiments:
        for label, problem in experiment.problems.items():
            if problem.source.notice:
                key = problem.identity, problem.source.notice
                tables.setdefault(label, {}).setdefault(key, []).append(experiment.name)
    for label, versions in tables.items():
        for (_, description), experiments in versions.items():
            where = f" in {', '.join(experiments)}" if len(versions) > 1 else ""
            yield f"{label}{where}: {description}"


def show_calls(accounts: Sequence[CallAccount]) -> None:
    for account in accounts:
        failed = f", {account.failed:,} failed and left out" if account.failed else ""
        print(f"Calls of {account.label}: {account.made:,} in the ledger{failed}.")
        if account.failed:
            print(f"  The first failure: {printable(account.first_failure)}")


def show_values(values: Mapping[str, Any]) -> None:
    """Print a task's arguments or results, less its long arrays."""
    for name, value in values.items():
        if np.size(value) <= LONGEST_ARRAY and str(value):
            print(f"  {name}: {value}", flush=True)


def _table(rows: list[list[str]], alignments: str) -> None:
    print(*aligned(rows, alignments), sep="\n")


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
