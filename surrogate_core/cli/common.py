"""What the subcommands share: options, exit codes, and errors without a traceback."""

import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Annotated

import typer

from surrogate_core.core.errors import GO_ON, CannotCall, InputError, RunError, printable

if TYPE_CHECKING:
    from surrogate_core.journal.status_counts import StatusCounts
    from surrogate_core.pipeline.pipeline import Pipeline

UNFINISHED, BAD_INPUT, SOME_FAILED = 1, 2, 3

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's YAML file.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The output folder.", show_default="results/<study's name>"),
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Trials or calls at once.", show_default="the allocation's cores"
    ),
]
SchedulerFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Use this running Dask cluster.")
]
Dashboard = Annotated[bool, typer.Option("--dashboard", help="Serve Dask's dashboard.")]
RetryFailed = Annotated[bool, typer.Option("--retry-failed", help="Run failed trials again.")]
KeepCalls = Annotated[
    bool,
    typer.Option("--keep-calls", help="A simulator's changes have altered none of its values."),
]
DiscardCalls = Annotated[
    bool, typer.Option("--discard-calls", help="A simulator's earlier values are outdated.")
]


class _Signalled(KeyboardInterrupt):
    """Slurm, `kill` and a closed terminal end a run as Ctrl-C does."""


def _interrupt(number: int, _: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)  # Slurm sends it more than once
    raise _Signalled(number)


def _has_lost_reader() -> bool:
    """Return whether standard output is a pipe whose other end has been closed."""
    poll = select.poll()
    poll.register(1, select.POLLERR | select.POLLHUP)
    return bool(poll.poll(0))


@contextmanager
def plain_errors() -> Iterator[None]:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, _interrupt)
    try:
        yield
    except (InputError, RunError, CannotCall) as error:
        print(printable(str(error)), file=sys.stderr)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else UNFINISHED) from None
    except OSError as error:
        if isinstance(error, BrokenPipeError) and _has_lost_reader():
            raise
        bad_path = isinstance(
            error, PermissionError | NotADirectoryError | FileExistsError | FileNotFoundError
        )
        advice = "" if bad_path else f" {GO_ON}"
        print(f"{error.filename or 'Stopped'}: {error.strerror or error}.{advice}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT if bad_path else UNFINISHED) from None
    except KeyboardInterrupt as error:
        print(f"Interrupted. {GO_ON}", file=sys.stderr)
        number = error.args[0] if isinstance(error, _Signalled) else signal.SIGINT
        raise typer.Exit(128 + number) from None


@contextmanager
def open_pipeline(
    study: Path, out: Path | None, *options: bool, joins: bool = False
) -> Iterator["Pipeline"]:
    """Open a study for a subcommand. `options` are the fields of CallOptions."""
    with plain_errors():
        from surrogate_core.execution.calls.ledgers import CallOptions
        from surrogate_core.pipeline.pipeline import Pipeline

        if (chosen := CallOptions(*options)).keep_calls and chosen.discard_calls:
            raise InputError("Give --keep-calls or --discard-calls, not both.")
        with closing(Pipeline(study, out, chosen, joins)) as pipeline:
            yield pipeline


def announce(pipeline: "Pipeline", say: Callable[[str], None] = print) -> None:
    from surrogate_core.cli.terminal import notices
    from surrogate_core.pipeline import stages

    for notice in (
        *pipeline.ledgers.notices,
        *notices(pipeline.plan.study, stages.calls_to_come(pipeline)),
    ):
        say(printable(notice))


def show_counts(pipeline: "Pipeline", counts: list["StatusCounts"]) -> None:
    from surrogate_core.cli.terminal import show_calls, show_outcome

    show_calls(pipeline.call_accounts())
    show_outcome(counts, pipeline.replay_command)


def show_results(pipeline: "Pipeline") -> list["StatusCounts"]:
    from surrogate_core.pipeline import publishing
    from surrogate_core.pipeline.sharing.merged_plan import MergedPlan

    show_counts(pipeline, counts := pipeline.status_counts())
    for line in MergedPlan(pipeline).summary() if pipeline.merges else ():
        print(printable(line))
    print(f"Results: {pipeline.folder.store}\nReport:  {pipeline.folder.report}")
    print(f"\n{publishing.verdicts(pipeline)}")
    return counts
