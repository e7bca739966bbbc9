"""The subcommand that writes a study's results in the formats of other tools."""

import shlex
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from surrogate_core.cli.common import Out, plain_errors
from surrogate_core.cli.predicting import Model, Name, StudyOrFolder
from surrogate_core.core.errors import InputError, printable


class ExportFormat(StrEnum):
    """A format that `surrogate export` writes."""

    coco = "coco"
    python = "python"


def export(
    study: StudyOrFolder,
    format: Annotated[
        ExportFormat,
        typer.Option(
            help="coco: the runs on BBOB, for cocopp. python: a model that needs only NumPy."
        ),
    ],
    to: Annotated[Path, typer.Option(metavar="PATH", help="Write here.")],
    out: Out = None,
    experiment: Name = None,
    problem: Name = None,
    model: Model = None,
) -> None:
    """Write results in a form that other tools read."""
    with plain_errors():
        if format is ExportFormat.python:
            from surrogate_core.cli.chosen_models import chosen_models

            [chosen] = chosen_models(study, out, experiment, problem, model)
            chosen.export(to)
            print(printable(f"{to}: {repr(chosen)[1:-1]}"))
            return
        if problem or model:
            raise InputError("--problem and --model go with --format python.")
        for line in _export_coco(study, out, experiment, to):
            print(printable(line))


def _export_coco(study: Path, out: Path | None, experiment: str | None, to: Path) -> Iterator[str]:
    """Write the runs for cocopp, and yield the lines that say how to read them."""
    from surrogate_core.journal.journal import Journal
    from surrogate_core.report.coco import coco_experiment, write_coco
    from surrogate_core.results.folder import OutputFolder
    from surrogate_core.results.store import open_tree
    from surrogate_core.results.view import StoredStudy
    from surrogate_core.study.study import plugin_folder

    if study.is_dir():
        raise InputError(f"--format coco needs the study's file, and {study} is a folder.")
    (folder := OutputFolder.for_study(study, out)).require_free_for(study)
    part = coco_experiment(StoredStudy(open_tree(folder.root)), experiment)
    written = write_coco(part, Journal(folder.journal, plugin_folder(study)), to)
    yield from written.notes
    yield "To compare the solvers, or to add data from COCO's archive by name:"
    for folders in written.folders:
        yield "  " + shlex.join(["python", "-m", "cocopp", *map(str, folders)])
