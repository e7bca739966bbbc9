"""Choosing the cores, on all the nodes of a batch job, on which one MPI call runs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from surrogate_core.core.errors import CannotCall
from surrogate_core.sources.simulator.simulator import Simulator, Variables
from surrogate_core.system import launchers
from surrogate_core.system.batch_job import BatchJob


class Placement:
    """The ways in which a simulator's calls can lie side by side in a job.

    The job's cores are numbered node by node. A call takes `length` of them, from one of `starts`.
    """

    def __init__(self, simulator: Simulator, job: BatchJob) -> None:
        self._simulator, self._job, self._threads = simulator, job, simulator.threads or 1
        # A rank's threads share a node, so a node may have cores left over.
        self._cores = [
            node for node, count in job.nodes.items() for _ in range(count - count % self._threads)
        ]
        self._wanted = (simulator.ranks or 1) * self._threads
        if min(self._wanted, simulator.cores or 1) > len(self._cores):
            nodes = ", ".join(f"{count} on {node}" for node, count in list(job.nodes.items())[:8])
            raise CannotCall(
                f"A call of '{simulator.label}' needs cores: {self._wanted}, with {self._threads} "
                f"for each rank, but this job has {nodes}."
            )
        # Only under Slurm can we tell a launcher where to run. Elsewhere a call gets the whole job.
        self.length = min(self._wanted, len(self._cores)) if job.is_slurm else len(self._cores)
        self.starts = range(0, len(self._cores) - self.length + 1, self.length)

    @contextmanager
    def environment(self, start: int) -> Iterator[Variables]:
        """Give the variables of the call that has the cores from `start` on."""
        variables, cores = self._simulator.environment(), self._cores[start : start + self.length]
        shares_a_node = any(count < self._job.nodes[node] for node, count in Counter(cores).items())
        if shares_a_node or self._threads > 1:
            variables = launchers.unbound(variables)
        if not self._job.is_slurm:
            yield variables
            return
        ranks = cores[:: self._threads]
        with launchers.on_nodes(variables, self._simulator.launcher, ranks) as placed:
            yield placed
