"""The subcommand that writes a study's results in the formats of other tools."""

import shlex
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from surrogate_core.cli.common import Out, StudyFile, plain_errors
from surrogate_core.cli.predicting import Name
from surrogate_core.core.errors import printable


class ExportFormat(StrEnum):
    """A format that `surrogate export` writes."""

    coco = "coco"


def export(
    study: StudyFile,
    format: Annotated[ExportFormat, typer.Option(help="coco: the runs on BBOB, for cocopp.")],
    to: Annotated[Path, typer.Option(metavar="PATH", help="Write here.")],
    out: Out = None,
    experiment: Name = None,
) -> None:
    """Write results in a form that other tools read."""
    with plain_errors():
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

    (folder := OutputFolder.for_study(study, out)).require_free_for(study)
    part = coco_experiment(StoredStudy(open_tree(folder.root)), experiment)
    written = write_coco(part, Journal(folder.journal, plugin_folder(study)), to)
    yield from written.notes
    yield "To compare the solvers, or to add data from COCO's archive by name:"
    for folders in written.folders:
        yield "  " + shlex.join(["python", "-m", "cocopp", *map(str, folders)])
