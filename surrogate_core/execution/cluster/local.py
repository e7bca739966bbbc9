"""A Dask cluster on this machine, and the configuration that all our clusters have.

Each runs under TLS, since otherwise any user of the machine could run code as us.
"""

import logging
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask
from distributed import Client, LocalCluster, Security

from surrogate_core.execution import allocation
from surrogate_core.system.environment import ONE_THREAD

DASK_CONFIG = {
    # Dask serves logs over plain HTTP even with the dashboard off. What is left is its own images.
    "distributed.scheduler.http.routes": ["distributed.http.statics"],
    "distributed.worker.http.routes": [],
    # At the default 15 s, a worker that restarts slowly is dropped for good and the run hangs.
    "distributed.deploy.lost-worker-timeout": "1h",
    "distributed.worker.profile.enabled": False,
    # Scratch folders are private, and TMPDIR may be on a file system that has no locks.
    "distributed.worker.use-file-locking": False,
    # Dask's look at its own health costs each process 1 or 2% of a core.
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "2s",
}
LOOPBACK = "127.0.0.1"
ANY_LOOPBACK_PORT = f"{LOOPBACK}:0"


def worker_options(workers: int, scratch: str, cores: int | None = None) -> dict[str, Any]:
    """Return Dask's options for workers that share this allocation, or at most `cores` of it."""
    return {
        "memory_limit": None,  # the supervisor limits the trials' memory, which Dask cannot see
        "env": ONE_THREAD | allocation.pool(workers, cores).as_environment(),
        "local_directory": scratch,
    }


@contextmanager
def local_cluster(workers: int, cores: int | None = None) -> Iterator[Client]:
    """Start one-thread workers on loopback, and give a client. The keys exist only in memory."""
    with dask.config.set(DASK_CONFIG), ExitStack() as running:
        scratch = tempfile.TemporaryDirectory(prefix="surrogate-", ignore_cleanup_errors=True)
        with _ctrl_c_blocked():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=LOOPBACK,
                security=Security.temporary(),
                dashboard_address=None,
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": ANY_LOOPBACK_PORT},
                silence_logs=logging.CRITICAL,
                **worker_options(workers, running.enter_context(scratch), cores),
            )
            running.enter_context(cluster)
        yield running.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Make the processes started in the block leave Ctrl-C to us, and not print tracebacks."""
    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
