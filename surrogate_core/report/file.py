"""report.html on disk."""

import re
from pathlib import Path

from surrogate_core.errors import InputError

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
