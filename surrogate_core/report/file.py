"""Checks whether report.html and the files beside it are up to date, and replaces those files."""

import re
from pathlib import Path

from surrogate_core.core.digests import signature
from surrogate_core.core.errors import InputError
from surrogate_core.system.atomic import read_json, write_json

VERDICTS = "verdicts.txt"
_LIST = ".written.json"  # lists the files that are ours to replace
_MARK = re.compile(rb'<meta name="generator" content="surrogate-core (\w+)">')


def report_stamp(report: Path) -> str | None:
    """Return the stamp of the results that the page shows, or None without a whole page."""
    if not report.exists():
        return None
    with report.open("rb") as page:
        start = page.read(1000)
        page.seek(max(report.stat().st_size - 100, 0))
        is_whole = b"</html>" in page.read()
    if (mark := _MARK.search(start)) is None and start:
        raise InputError(f"{report} is not a surrogate-core report.")
    return mark[1].decode() if mark and is_whole else None


def exports_stamp(folder: Path) -> str | None:
    """Return the stamp of the results that the files show, or None if any is missing or empty."""
    stamp, names = _written(folder)
    return stamp if all((found := signature(folder / n)) and found.size for n in names) else None


def publish_exports(draft: Path, folder: Path, stamp: str) -> None:
    """Move the files from `draft` into `folder`, and remove those of the previous report.

    They move one by one, so that whatever else the user keeps in the folder stays.
    """
    old, new = set(_written(folder)[1]), {path.name for path in draft.iterdir()}

    write_json(folder / _LIST, [None, sorted(old | new)])
    for name in new:
        (draft / name).replace(folder / name)
    for name in old - new:
        (folder / Path(name).name).unlink(missing_ok=True)
    write_json(folder / _LIST, [stamp, sorted(new)])


def _written(folder: Path) -> tuple[str | None, list[str]]:
    """Return the stamp and the file names that the last report recorded in this folder."""
    if (folder / _LIST).exists():
        return read_json(folder / _LIST) or (None, [])
    if folder.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} was not written by surrogate-core.")
    return None, []
