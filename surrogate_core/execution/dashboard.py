"""Dask's dashboard: switching it on, and giving its bars something to show."""

import getpass
import socket
import time
import uuid
from contextlib import suppress
from typing import Any

import dask
from distributed import Client, Future

from surrogate_core.execution.backlog import Backlog

STEPS = 100  # in one bar
REFRESH_SECONDS = 1.0


def serve_dashboard(client: Client) -> str:
    """Switch it on for the rest of the cluster's life, and say how to reach it."""
    address, port, host = client.run_on_scheduler(_switch_on)
    if address != "127.0.0.1":
        return f"No dashboard: this scheduler would serve it on {address}, and not on 127.0.0.1."
    return (
        f"Dashboard: http://127.0.0.1:{port}/status\n"
        f"From another machine, first: ssh -N -L {port}:127.0.0.1:{port} {getpass.getuser()}@{host}"
    )


def _switch_on(dask_scheduler: Any) -> tuple[str, int, str]:
    from distributed.dashboard.scheduler import connect  # loads Bokeh

    server, application = dask_scheduler.http_server, dask_scheduler.http_application
    if server.address == "127.0.0.1" and not application.applications:
        # Dask would let any site that is open in the user's browser connect.
        origins = ["127.0.0.1", "localhost"]
        setting = "distributed.scheduler.dashboard.bokeh-application.allow_websocket_origin"
        with dask.config.set({setting: origins}):
            connect(application, server, dask_scheduler)
    return server.address, server.port, socket.gethostname()


def task_key(backlog: Backlog) -> str:
    """Dask names a bar by its keys' text, which it cuts at these marks."""
    lookalikes = str.maketrans("-<,", "\N{HYPHEN}‹‚")
    return f"{backlog.block.origin.name.translate(lookalikes)}-{uuid.uuid4().int}"


class Bars:
    """Dask's bars count the tasks that it holds, and it holds only the batches in flight.

    So each block also gets inert markers, one for each hundredth of its tasks. A marker waits for
    a resource that no worker has, and is swapped for a stored value when its share is done.
    """

    def __init__(self, client: Client, backlogs: list[Backlog]) -> None:
        self._client, self._refreshed = client, -REFRESH_SECONDS
        self._done: list[Any] = []
        self._waiting: dict[Backlog, list[Future[int]]] = {
            each: client.map(
                id,
                range(steps := min(each.total, STEPS)),
                key=[task_key(each) for _ in range(steps)],
                resources={"never": 1},
            )
            for each in backlogs
        }

    def refresh(self) -> None:
        if time.monotonic() - self._refreshed < REFRESH_SECONDS:
            return
        self._refreshed, reached = time.monotonic(), {}
        for backlog, markers in self._waiting.items():
            left = min(backlog.total, STEPS) * (backlog.total - backlog.finished) / backlog.total
            while len(markers) - 1 >= left:
                markers.pop().release()
                reached[task_key(backlog)] = 0
        if reached:
            with suppress(TimeoutError, OSError):  # no worker is there just now to store them
                self._done.append(self._client.scatter(reached, direct=False, timeout=1))
