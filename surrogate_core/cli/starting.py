"""The subcommands that help to write a study."""

import json
import shlex
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from surrogate_core.cli.common import (
    SOME_FAILED,
    Out,
    StudyFile,
    announce,
    open_pipeline,
    plain_errors,
)
from surrogate_core.core.errors import InputError, printable


def check(
    study: StudyFile,
    out: Out = None,
    try_call: Annotated[bool, typer.Option("--try", help="Call each simulator once.")] = False,
) -> None:
    """Look for mistakes in a study, without running it.

    With --try, exits 3 if a call fails.
    """
    with open_pipeline(study, out) as pipeline:
        for part in pipeline.plan.experiments:
            print(f"{part.experiment.name}: {part.trial_count:,} trials")
        announce(pipeline)
        if try_call:
            from surrogate_core.execution.calls.smoke_test import try_simulators

            pipeline.begin()
            results = list(dict.fromkeys(try_simulators(pipeline.plan.study)))
            print(*(printable(text) for _, text in results), sep="\n")
            if not all(worked for worked, _ in results):
                raise typer.Exit(SOME_FAILED)
        print(f"{study} is valid.")


def schema() -> None:
    """Print the study file's JSON Schema, for editors."""
    from surrogate_core.study.file.schema import json_schema

    print(json.dumps(json_schema(), indent=2, ensure_ascii=False))


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a commented starter study, DIR/study.yaml."""
    study = folder / "study.yaml"
    with plain_errors():
        if study.exists():
            raise InputError(f"{study} already exists, and is left as it is.")
        folder.mkdir(parents=True, exist_ok=True)
        study.write_bytes(
            resources.files("surrogate_core.study").joinpath("starter.yaml").read_bytes()
        )
    print(f"Wrote {study}. Run it with:\n  surrogate run {shlex.quote(str(study))}")


def list_catalogue() -> None:
    """List the built-in models, solvers, designs and problems."""
    from surrogate_core.problems.registry import PROBLEMS, SUITES
    from surrogate_core.study.file.schema import DESIGN_NAMES
    from surrogate_core.study.registry import registered, registered_suites

    sections = {
        "Models": {name: item.description for name, item in registered("model").items()},
        "Solvers": {name: item.description for name, item in registered("solver").items()},
        "Designs": dict.fromkeys(DESIGN_NAMES, ""),
        "Suites": {name: f"{len(members)} problems" for name, members in SUITES.items()}
        | {name: suite.description for name, suite in registered_suites().items()},
        "Problems": {
            name: f"{problem.inputs} inputs"
            + ("" if problem.bounds and not problem.constraints else ", for solvers only")
            for name, problem in PROBLEMS.items()
        },
    }
    for title, items in sections.items():
        print(title, *(f"  {name:28}{about}".rstrip() for name, about in items.items()), sep="\n")
