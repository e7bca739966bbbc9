"""What Slurm, PBS, LSF and SGE say, in their variables, about the job that this process is in."""

import os
import re
import socket
import subprocess
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from surrogate_core.core.errors import CannotCall


class BatchJob(NamedTuple):
    """A job and its cores on each node."""

    name: str
    nodes: dict[str, int]
    is_slurm: bool


def whole_job() -> BatchJob | None:
    """Return the job whose cores an MPI launcher can reach, if they may be more than those here."""
    if name := os.environ.get("SLURM_JOB_ID"):
        # Snakemake removes these variables, and a step below it then sets the list to its own.
        if cores := _counts("SLURM_JOB_CPUS_PER_NODE"):
            names = _slurm_nodes(os.environ.get("SLURM_JOB_NODELIST", ""))
            if len(names) == len(cores):
                return BatchJob(name, dict(zip(names, cores, strict=True)), is_slurm=True)
        return BatchJob(name, _ask_for_nodes(name), is_slurm=True)
    if len(nodes := _listed_nodes()) < 2:
        return None
    name = "".join(os.environ.get(each, "") for each in ("PBS_JOBID", "LSB_JOBID", "JOB_ID"))
    return BatchJob(f"{name}-{min(nodes)}", nodes, is_slurm=False)


def cores_here() -> int | None:
    """Return the cores that the job gives this process on its node, or None outside a job."""
    if slurm := _slurm_cores():
        return slurm
    nodes = _listed_nodes()
    names = {name.partition(".")[0]: cores for name, cores in nodes.items()}
    listed = names.get(socket.gethostname().partition(".")[0], next(iter(nodes.values()), 0))
    # PBS Pro lists a node once for each MPI rank. Its NCPUS is the threads of one.
    here = max(listed, _number("NCPUS"), _number("PBS_NUM_PPN"))
    return here or _number("PBS_NP") or _number("LSB_DJOB_NUMPROC") or _number("NSLOTS") or None


def memory_here() -> int | None:
    """Return the bytes that Slurm gives this process. The other schedulers have no variable."""
    shared = _number("SLURM_MEM_PER_NODE") // _tasks_of_step()
    return (shared or _number("SLURM_MEM_PER_CPU") * _slurm_cores()) * 2**20 or None


def _listed_nodes() -> dict[str, int]:
    """Return the cores on each node of a job of PBS, LSF or SGE."""
    nodes = Counter(_lines("PBS_NODEFILE"))
    for line in (os.environ.get("LSB_MCPU_HOSTS", ""), *_lines("PE_HOSTFILE")):
        for name, cores in re.findall(r"(\S+)\s+(\d+)(?!\S)", line):
            nodes[name] += int(cores)
    return nodes


def _ask_for_nodes(job: str) -> dict[str, int]:
    """Return the cores on each node of a Slurm job, as its controller lists them."""
    records = _scontrol("--details", "--oneliner", "show", "job", job).splitlines()
    own = "".join(each for each in records if each.startswith(f"JobId={job} "))  # of an array
    nodes: dict[str, int] = {}
    for names, ids in re.findall(r"\sNodes=(\S+) CPU_IDs=(\S+)", own):
        ranges = [[int(end) for end in each.split("-")] for each in ids.split(",")]
        nodes |= dict.fromkeys(_slurm_nodes(names), sum(r[-1] - r[0] + 1 for r in ranges))
    return nodes


def _slurm_nodes(names: str) -> list[str]:
    """Return the names that a list such as node[1-3,7] stands for."""
    return _scontrol("show", "hostnames", names).split() if "[" in names else names.split(",")


@cache
def _scontrol(*arguments: str) -> str:
    try:
        return subprocess.check_output(["scontrol", *arguments], text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise CannotCall(f"Slurm does not tell this job's nodes: {error}") from None


def _slurm_cores() -> int:
    """Return one task's cores in a step, and those of all the node's tasks in a job's script."""
    per_task, on_node = _number("SLURM_CPUS_PER_TASK"), _number("SLURM_CPUS_ON_NODE")
    if _is_in_step():
        return per_task or (on_node and max(on_node // _tasks_of_step(), 1))
    tasks = (_counts("SLURM_TASKS_PER_NODE") or [1])[0]  # the script runs on the first node
    return per_task * tasks or on_node


def _is_in_step() -> bool:
    return "SLURM_STEP_NUM_TASKS" in os.environ


def _tasks_of_step() -> int:
    """Return the number of tasks that `srun` started on this node, this one included."""
    return os.environ.get("SLURM_GTIDS", "").count(",") + 1 if _is_in_step() else 1


def _counts(name: str) -> list[int]:
    """Return a number for each node, from Slurm's form of a list: 4(x2),1 is 4, 4 and 1."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get(name, ""))
    return [int(count) for count, times in runs for _ in range(int(times or 1))]


def _number(name: str) -> int:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def _lines(name: str) -> list[str]:
    with suppress(KeyError, OSError):  # only the job's first node may have the file
        return [line for line in Path(os.environ[name]).read_text().splitlines() if line]
    return []
