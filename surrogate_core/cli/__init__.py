"""The `surrogate` command. Each subcommand imports what it needs, so that --help is instant."""

import sys

import typer

from surrogate_core.cli import (
    clusters,
    exporting,
    predicting,
    running,
    sharing,
    starting,
    workflow_steps,
)
from surrogate_core.system.collector import collect_seldom
from surrogate_core.system.posix import require_posix

app = typer.Typer(
    help="Compare surrogate models and derivative-free optimisers on equal terms.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _before_any_command(context: typer.Context) -> None:
    require_posix()
    collect_seldom()
    # If the reader has gone, as `head` does, Typer ends quietly. Python's own last flush does not.
    context.call_on_close(sys.stdout.flush)


for command in (
    running.run,
    starting.check,
    running.plan,
    running.status,
    running.report,
    running.replay,
    predicting.predict,
    sharing.merge,
    sharing.archive,
    exporting.export,
    starting.init,
    starting.schema,
):
    app.command()(command)
app.command(name="list")(starting.list_catalogue)
app.command()(clusters.scheduler)
app.command(name="workers")(clusters.start_workers)
# dask-jobqueue adds the options of Dask's own worker, such as --nthreads.
_TOLERANT = {"ignore_unknown_options": True, "allow_extra_args": True}
workflow_steps.app.command(context_settings=_TOLERANT)(clusters.job)
app.add_typer(workflow_steps.app, name="step", hidden=True)
