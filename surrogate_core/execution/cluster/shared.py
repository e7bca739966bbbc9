"""A Dask cluster that outlives a run, found through its scheduler file."""

import asyncio
import json
import logging
import signal
import socket
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Nanny, Scheduler, Security
from distributed.comm.addressing import get_address_host, get_address_host_port
from distributed.comm.core import connect as open_comm
from distributed.utils import LoopRunner, get_ip, silence_logging_cmgr, sync

from surrogate_core.core.errors import InputError, RunError
from surrogate_core.execution.cluster.local import ANY_LOOPBACK_PORT, DASK_CONFIG, worker_options
from surrogate_core.system.atomic import write_atomically

STARTING_SECONDS = 60  # that workers wait for a scheduler which was started with them
# Shards share the workers, so batches wait at the scheduler or soon move to an idle worker.
_SHARING = {
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.scheduler.work-stealing-interval": "100ms",
}
_PRIVATE = 0o600
_ROLES = ("client", "scheduler", "worker")


def keys_file(scheduler_file: Path) -> Path:
    return scheduler_file.with_name(f"{scheduler_file.name}.pem")


@contextmanager
def connect(scheduler_file: Path) -> Iterator[Client]:
    """Give a client of the cluster that the scheduler file names."""
    address, security = _address(scheduler_file), _security(scheduler_file)
    for name in ("distributed", "distributed.client"):  # we say what went wrong, and more briefly
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, security=security, set_as_default=False, timeout=15)
    except OSError:
        raise RunError(
            f"{scheduler_file}: The scheduler at {address} has ended, or does not accept our keys."
        ) from None
    with client:
        yield client


def run_scheduler(scheduler_file: Path, host: str | None, ready: Callable[[str], None]) -> None:
    """Run a scheduler until a signal."""

    async def serve() -> None:
        async with _scheduler(scheduler_file, host) as scheduler:
            ready(scheduler.address)
            await _until_signal(scheduler)

    with silence_logging_cmgr(logging.WARNING):
        asyncio.run(serve())


@contextmanager
def scheduler_here(scheduler_file: Path, host: str | None) -> Iterator[None]:
    """Run a scheduler in a thread of this process."""
    (thread := LoopRunner()).start()
    running = AsyncExitStack()
    with silence_logging_cmgr(logging.CRITICAL):
        try:
            sync(thread.loop, running.enter_async_context, _scheduler(scheduler_file, host))
            yield
        finally:
            sync(thread.loop, running.aclose)
            thread.stop()


@asynccontextmanager
async def _scheduler(scheduler_file: Path, host: str | None) -> AsyncIterator[Scheduler]:
    """Give a running scheduler. The scheduler file and the keys exist only meanwhile."""
    _refuse_to_replace(scheduler_file)
    host, fresh = host or socket.gethostname(), Security.temporary()
    keys = fresh.tls_client_key + fresh.tls_client_cert
    async with AsyncExitStack() as running:
        for path in (scheduler_file, keys_file(scheduler_file)):
            running.callback(path.unlink, missing_ok=True)
        write_atomically(keys_file(scheduler_file), keys.encode(), _PRIVATE)
        running.enter_context(dask.config.set(DASK_CONFIG | _SHARING))
        scheduler = Scheduler(
            host=host,
            port=0,
            protocol="tls",
            security=_security(scheduler_file),
            dashboard=False,
            dashboard_address=ANY_LOOPBACK_PORT,
        )
        try:
            await running.enter_async_context(scheduler)
        except RuntimeError as error:
            raise InputError(f"No scheduler can listen on {host}: {error.__cause__}") from None
        write_atomically(scheduler_file, json.dumps(scheduler.identity()).encode(), _PRIVATE)
        yield scheduler


def run_workers(scheduler_file: Path, workers: int, name: str | None = None) -> None:
    """Run workers until a signal, or until the scheduler ends. They are `name`-0, and so on."""
    address, security = asyncio.run(_wait_for_scheduler(scheduler_file))

    async def serve(scratch: str) -> None:
        nannies = [
            Nanny(
                address,
                host=get_ip(get_address_host(address)),  # only the interface that leads there
                name=name and f"{name}-{number}",
                nthreads=1,
                security=security,
                death_timeout=STARTING_SECONDS,
                dashboard_address=ANY_LOOPBACK_PORT,
                silence_logs=logging.WARNING,
                **worker_options(workers, scratch),
            )
            for number in range(workers)
        ]
        async with AsyncExitStack() as running:
            try:
                await asyncio.gather(*map(running.enter_async_context, nannies))
            except (OSError, RuntimeError):
                raise RunError(f"{scheduler_file}: Cannot join the scheduler, {address}.") from None
            await _until_signal(*nannies)

    with (
        dask.config.set(DASK_CONFIG),
        silence_logging_cmgr(logging.WARNING),
        tempfile.TemporaryDirectory(prefix="surrogate-") as scratch,
    ):
        asyncio.run(serve(scratch))


async def _wait_for_scheduler(scheduler_file: Path) -> tuple[str, Security]:
    """Return the address and the keys once they work. A requeued job first finds the old ones."""
    deadline = time.monotonic() + STARTING_SECONDS
    while True:
        is_late, is_there = time.monotonic() > deadline, scheduler_file.exists()
        try:
            address, security = _address(scheduler_file), _security(scheduler_file)
            comm = await open_comm(address, timeout=2, **security.get_connection_args("worker"))
            await comm.close()
            return address, security
        except InputError:
            if is_late or (is_there and scheduler_file.exists()):
                raise
        except OSError:
            if is_late:
                reason = "The scheduler has ended, or cannot be reached from here."
                raise RunError(f"{scheduler_file}: {reason}") from None
        await asyncio.sleep(0.2)


def _address(scheduler_file: Path) -> str:
    try:
        address = str(json.loads(scheduler_file.read_bytes())["address"])
    except FileNotFoundError:
        raise InputError(
            f"There is no scheduler file {scheduler_file}. Has the cluster's job started?"
        ) from None
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{scheduler_file} is not a Dask scheduler file.") from None
    if not address.startswith("tls://"):
        raise InputError(
            f"{scheduler_file}: The scheduler at {address} does not use TLS, so anyone who can "
            "reach it can run code as you. Start one with `surrogate scheduler`."
        )
    return address


def _security(scheduler_file: Path) -> Security:
    """Return the TLS keys from beside the scheduler file, or else from Dask's configuration."""
    keys = keys_file(scheduler_file).absolute()
    given = {f"tls_{role}_{part}": str(keys) for role in _ROLES for part in ("key", "cert")}
    settings = given | {"tls_ca_file": str(keys)} if keys.exists() else {}
    security: Any = Security(require_encryption=True, **settings)
    if not (security.tls_ca_file and security.tls_client_cert):
        raise InputError(f"There are no TLS keys in {keys}, nor in Dask's configuration.")
    private = security.tls_client_key or security.tls_client_cert
    if "\n" not in private and Path(private).stat().st_mode & 0o077:
        raise InputError(f"Other users can read the key {private}. Make new keys, with mode 600.")
    return security


def _refuse_to_replace(scheduler_file: Path) -> None:
    """Remove the file if a killed scheduler left it, and raise InputError if it is any other."""
    if not scheduler_file.exists():
        return
    place = get_address_host_port(_address(scheduler_file))
    try:
        socket.create_connection(place, timeout=5).close()
    except OSError:
        scheduler_file.unlink()
    else:
        raise InputError(f"{scheduler_file} belongs to a scheduler that is running.")


async def _until_signal(*servers: Scheduler | Nanny) -> None:
    """Wait for a signal, or until all the servers have closed by themselves."""
    closing = [asyncio.create_task(server.finished()) for server in servers]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, lambda: [t.cancel() for t in closing])
    await asyncio.wait(closing)
