"""What the command shows in the terminal."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from surrogate_core.analysis.fates import Fates
from surrogate_core.execution.backlog import Backlog, share_of_work_done

LOG_SECONDS = 10
CAUSES_SHOWN = 3


def watch(title: str, backlogs: list[Backlog], batches: Iterator[None]) -> None:
    """A live bar on a terminal; elsewhere, such as in a job's log, a line now and then."""
    console, total = Console(stderr=True), sum(backlog.total for backlog in backlogs)
    columns = (TextColumn(f"{title:8}"), BarColumn(), TextColumn("{task.description}"))
    started = logged = time.monotonic()
    first: tuple[float, float] | None = None
    with Progress(*columns, console=console) as bar:
        line = bar.add_task(f"0/{total:,} tasks", total=1)
        for _ in batches:
            now, share = time.monotonic(), share_of_work_done(backlogs)
            finished = sum(backlog.finished for backlog in backlogs)
            # The rate counts from the first batch, which also paid for starting the workers.
            first = first or (now, share)
            text = f"{finished:,}/{total:,} tasks"
            if finished == total:
                text += f" in {_duration(now - started)}"
            elif share > first[1]:
                text += f", {_duration((now - first[0]) * (1 - share) / (share - first[1]))} left"
            bar.update(line, completed=share, description=text)
            if not console.is_terminal and now - logged > LOG_SECONDS:
                console.print(f"{title}: {text}")
                logged = now


def show_outcome(fates: Sequence[Fates], store: Path, report: Path) -> None:
    counts = {
        "ok": sum(each.statuses["ok"] for each in fates),
        "failed": sum(each.failed for each in fates),
        "pending": sum(each.statuses["pending"] for each in fates),
    }
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    print(f"Trials: {parts}.")
    for each in fates:
        for what, causes in (("", each.causes), (" in cross-validation", each.validation_causes)):
            for cause, count in causes.most_common(CAUSES_SHOWN):
                print(f"  {each.experiment}/{each.label}: {count:,} failed{what}: {cause}")
    print(f"Results: {store}\nReport:  {report}")


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
