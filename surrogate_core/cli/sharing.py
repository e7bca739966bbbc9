"""The subcommands that take in others' results, or pack a study for them."""

import os
from pathlib import Path
from typing import Annotated

import typer

from surrogate_core.cli.common import Out, StudyFile, open_pipeline, plain_errors, show_results
from surrogate_core.core.errors import InputError, printable

MOST_LISTED = 40


def _files(help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="PATH", help=f"{help} Can be repeated.")


def merge(
    study: StudyFile,
    other: Annotated[Path, typer.Argument(metavar="OTHER", help="Their output folder.")],
    out: Out = None,
    name: Annotated[
        str | None,
        typer.Option("--as", metavar="NAME", help="Whose they are.", show_default="OTHER's name"),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Take this method. Can be repeated.")
    ] = None,
) -> None:
    """Add someone else's trials to the results, without running any of their code.

    It takes those with the same problems, seeds, noise and budget, and exits 2 if there are none.
    """
    with open_pipeline(study, out) as pipeline:
        from surrogate_core.cli.terminal import TerminalWatcher
        from surrogate_core.pipeline import publishing
        from surrogate_core.pipeline.sharing import merging

        outcomes = merging.merge(pipeline, other, name, only or [])
        for source, (taken, left_out) in outcomes.items():
            print(printable(f"{source}: took {taken:,} of {taken + left_out.total():,} trials."))
            for reason, count in left_out.most_common():
                print(printable(f"  Left out {count:,}: {reason}."))
        if not any(each.taken for each in outcomes.values()):
            raise InputError(f"No trial in {other} can be added to this study. Nothing is merged.")
        publishing.collect(pipeline)
        publishing.report(pipeline, TerminalWatcher())
        show_results(pipeline)


def archive(
    study: StudyFile,
    to: Annotated[Path, typer.Option(metavar="FILE", help="A new .zip or .tar.gz file.")],
    out: Out = None,
    include: Annotated[list[Path] | None, _files("Pack this file or folder too.")] = None,
    exclude: Annotated[list[Path] | None, _files("Leave this file or folder out.")] = None,
) -> None:
    """Pack a finished study into one file, with its plug-ins, data, results and versions."""
    with plain_errors():
        from surrogate_core.pipeline.sharing import archiving
        from surrogate_core.pipeline.sharing.study_files import Choice

        files = archiving.archive(study, out, to, Choice(include or (), exclude or ()))
        names = [os.path.relpath(path) for path in sorted(files.packed)]
        lines = [f"{to} ({to.stat().st_size / 1e6:,.1f} MB) holds the results and these files:"]
        lines += [f"  {name}" for name in names[:MOST_LISTED]]
        lines += [f"  and {len(names) - MOST_LISTED:,} more"] * (len(names) > MOST_LISTED)
        for path, reason in list(files.left_out.items())[:MOST_LISTED]:
            lines.append(
                f"Left out {os.path.relpath(path)}, which {reason}. Only new trials need it."
            )
        if files.needed:
            lines.append(f"To run or report it, others need the same {', '.join(files.needed)}.")
        print(printable("\n".join(lines)))
