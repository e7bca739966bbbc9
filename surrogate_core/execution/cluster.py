"""A local Dask cluster that only its owner can use."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker

import dask
from distributed import Client, LocalCluster, Security

_SETTINGS = {
    # Dask serves logs over plain HTTP even with the dashboard off.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # At the default 15 s, a worker that restarts slowly is dropped for good and the run hangs.
    "distributed.deploy.lost-worker-timeout": "1h",
    "distributed.worker.profile.enabled": False,
}
_ANY_LOOPBACK_PORT = "127.0.0.1:0"


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    """One-thread workers on loopback, under TLS: without it any local user could run code as us."""
    with dask.config.set(_SETTINGS), ExitStack() as running:
        with _deaf_to_ctrl_c():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=None,
                host="127.0.0.1",
                security=Security.temporary(),
                dashboard_address=None,
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": _ANY_LOOPBACK_PORT},
                silence_logs=logging.CRITICAL,
            )
            running.enter_context(cluster)
        yield running.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started in here leave Ctrl-C to us, instead of each dying with a traceback."""
    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
