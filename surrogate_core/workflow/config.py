"""Snakemake's `config`, checked, and the commands and receipts that follow from it."""

import math
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from surrogate_core.core.errors import suggest
from surrogate_core.results.folder import OutputFolder

MOST_SHARDS = 1000
OWN_MEGABYTES = 2000  # of a job, beside its simulator's
WORKER_MEGABYTES = 400  # for each further call at once
_CALL_OPTIONS = ("retry_failed", "keep_calls", "discard_calls")
_KEYS = ("study", "out", "shards", "scheduler_file", "dashboard", "inputs", *_CALL_OPTIONS)


class CallNeeds(NamedTuple):
    """The most that a call of any of a study's simulators needs."""

    cores: int
    threads: int  # of one process. Only MPI ranks can make use of further cores
    megabytes: int
    at_once: int  # the calls that one task makes

    @classmethod
    def of(cls, plan: str, stage: str) -> "CallNeeds":
        """Return the needs at one stage, from the name of the plan's folder of receipts."""
        cores, threads, megabytes, of_trials, of_calls = map(int, plan.split("-")[1:])
        return cls(cores, threads, megabytes, of_trials if stage == "trials" else of_calls)


class WorkflowConfig:
    """The `config` of a Snakemake run, checked."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        for key in config:
            if key not in _KEYS:
                _refuse(f"Unknown config key {key!r}. {suggest(key, _KEYS)}")
        if not config.get("study"):
            _refuse("Name a study: snakemake --cores 2 --config study=studies/quickstart.yaml")
        self.study = Path(str(config["study"]))
        out = config.get("out")
        self.folder = OutputFolder.for_study(self.study, None if out is None else Path(str(out)))
        if set("{}") & set(str(self.folder.root)):
            _refuse(f"Snakemake reads the braces in {self.folder.root} as a wildcard. Set out=DIR.")
        shards = str(config.get("shards", 1))
        if not shards.isdecimal() or not 1 <= int(shards) <= MOST_SHARDS:
            _refuse(f"shards must be a whole number from 1 to {MOST_SHARDS}, not {shards!r}.")
        self.shards = int(shards)

        made = config.get("inputs") or []
        self.inputs = [str(self.study), *map(str, [made] if isinstance(made, str | Path) else made)]
        self._about_calls = [flag for key in _CALL_OPTIONS for flag in _flag(config, key)]
        self._shared = config.get("scheduler_file")
        self._retry = _flag(config, "retry_failed")
        self._compute = [*self._retry, *_flag(config, "dashboard")]
        if self._shared:
            self._compute += ["--scheduler-file", str(Path(str(self._shared)).absolute())]

    def threads(self, cores: int, jobs: int = 1) -> int:
        """Return the threads of each of `jobs`. On a shared cluster they only hand out work."""
        return 1 if self._shared else max(cores // jobs, 1)

    def simulator_threads(self, plan: str, stage: str, cores: int) -> int:
        """Return the threads of a job that calls simulators: enough for one run's calls."""
        per_call, _, _, at_once = CallNeeds.of(plan, stage)
        return 1 if self._shared else max(self.threads(cores, self.shards), per_call * at_once)

    def simulator_megabytes(self, plan: str, stage: str, threads: int) -> int:
        """Return the memory of such a job, for as many calls at once as its threads allow."""
        cores, _, megabytes, at_once = CallNeeds.of(plan, stage)
        if self._shared:
            return OWN_MEGABYTES
        calls = max(min(at_once, threads // cores), 1)
        return OWN_MEGABYTES + calls * megabytes + (calls - 1) * WORKER_MEGABYTES

    def mpi_resources(self, plan: str, stage: str, threads: int = 1) -> dict[str, int | str]:
        """Return the resources that let such a job span nodes, or none if its calls cannot."""
        cores, per_task, _, _ = CallNeeds.of(plan, stage)
        if self._shared or cores == per_task:
            return {}
        tasks = math.ceil(max(threads, cores) / per_task)
        return {"mpi": "srun", "tasks": tasks, "cpus_per_task": per_task}

    def simulator_command(self, plan: str, stage: str, is_remote: bool) -> str:
        spans_nodes = is_remote and self.mpi_resources(plan, stage)
        return self.command("compute") + (" --whole-job" if spans_nodes else "")

    def shard_receipts(self, plan: str, stage: str) -> list[str]:
        """Return the receipts that end a stage. Only a plan with simulators has a dash."""
        if "-" not in plan and stage == "calls":
            return []
        rule = f"simulate-{stage}" if "-" in plan else "shard"
        return [self.receipt(plan, f"{rule}-{n}-of-{self.shards}") for n in range(self.shards)]

    def stage_inputs(self, plan: str, stage: str) -> list[str]:
        return [self.receipt(plan, "designs")] if stage == "trials" else []

    def receipt(self, *name: str) -> str:
        return str(self.folder.receipt(*name))

    def last_receipts(self) -> list[str]:
        """Return the receipts which say that the study, as it now stands, is finished."""
        report, due = self.receipt(self._plan, "report"), self.folder.receipt("due")
        return [report, str(due)] if due.exists() else [report]

    def command(self, step: str) -> str:
        options = {"compute": self._compute, "report": self._retry}
        return shlex.join(self._arguments(step) + options.get(step, []))

    def _arguments(self, step: str) -> list[str]:
        # -P keeps files in the working folder from shadowing modules.
        program = [sys.executable, "-P", "-m", "surrogate_core", "step", step]
        return [*program, str(self.study.absolute()), "--out", str(self.folder.root)]

    @cached_property
    def _plan(self) -> str:
        """The plan's name. A bad study ends Snakemake here, with our message and exit code."""
        command = [*self._arguments("prepare"), "--shards", str(self.shards), *self._about_calls]
        prepared = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if prepared.returncode:
            sys.exit(prepared.returncode)
        return prepared.stdout.split()[-1].decode()


def refuse_other_pythons(rules: Iterable[Any], methods: Iterable[Any]) -> None:
    """End Snakemake if one of our rules is to run in a conda environment or a container.

    The study has been checked and keyed with the Python that runs Snakemake, and its jobs would go
    on using that Python's libraries, whatever the environment holds.
    """
    used = {method.name for method in methods}
    for rule in rules:
        if not (rule.shellcmd or "").startswith("exec {params.command} --plan"):
            continue
        for method, directive, value in (
            ("CONDA", "conda", rule.conda_env),
            ("APPTAINER", "container", rule.container_img),
        ):
            if value and method in used:
                _refuse(
                    f"The rule {rule.name} cannot use `{directive}:`, because a study runs in the "
                    "Python that runs Snakemake. Install surrogate-core in that environment and "
                    "start Snakemake there, or enter it in the simulator's own script. To exempt "
                    "our rules from a workflow's container, write `container: None` for them."
                )


def _flag(config: Mapping[str, Any], key: str) -> list[str]:
    word = str(config.get(key, False)).lower()
    if word not in ("true", "false", "1", "0"):
        _refuse(f"{key} must be true or false, not {config[key]!r}.")
    return [f"--{key.replace('_', '-')}"] if word in ("true", "1") else []


def _refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)
