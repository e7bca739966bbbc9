"""The subcommand that puts a study's chosen model to use."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from surrogate_core.cli.common import Out, plain_errors
from surrogate_core.core.errors import InputError, printable

Name = Annotated[str | None, typer.Option(metavar="LABEL", help="Needed if there are several.")]
Model = Annotated[
    str | None, typer.Option(metavar="LABEL", help="Use this one.", show_default="the leader")
]
StudyOrFolder = Annotated[
    Path, typer.Argument(metavar="STUDY", help="The study's YAML file, or its output folder.")
]


def predict(
    study: StudyOrFolder,
    points: Annotated[Path, typer.Argument(metavar="POINTS", help="A table of new inputs.")],
    out: Out = None,
    to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here.", show_default="print")
    ] = None,
    experiment: Name = None,
    problem: Name = None,
    model: Model = None,
    decimal: Annotated[
        str | None, typer.Option(metavar="MARK", help="The decimal mark of POINTS, if in doubt.")
    ] = None,
) -> None:
    """Add predictions and their uncertainty to a table of new points, as CSV."""
    with plain_errors():
        from surrogate_core.cli.chosen_models import chosen_models
        from surrogate_core.cli.predictions import filled_table

        if decimal not in (None, ".", ","):
            raise InputError("The decimal mark is . or ,")
        if to and to.exists() and not _is_prediction(to):
            raise InputError(f"{to} exists, and is no earlier prediction. It is left as it is.")
        models = chosen_models(study, out, experiment, problem, model, takes_several=True)
        table = filled_table(points, models, decimal)
        print(*(printable(repr(each)[1:-1]) for each in models), sep="\n", file=sys.stderr)
        if to:
            to.write_text(table, encoding="utf-8")
        else:
            sys.stdout.write(table)


def _is_prediction(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.readline(1_000_000).rstrip().endswith(b"outside_data")
