"""Serving Dask's dashboard, and showing the progress of each method's trials in its bars."""

import getpass
import socket
import time
import uuid
from contextlib import suppress
from typing import Any

import dask
from distributed import Client, Future

from surrogate_core.execution.scheduling.backlog import Backlog
from surrogate_core.study.planning.block import Origin

STEPS = 100  # in one bar
MOST_STEPS = 2000  # in all the bars, since each is a task for the scheduler
REFRESH_SECONDS = 1.0


def serve_dashboard(client: Client) -> str:
    """Switch the dashboard on for the rest of the cluster's life, and return how to reach it."""
    address, port, host = client.run_on_scheduler(_switch_on)
    if address != "127.0.0.1":
        return f"No dashboard: this scheduler would serve it on {address}, and not on 127.0.0.1."
    return (
        f"Dashboard: http://127.0.0.1:{port}/status\n"
        f"From another machine, first: ssh -N -L {port}:127.0.0.1:{port} {getpass.getuser()}@{host}"
    )


def _switch_on(dask_scheduler: Any) -> tuple[str, int, str]:
    from bokeh.application.handlers import FunctionHandler  # slow to load
    from distributed.dashboard.scheduler import connect

    server, application = dask_scheduler.http_server, dask_scheduler.http_application
    if server.address == "127.0.0.1" and not application.applications:
        # Dask would let any site that is open in the user's browser connect.
        origins = ["127.0.0.1", "localhost"]
        setting = "distributed.scheduler.dashboard.bokeh-application.allow_websocket_origin"
        with dask.config.set({setting: origins}):
            connect(application, server, dask_scheduler)
        status_page = application.applications[-1].applications["/status"].application
        status_page.add(FunctionHandler(_label_bars_in_full))
    return server.address, server.port, socket.gethostname()


def _label_bars_in_full(page: Any) -> None:
    """Label one visitor's bars with their whole names. The short ones mostly lack the method."""
    for label in page.select({"text": "show-name"}):
        label.text = "name"


def task_key(origin: Origin) -> str:
    """Return a new key for a Dask task that counts towards the bar of this block."""
    # Dask names a bar by the text of its keys, which it cuts at these marks.
    lookalikes = str.maketrans("-<,", "\N{HYPHEN}‹‚")
    return f"{origin.name.translate(lookalikes)}-{uuid.uuid4().int}"


class ProgressBars:
    """Makes the dashboard show one bar for each backlog.

    Dask's bars count the tasks that it holds, and it holds only the batches in flight. So each
    backlog also gets inert markers, one for each hundredth of its tasks. They wait behind one that
    no worker can run, and each is swapped for a stored value when its share is done.
    """

    def __init__(self, client: Client, backlogs: list[Backlog]) -> None:
        self._client, self._refreshed = client, -REFRESH_SECONDS
        self._steps = min(STEPS, MOST_STEPS // len(backlogs) + 1)
        self._done: list[Any] = []
        self._waiting = {each: self._markers(each) for each in backlogs}

    def _markers(self, backlog: Backlog) -> list[Future[int]]:
        gate = self._client.submit(
            id, 0, key=task_key(backlog.block.origin), resources={"never": 1}
        )
        keys = [task_key(backlog.block.origin) for _ in range(min(backlog.total, self._steps) - 1)]
        return [gate, *self._client.map(id, [gate] * len(keys), key=keys)]

    def refresh(self) -> None:
        if time.monotonic() - self._refreshed < REFRESH_SECONDS:
            return
        self._refreshed, reached = time.monotonic(), {}
        for backlog, markers in self._waiting.items():
            left = min(backlog.total, self._steps) * (backlog.total - backlog.finished)
            while len(markers) - 1 >= left / backlog.total:
                markers.pop().release()
                reached[task_key(backlog.block.origin)] = 0
        if reached:
            with suppress(TimeoutError, OSError):  # no worker is there just now to store them
                self._done.append(self._client.scatter(reached, direct=False, timeout=1))
