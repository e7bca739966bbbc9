"""MPI launchers, such as `srun` and `mpirun`, and the variables that tell them where to run.

A launcher takes its defaults from the job's variables. Left alone, every call would take the job's
first cores, and one that is made inside a step would see only that step.
"""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

LAUNCHER = re.compile(
    r"(srun|mpirun|mpiexec|orterun|prterun|aprun|jsrun|ibrun)(?:\.(?:hydra|mpich|openmpi))?"
)
# They describe the step that we run in. An MPI program would take itself for one of its tasks.
_OF_OUR_STEP = re.compile(
    r"SLURM_(STEP|CPU_BIND|PMI|DISTRIBUTION|PROCID|LOCALID|GTIDS).*|PMI_.*|PMIX_(?!MCA_).*"
)
_SHAPE_OF_JOB = re.compile(
    r"S(LURM|RUN)_(NNODES|JOB_NUM_NODES|NTASKS_PER_.*|(CPUS|TRES)_PER_TASK|EXPORT_ENV)"
)
# Each launcher binds from the first core on, and knows nothing of the other calls on the node.
_UNBOUND = {
    "SLURM_CPU_BIND": "none",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "I_MPI_PIN": "0",
}


def outside_our_step(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables with which `srun` starts at once, and does not wait for our own step."""
    if "SLURM_STEP_NUM_TASKS" not in variables:
        return dict(variables)
    kept = {name: value for name, value in variables.items() if not _OF_OUR_STEP.fullmatch(name)}
    return kept | {"SLURM_OVERLAP": "1"}


def unbound(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables with which no rank is bound to a core, unless the user asks for it."""
    return _UNBOUND | dict(variables)


def as_new_job(variables: Mapping[str, str], ranks: int, threads: int) -> dict[str, str]:
    """Return the variables with which `srun`, outside any job, asks the queue for these ranks."""
    return {**variables, "SLURM_NTASKS": str(ranks), "SRUN_CPUS_PER_TASK": str(threads)}


@contextmanager
def on_nodes(
    variables: Mapping[str, str], launcher: str | None, nodes: Sequence[str]
) -> Iterator[dict[str, str]]:
    """Give the variables of a Slurm job that has only these nodes, one for each rank."""
    ranks = Counter(nodes)
    own = {name: value for name, value in variables.items() if not _SHAPE_OF_JOB.fullmatch(name)}
    own |= dict.fromkeys(["SLURM_NTASKS", "SLURM_NPROCS"], str(len(nodes)))
    own |= dict.fromkeys(["SLURM_NODELIST", "SLURM_JOB_NODELIST"], ",".join(ranks))
    counts = ",".join(map(str, ranks.values()))
    own |= dict.fromkeys(["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"], counts)
    if launcher != "srun":  # the others have `srun` start one daemon on each node
        own["SLURM_NNODES"], nodes = str(len(ranks)), list(ranks)
    with tempfile.NamedTemporaryFile("w", prefix="surrogate-nodes-") as hostfile:
        print(*nodes, sep="\n", file=hostfile, flush=True)
        yield own | {"SLURM_HOSTFILE": hostfile.name, "SLURM_OVERLAP": "1"}
