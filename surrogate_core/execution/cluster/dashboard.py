"""Dask's dashboard: switching it on, and giving its bars something to show."""

import getpass
import socket
import time
import uuid
from contextlib import suppress
from importlib import import_module
from typing import Any

import dask
from distributed import Client, Future

from surrogate_core.execution.scheduling.backlog import Backlog

STEPS = 100  # in one bar
MOST_STEPS = 2000  # in all the bars, since each is a task for the scheduler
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
        _show_whole_names()
    return server.address, server.port, socket.gethostname()


def _show_whole_names() -> None:
    """Dask cuts a bar's name at 15 characters, which mostly cuts off the method."""
    components: Any = import_module("distributed.dashboard.components.scheduler")
    lay_out = components.progress_quads

    def with_whole_names(*arguments: Any) -> dict[str, Any]:
        bars = lay_out(*arguments)
        return bars | {"show-name": bars["name"]}

    components.progress_quads = with_whole_names


def task_key(backlog: Backlog) -> str:
    """Dask names a bar by its keys' text, which it cuts at these marks."""
    lookalikes = str.maketrans("-<,", "\N{HYPHEN}‹‚")
    return f"{backlog.block.origin.name.translate(lookalikes)}-{uuid.uuid4().int}"


class Bars:
    """Dask's bars count the tasks that it holds, and it holds only the batches in flight.

    So each block also gets inert markers, one for each hundredth of its tasks. They wait behind
    one that no worker can run, and each is swapped for a stored value when its share is done.
    """

    def __init__(self, client: Client, backlogs: list[Backlog]) -> None:
        self._client, self._refreshed = client, -REFRESH_SECONDS
        self._steps = min(STEPS, MOST_STEPS // len(backlogs) + 1)
        self._done: list[Any] = []
        self._waiting = {each: self._markers(each) for each in backlogs}

    def _markers(self, backlog: Backlog) -> list[Future[int]]:
        gate = self._client.submit(id, 0, key=task_key(backlog), resources={"never": 1})
        keys = [task_key(backlog) for _ in range(min(backlog.total, self._steps) - 1)]
        return [gate, *self._client.map(id, [gate] * len(keys), key=keys)]

    def refresh(self) -> None:
        if time.monotonic() - self._refreshed < REFRESH_SECONDS:
            return
        self._refreshed, reached = time.monotonic(), {}
        for backlog, markers in self._waiting.items():
            left = (
                min(backlog.total, self._steps) * (backlog.total - backlog.finished) / backlog.total
            )
            while len(markers) - 1 >= left:
                markers.pop().release()
                reached[task_key(backlog)] = 0
        if reached:
            with suppress(TimeoutError, OSError):  # no worker is there just now to store them
                self._done.append(self._client.scatter(reached, direct=False, timeout=1))
