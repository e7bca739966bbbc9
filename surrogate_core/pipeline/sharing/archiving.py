"""`surrogate archive`: one file from which a study can be read, checked and run on elsewhere.

The archive is built as a folder first. Its journal and its ledgers are written anew, without this
machine's paths or what the study no longer holds, and its report is then made from them there.
That shows that nothing is missing.
"""

import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from surrogate_core.core.errors import InputError
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.machines import machines_folder
from surrogate_core.journal.record import Dependencies, Record
from surrogate_core.pipeline import publishing
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.pipeline.sharing.merged_plan import MergedPlan
from surrogate_core.pipeline.sharing.study_files import Choice, StudyFiles, is_output
from surrogate_core.report.private_paths import shortener
from surrogate_core.results.folder import RESULTS, OutputFolder
from surrogate_core.results.store import open_tree
from surrogate_core.results.view import StoredStudy
from surrogate_core.sources.simulator.ledger_copy import copy_ledgers
from surrogate_core.study.planning.block import Block
from surrogate_core.study.study import plugin_folder
from surrogate_core.system.file_tracking import FileEvent, FileListener

SUFFIXES = (".zip", ".tar.gz")
_README = """The study {study}, with its plug-ins, data and results.

To read it, open {out}/report.html in a browser. In Python,
surrogate_core.open_results("{out}") gives the numbers. Neither runs the study's code.

To check it or to add to it, install Python {python}, surrogate-core {ours}, and the packages in
requirements.txt. These commands do run the study's code:

    cd "{folder}"
    surrogate plan "{study}"
    surrogate run "{study}"

With the same versions there is nothing left to run. With others, `plan` says what would run again.
"""


def archive(study: Path, out: Path | None, to: Path, choice: Choice) -> StudyFiles:
    """Write the archive of a finished study, and return which files it holds."""
    if not (suffix := next(filter(to.name.endswith, SUFFIXES), "")) or to.name == suffix:
        raise InputError(f"The name of the archive must end in {' or '.join(SUFFIXES)}.")
    if to.exists():
        raise InputError(f"{to} exists, and is left as it is. Delete it, or choose another name.")
    if not to.parent.is_dir():
        raise InputError(f"There is no folder {to.parent}.")
    events: list[FileEvent] = []
    with FileListener(events.append, plugin_folder(study)):
        pipeline = Pipeline(study, out)
    if pending := sum(each.statuses["pending"] for each in pipeline.status_counts()):
        raise InputError(f"{study} has {pending:,} trials left to run. Run it first.")
    publishing.collect(pipeline)

    plan, journal = MergedPlan(pipeline).plan, pipeline.journal
    blocks, ledgers = [*plan.calls, *plan.designs, *plan.work], pipeline.ledgers.by_key.values()
    loaded = (Path(event.path) for event in events if event.found)
    read = {str(path) for path in loaded if path.is_relative_to(plan.study.folder)}
    read = {name for name in read if not is_output(Path(name))}
    read |= {name for block in blocks for name in journal.data_files(block.keys)}
    read |= {name for ledger in ledgers for name in ledger.data_of_valid_calls()}
    files = StudyFiles(pipeline.plan, read, choice)

    with TemporaryDirectory(dir=to.parent, prefix=".") as drafts:
        top = Path(drafts).absolute() / to.name.removesuffix(suffix)
        members = _stage(pipeline, blocks, files, top)
        _pack(sorted(members), top.parent, draft := Path(drafts, to.name))
        draft.rename(to)
    return files


def _stage(pipeline: Pipeline, blocks: list[Block], files: StudyFiles, top: Path) -> list[Path]:
    """Build the archive's folder, and return the files that belong in it."""

    def staged(path: Path) -> Path:
        return top / "study" / path.relative_to(files.root)

    for path in files.packed:
        staged(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, staged(path))
    study, own = staged(files.folder / pipeline.plan.study.path.name), pipeline.folder
    out = OutputFolder(study.parent / RESULTS / study.stem)
    shorten = shortener([files.folder, own.root.absolute(), Path.home()])
    _copy_journal(pipeline.journal, blocks, out.journal, files, shorten)
    copy_ledgers(pipeline.ledgers.by_key.values(), out.ledger, files.renamed, shorten)
    if (machines := machines_folder(own.journal)).is_dir():
        shutil.copytree(machines, machines_folder(out.journal))
    for merge in pipeline.merges:
        merge._replace(folder="").save(out)
    results = _report_there(study, out, StoredStudy(open_tree(own.store)), files)

    python, ours, *_ = map((versions := dict(results.versions)).pop, ("python", "surrogate-core"))
    places = {"out": out.root.relative_to(top), "folder": study.parent.relative_to(top)}
    readme = _README.format(study=study.name, python=python, ours=ours, **places)
    if files.needed:
        readme += f"They also need these, unchanged: {', '.join(files.needed)}.\n"
    texts = {top / "README.txt": readme, top / "requirements.txt": "".join(_pins(versions))}
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8")
    outputs = (path for path in out.root.rglob("*") if not path.is_relative_to(out.scratch))
    return [*texts, *map(staged, files.packed), *filter(Path.is_file, outputs)]


def _copy_journal(
    journal: Journal,
    blocks: list[Block],
    to: Path,
    files: StudyFiles,
    shorten: Callable[[str], str],
) -> None:
    @cache
    def portable(link: Dependencies) -> Dependencies:
        origin = link.origin._replace(code=link.origin.code.without_folders())
        return Dependencies(
            origin, files.renamed(link.files), link.parent and portable(link.parent)
        )

    writer, links = JournalWriter(to), journal.dependencies
    for link in links:  # parents come first, so that a long chain needs no deep recursion
        portable(link)
    with writer.opened():
        for block in blocks:
            for index, record in journal.records(rows := journal.find(block.keys)):
                result = {
                    n: shorten(v) if isinstance(v, str) else v for n, v in record.result().items()
                }
                copy = Record.of(record.status, record.seconds, **result)
                writer.append(block.key(index), copy, portable(links[rows["link"][index]]))


def _report_there(
    study: Path, out: OutputFolder, ours: StoredStudy, files: StudyFiles
) -> StoredStudy:
    """Make the results in the archive's folder, and raise InputError unless they are whole."""
    # In another process, since this one has imported the plug-ins from where they came.
    command = [sys.executable, "-P", "-m", "surrogate_core", "report", f"./{study.name}"]
    done = subprocess.run(command, cwd=study.parent, capture_output=True, text=True, check=False)
    if not (cause := done.stderr.strip() if done.returncode else ""):
        there = StoredStudy(open_tree(out.store))
        if [c.statuses for c in there.status_counts] == [c.statuses for c in ours.status_counts]:
            return there
        cause = "Some of its trials would run again."
    hints = [f"{path} {reason}, and was left out." for path, reason in files.left_out.items()]
    raise InputError(
        "\n".join(
            [
                "No archive is written, since the study would not work where it is unpacked:",
                f"  {cause.replace(str(study.parent), '.')}",
                *hints,
                "Add each file that it needs with --include.",
            ]
        )
    )


def _pins(versions: dict[str, str]) -> Iterator[str]:
    """Yield the lines of requirements.txt. The results know some packages by their modules."""
    owners = packages_distributions()
    return (f"{owners.get(name, [name])[0]}=={version}\n" for name, version in versions.items())


def _pack(members: list[Path], base: Path, to: Path) -> None:
    if to.suffix == ".zip":
        with zipfile.ZipFile(to, "w", zipfile.ZIP_DEFLATED) as packed:
            for path in members:
                packed.write(path, path.relative_to(base))
        return
    with tarfile.open(to, "w:gz") as tar:
        for path in members:
            tar.add(path, path.relative_to(base), filter=_without_owner)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member
