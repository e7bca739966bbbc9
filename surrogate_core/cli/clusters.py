"""The subcommands that start a Dask cluster for `--scheduler-file`."""

from pathlib import Path
from typing import Annotated

import typer

from surrogate_core.cli.common import Workers, plain_errors

File = Annotated[Path, typer.Argument(metavar="FILE", help="The scheduler file.")]


def scheduler(
    file: File,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="this host's name")
    ] = None,
) -> None:
    """Run a Dask scheduler under TLS. It writes FILE, and its keys to FILE.pem."""
    with plain_errors():
        from surrogate_core.execution.cluster.shared import run_scheduler

        run_scheduler(file, host, lambda address: print(f"Scheduler at {address}", flush=True))


def start_workers(file: File, workers: Workers = None) -> None:
    """Give this allocation's cores to the scheduler of FILE."""
    with plain_errors():
        from surrogate_core.execution.allocation import worker_count
        from surrogate_core.execution.cluster.shared import run_workers

        run_workers(file, worker_count(workers))


def job(file: File, name: Annotated[str, typer.Option()], workers: Workers = None) -> None:
    """Run the workers of one job of `--jobqueue`."""
    with plain_errors():
        from surrogate_core.execution.allocation import worker_count
        from surrogate_core.execution.cluster.shared import run_workers

        run_workers(file, worker_count(workers), name)
