"""A Dask cluster whose workers are batch jobs, which dask-jobqueue writes and submits.

Dask's adaptive scaling is not used. It sees only the batches in flight, and waits for ever for a
job that has ended before its workers joined.
"""

import asyncio
import math
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from distributed import Client
from distributed.utils import get_ip_interface

from surrogate_core.core.errors import GO_ON, InputError, RunError
from surrogate_core.execution.cluster.dashboard import serve_dashboard
from surrogate_core.execution.cluster.dispatch import DaskBackEnd
from surrogate_core.execution.cluster.job_settings import ENDED, JobSettings
from surrogate_core.execution.cluster.shared import connect, scheduler_here
from surrogate_core.execution.scheduling.stage import ClusterOptions, Stage
from surrogate_core.journal.journal import Journal
from surrogate_core.study.planning.plan import Plan
from surrogate_core.study.study import Study
from surrogate_core.system.own_files import SCRATCH

DEFAULT_JOBS = 10
ADJUSTING_SECONDS = 1.0  # at most one job is submitted in this time
IDLE_SECONDS = 60.0  # for which a job that has nothing to do is kept for the next stage
JOINING_SECONDS = 600.0  # from a job's start to its first worker
MOST_FAILURES = 3  # in a row, to submit a job or to start its workers
FRUITLESS_ROUNDS = 2  # of the jobs all ending, with no task or call finished meanwhile


@dataclass
class _Job:
    name: str  # with which its workers' names start
    log: Path
    submitted: Any  # dask-jobqueue's Job
    has_joined: bool = False
    seen: float | None = None  # when it was last known to be alive, once it has started
    busy: float = field(default_factory=time.monotonic)  # when it last had a task

    def last_lines(self) -> list[str] | None:
        """Return the end of its log, or None if it has not started."""
        with suppress(FileNotFoundError):
            return self.log.read_text(errors="replace").splitlines()[-6:]
        return None


class JobQueueBackEnd(DaskBackEnd):
    """Keeps as many jobs queued or running as a stage can use, and replaces those that end."""

    def __init__(
        self,
        client: Client,
        plan: Plan,
        journal: Journal,
        shows_bars: bool,
        *,
        settings: JobSettings,
        scheduler_file: Path,
        most_workers: int,
    ) -> None:
        super().__init__(client, plan, journal, shows_bars)
        self._settings, self._file, self._most_workers = settings, scheduler_file, most_workers
        self._jobs: list[_Job] = []
        self._submitted = self._refusals = self._failed_starts = self._fruitless = 0
        self._next_submission = 0.0
        self._progress: object = None

    def run(self, stage: Stage) -> Iterator[int]:
        adjusted = -math.inf
        for workers in super().run(stage):
            if time.monotonic() - adjusted >= ADJUSTING_SECONDS:
                self._adjust(stage)
                adjusted = time.monotonic()
            yield workers

    def close(self) -> None:
        while self._jobs:
            self._cancel(self._jobs[-1])
        super().close()

    def _adjust(self, stage: Stage) -> None:
        progress = stage.title, sum(each.finished for each in stage.backlogs), stage.detail(False)
        if progress != self._progress:
            self._progress, self._fruitless = progress, 0
        left = sum((each.total - each.finished) * each.width for each in stage.backlogs)
        wanted = math.ceil(min(left, self._most_workers) / self._settings.workers)

        tasks = self._client.run_on_scheduler(_tasks_by_job)
        for job in list(self._jobs):
            if self._has_ended(job, tasks.get(job.name)):
                self._cancel(job)
                self._give_up_if_hopeless(job, wanted)
        if len(self._jobs) < wanted and time.monotonic() >= self._next_submission:
            self._submit_job()
        # Those that are still in the queue go first.
        spare = sorted(self._jobs, key=lambda job: (job.has_joined, job.busy))
        for job in spare[: max(len(spare) - wanted, 0)]:
            if time.monotonic() - job.busy > IDLE_SECONDS:
                self._cancel(job)

    def _has_ended(self, job: _Job, tasks: int | None) -> bool:
        """Return whether a job has ended. `tasks` are those of its workers, if it has any."""
        now = time.monotonic()
        if tasks is not None:
            job.has_joined, job.seen, self._failed_starts = True, now, 0
            job.busy = now if tasks else job.busy
            return False
        if (lines := job.last_lines()) is None and not job.has_joined:
            return False
        job.seen = job.seen or now
        patience = IDLE_SECONDS if job.has_joined else JOINING_SECONDS  # a dead node writes nothing
        return ENDED in (lines or ()) or now - job.seen > patience

    def _give_up_if_hopeless(self, job: _Job, wanted: int) -> None:
        self._failed_starts += not job.has_joined
        self._fruitless += job.busy == job.seen  # it had a task when it was last seen
        if self._failed_starts >= MOST_FAILURES and not any(j.has_joined for j in self._jobs):
            said = "".join(f"\n  {line}" for line in job.last_lines() or () if line != ENDED)
            raise RunError(f"The jobs end before their workers join. From {job.log}:{said}")
        if wanted and self._fruitless > FRUITLESS_ROUNDS * wanted:
            raise RunError(
                "The jobs keep ending before any task or call has finished. Raise their walltime "
                f"or memory, as in --jobqueue {self._settings.scheduler},walltime=08:00:00. "
                f"The last one's log is {job.log}. {GO_ON}"
            )

    def _submit_job(self) -> None:
        name = f"job-{self._submitted + 1}"
        log = self._file.with_name(f"{name}.log")
        job = _Job(name, log, self._settings.make_job(self._file, name, log))
        try:
            asyncio.run(job.submitted.start())
        except FileNotFoundError as error:
            raise InputError(f"--jobqueue: There is no program {error.filename} here.") from None
        except (RuntimeError, ValueError) as error:
            # Once a job has been taken, the cause may pass: a busy queue, or a limit on jobs.
            self._refusals = 0 if self._jobs else self._refusals + 1
            self._next_submission = time.monotonic() + IDLE_SECONDS
            if not self._submitted or self._refusals >= MOST_FAILURES:
                said = str(error).rpartition("stderr:")[2].strip()
                raise RunError(f"The queue has refused a job:\n{said}") from None
        else:
            self._jobs.append(job)
            self._submitted, self._refusals = self._submitted + 1, 0

    def _cancel(self, job: _Job) -> None:
        asyncio.run(job.submitted.close())
        self._jobs.remove(job)


@contextmanager
def job_queue(
    plan: Plan, journal: Journal, options: ClusterOptions, say: Callable[[str], None]
) -> Iterator[JobQueueBackEnd]:
    """Run a scheduler in this process, and give a back end whose jobs all end with the block."""
    settings = JobSettings(options.jobqueue or "", plan.study)
    workers = options.workers or DEFAULT_JOBS * settings.workers
    workers = min(workers, _licences(plan.study) or sys.maxsize)
    try:
        host = settings.host or (settings.interface and get_ip_interface(settings.interface))
    except ValueError as error:
        raise InputError(f"--jobqueue: {error}") from None
    folder = journal.folder.absolute().with_name(SCRATCH) / "jobs" / uuid.uuid4().hex[:8]
    folder.mkdir(parents=True)
    file, jobs = folder / "scheduler.json", math.ceil(workers / settings.workers)
    say(f"Jobs at once: up to {jobs}. Workers in each: {settings.workers}. Logs: {folder}")
    with scheduler_here(file, host), connect(file) as client:
        if options.dashboard:
            say(serve_dashboard(client))
        back_end = JobQueueBackEnd(
            *(client, plan, journal, options.dashboard),
            settings=settings,
            scheduler_file=file,
            most_workers=workers,
        )
        with closing(back_end):
            yield back_end
    shutil.rmtree(folder, ignore_errors=True)  # after a failure, the logs stay


def _licences(study: Study) -> int | None:
    """Return the most calls that may run at once, if `max_parallel` limits all the problems."""
    limits = [each.max_parallel or 0 for each in study.simulators]
    is_all = all(len(each.simulated) == len(each.problems) for each in study.experiments)
    return sum(limits) if is_all and all(limits) else None


def _tasks_by_job(dask_scheduler: Any) -> dict[str, int]:
    """Return the number of tasks that each job's workers have, for the jobs that have workers."""
    tasks: dict[str, int] = {}
    for worker in dask_scheduler.workers.values():
        job = str(worker.name).rpartition("-")[0]
        tasks[job] = tasks.get(job, 0) + len(worker.processing)
    return tasks
