"""The batch jobs that `--jobqueue` asks for: their scheduler, their size and their script."""

import importlib
import inspect
import math
import shlex
import sys
from pathlib import Path
from typing import Any

import dask
from dask.utils import parse_bytes

from surrogate_core.core.errors import InputError, suggest
from surrogate_core.study.study import Study

SCHEDULERS = {
    "slurm": "SLURMCluster",
    "pbs": "PBSCluster",
    "lsf": "LSFCluster",
    "sge": "SGECluster",
    "moab": "MoabCluster",
    "oar": "OARCluster",
    "htcondor": "HTCondorCluster",
}
DEFAULT_WORKERS = 4  # of a job, in a study without simulators
WORKER_BYTES = 2 * 10**9
ENDED = "The job has ended."  # the last line of a job's log


class JobSettings:
    """The value of `--jobqueue`, as in slurm,queue=short, completed by Dask's configuration.

    Attributes:
        workers: The number of workers in one job.
        host, interface: Where the Dask scheduler is to listen, if the user has said.
    """

    def __init__(self, text: str, study: Study) -> None:
        self.scheduler, *pairs = text.split(",")
        self._job_class = _job_class(self.scheduler)
        self._given = _read_settings(pairs, self._job_class)
        self.host = self._given.pop("host", None) or self._setting("scheduler-options.host")
        self.interface = self._setting("interface")

        simulators = study.simulators
        per_call = max((each.cores_used for each in simulators), default=1)
        if (cores := self._setting("cores")) is None:
            cores = per_call if simulators else DEFAULT_WORKERS
        self._cores = cores
        stated = max((each.cores or 1 for each in simulators), default=1)
        if not isinstance(self._cores, int) or self._cores < stated:
            raise InputError(f"--jobqueue: cores must be a whole number of at least {stated}.")
        self.workers = max(self._cores // per_call, 1)
        for_calls = max((each.memory or 0 for each in simulators), default=0)
        needed = self.workers * (max(WORKER_BYTES, study.memory or 0) + for_calls)
        self._memory = self._setting("memory") or needed
        # Cores beyond the threads of one process are those of MPI ranks, which may lie anywhere.
        threads = max((each.threads or 1 for each in simulators), default=1)
        self._per_task = threads if threads < per_call and self.scheduler == "slurm" else None
        self._check()

    def make_job(self, scheduler_file: Path, name: str, log: Path) -> Any:
        """Return a job of dask-jobqueue that is not yet submitted, and that will write to `log`."""
        # dask-jobqueue cannot ask the queue about a job, so the log tells when it starts and ends.
        prologue = [f"exec >{shlex.quote(str(log))} 2>&1", f"trap 'echo {ENDED}' EXIT"]
        ours = {
            "cores": self._cores,
            "memory": self._memory,
            "processes": 1,
            "job_name": self._given.get("job_name", "surrogate"),
            "python": f"{self._setting('python') or shlex.quote(sys.executable)} -P",
            "worker_command": "surrogate_core step job",
            "worker_extra_args": ["--workers", self.workers],
            "job_script_prologue": prologue + (self._setting("job-script-prologue") or []),
        }
        # It does not quote this path. Without one, the queue's own logs go to the usual place.
        if not self._setting("log-directory") and shlex.quote(str(log.parent)) == str(log.parent):
            ours["log_directory"] = str(log.parent)
        if self._per_task:
            tasks = f"--ntasks={math.ceil(self._cores / self._per_task)}"
            ours["job_cpu"] = self._per_task
            ours["job_extra_directives"] = [tasks, *(self._setting("job-extra-directives") or [])]
        return self._job_class(shlex.quote(str(scheduler_file)), name=name, **self._given | ours)

    def _setting(self, name: str) -> Any:
        configured = dask.config.get(f"jobqueue.{self.scheduler}.{name}", None)
        return self._given.get(name.replace("-", "_"), configured)

    def _check(self) -> None:
        try:
            if parse_bytes(self._memory) < 10**6:
                raise ValueError("Give memory with its unit, such as 8GB")
            self.make_job(Path(), "check", Path()).job_script()
        except (ValueError, TypeError) as error:
            raise InputError(f"--jobqueue: {error}") from None


def _job_class(scheduler: str) -> Any:
    if scheduler not in SCHEDULERS:
        hint = suggest(scheduler, SCHEDULERS)
        raise InputError(f"--jobqueue: There is no scheduler {scheduler!r}. {hint}")
    try:
        return getattr(importlib.import_module("dask_jobqueue"), SCHEDULERS[scheduler]).job_cls
    except ModuleNotFoundError:
        raise InputError("--jobqueue needs a library: pip install dask-jobqueue") from None


def _read_settings(pairs: list[str], job_class: Any) -> dict[str, Any]:
    """Return settings by dask-jobqueue's names. Lists can only come from its configuration."""
    lists = {"submit_command_extra", "cancel_command_extra"}
    own = set(inspect.signature(job_class).parameters) - {"scheduler", "name", "config_name"}
    common = {"cores", "memory", "host", "interface", "job_name", "log_directory", "python"}
    known = sorted((own | common) - lists - {"base_class_kwargs"})
    settings: dict[str, Any] = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        if (name := name.strip().replace("-", "_")) not in known:
            raise InputError(f"--jobqueue: There is no setting {name!r}. {suggest(name, known)}")
        if not value or not value.isprintable():
            raise InputError(f"--jobqueue: Write {name}=VALUE, on one line.")
        is_count = name in ("cores", "job_cpu", "ncpus", "mem") and value.isdecimal()
        settings[name] = int(value) if is_count else value
    return settings
