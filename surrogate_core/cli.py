"""The `surrogate` command. Each subcommand imports what it needs, so that --help is instant."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surrogate_core.errors import InputError

if TYPE_CHECKING:
    from surrogate_core.steps import Pipeline

SYSTEM_FAILURE, BAD_INPUT, SOME_FAILED, INTERRUPTED = 1, 2, 3, 130

app = typer.Typer(
    help="Compare surrogate models and derivative-free optimisers on equal terms.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
step = typer.Typer(help="The single steps that the Snakemake rules call.")
app.add_typer(step, name="step", hidden=True)

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's YAML file.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The output folder.", show_default="results/<study's name>"),
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Trials at once.", show_default="all cores")
]
PlanName = Annotated[str, typer.Option(help="The plan that the workflow started with.")]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except OSError as error:
        print(f"{error.filename or 'Stopped'}: {error.strerror or error}.", file=sys.stderr)
        bad_path = isinstance(
            error, PermissionError | NotADirectoryError | FileExistsError | FileNotFoundError
        )
        raise typer.Exit(BAD_INPUT if bad_path else SYSTEM_FAILURE) from None
    except KeyboardInterrupt:
        print("Interrupted. Finished trials are kept; run again to go on.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def _pipeline(
    study: Path, out: Path | None, plan: str | None = None, retry_failed: bool = False
) -> Iterator["Pipeline"]:
    with _plain_errors():
        from surrogate_core.steps import Pipeline

        pipeline = Pipeline(study, out, retry_failed)
        if plan not in (None, pipeline.plan.name):
            raise InputError(f"{study} or its code changed during the workflow. Start it again.")
        yield pipeline


def _report(pipeline: "Pipeline", force: bool = False) -> bool:
    """Returns whether any trial failed."""
    from surrogate_core.terminal import show_outcome

    fates = pipeline.report(force)
    show_outcome(fates, pipeline.folder.store, pipeline.folder.report)
    return any(each.failed for each in fates)


@app.command()
def run(
    study: StudyFile,
    out: Out = None,
    workers: Workers = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Run failed trials again.")
    ] = False,
) -> None:
    """Run a study's unfinished trials, then write its results and report.

    Exits 0 when all trials are ok, 3 when some failed, and 2 on bad input.
    """
    with _pipeline(study, out, retry_failed=retry_failed) as pipeline:
        from surrogate_core.terminal import watch

        if not pipeline.compute([pipeline.designs(), pipeline.trials()], workers, watch):
            print("Nothing to run: every trial is finished.")
        pipeline.collect()
        if _report(pipeline):
            raise typer.Exit(SOME_FAILED)


@app.command()
def check(study: StudyFile, out: Out = None) -> None:
    """Look for mistakes in a study, without running it."""
    with _pipeline(study, out) as pipeline:
        for experiment in pipeline.plan.study.experiments:
            print(f"{experiment.name}: {experiment.trial_count:,} trials")
        print(f"{study} is valid.")


@app.command()
def report(study: StudyFile, out: Out = None) -> None:
    """Write the results and the report from the trials finished so far."""
    with _pipeline(study, out) as pipeline:
        if not pipeline.folder.journal.is_dir():
            raise InputError(f"There is no journal in {pipeline.folder.root}. Run the study first.")
        pipeline.collect()
        _report(pipeline, force=True)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a commented starter study, DIR/study.yaml."""
    study = folder / "study.yaml"
    with _plain_errors():
        if study.exists():
            raise InputError(f"{study} already exists, and is left as it is.")
        folder.mkdir(parents=True, exist_ok=True)
        study.write_bytes(
            resources.files("surrogate_core.study").joinpath("starter.yaml").read_bytes()
        )
    print(f"Wrote {study}. Run it with:\n  surrogate run {shlex.quote(str(study))}")


@app.command(name="list")
def list_catalogue() -> None:
    """List the built-in models, solvers, designs and problems."""
    from surrogate_core.problems.designs import DESIGNS
    from surrogate_core.problems.registry import PROBLEMS, SUITES
    from surrogate_core.study.catalogue import MODELS, SOLVERS

    sections = {
        "Models": {name: item.description for name, item in MODELS.items()},
        "Solvers": {name: item.description for name, item in SOLVERS.items()},
        "Designs": dict.fromkeys(DESIGNS, ""),
        "Suites": {name: f"{len(members)} problems" for name, members in SUITES.items()},
        "Problems": {
            name: f"{problem.inputs} inputs" + ("" if problem.bounds else ", for solvers only")
            for name, problem in PROBLEMS.items()
        },
    }
    for title, items in sections.items():
        print(title, *(f"  {name:28}{about}".rstrip() for name, about in items.items()), sep="\n")


@step.command(name="prepare")
def prepare_step(study: StudyFile, out: Out = None, shards: int = 1) -> None:
    """Check the study and the receipts, and print the plan's name."""
    with _pipeline(study, out) as pipeline:
        pipeline.prepare_workflow(shards)
        print(f"\n{pipeline.plan.name}")  # on a line of its own, whatever a plug-in printed


@step.command(name="designs")
def designs_step(
    study: StudyFile, plan: PlanName, out: Out = None, workers: Workers = None
) -> None:
    with _pipeline(study, out, plan) as pipeline:
        from surrogate_core.terminal import watch

        pipeline.compute([pipeline.designs()], workers, watch)


@step.command(name="shard")
def shard_step(
    study: StudyFile,
    plan: PlanName,
    out: Out = None,
    workers: Workers = None,
    shard: int = 0,
    shards: int = 1,
) -> None:
    with _pipeline(study, out, plan) as pipeline:
        from surrogate_core.terminal import watch

        if pipeline.designs().backlogs:
            raise InputError(f"{pipeline.folder.journal} lacks designs. Start the workflow again.")
        pipeline.compute([pipeline.trials(shard, shards)], workers, watch)


@step.command(name="collect")
def collect_step(study: StudyFile, plan: PlanName, out: Out = None) -> None:
    with _pipeline(study, out, plan) as pipeline:
        pipeline.collect()


@step.command(name="report")
def report_step(study: StudyFile, plan: PlanName, out: Out = None) -> None:
    with _pipeline(study, out, plan) as pipeline:
        _report(pipeline)
