"""report.html, and the folder of files beside it, on disk."""

import json
import re
from pathlib import Path

from surrogate_core.errors import InputError

VERDICTS = "verdicts.txt"
_LIST = ".written.json"  # of the files that are ours to replace
_MARK = re.compile(rb'<meta name="generator" content="surrogate-core (\w+)">')


def report_stamp(report: Path) -> str | None:
    """The stamp of the store that the report shows, or None without a report."""
    if not report.exists():
        return None
    with report.open("rb") as page:
        mark = _MARK.search(page.read(1000))
    if mark is None:
        raise InputError(f"{report} is not a surrogate-core report.")
    return mark[1].decode()


def write_report(page: str, report: Path, drafts: Path) -> None:
    draft = drafts / "new.html"
    draft.write_text(page, encoding="utf-8")
    draft.replace(report)


def exports_stamp(folder: Path) -> str | None:
    """The stamp of the store that the files show, or None if any is missing."""
    stamp, names = _written(folder)
    return stamp if all((folder / name).exists() for name in names) else None


def publish_exports(draft: Path, folder: Path, stamp: str) -> None:
    """File by file, so that whatever else the user keeps in the folder stays."""
    old, new = set(_written(folder)[1]), {path.name for path in draft.iterdir()}

    def note(stamp: str | None, names: set[str]) -> None:
        (draft / _LIST).write_text(json.dumps([stamp, sorted(names)]))
        (draft / _LIST).replace(folder / _LIST)

    folder.mkdir(exist_ok=True)
    note(None, old | new)
    for name in new:
        (draft / name).replace(folder / name)
    for name in old - new:
        (folder / Path(name).name).unlink(missing_ok=True)
    note(stamp, new)


def _written(folder: Path) -> tuple[str | None, list[str]]:
    if (folder / _LIST).exists():
        return json.loads((folder / _LIST).read_bytes() or "[null, []]")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} was not written by surrogate-core.")
    return None, []
