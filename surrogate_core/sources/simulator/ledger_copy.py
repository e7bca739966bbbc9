"""Copying ledgers for another machine, without the paths of this one."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from surrogate_core.sources.simulator import versions
from surrogate_core.sources.simulator.call import read_line
from surrogate_core.sources.simulator.ledger import Ledger

Renaming = Callable[[dict[str, str]], dict[str, str]]  # of data files, with their digests


def copy_ledgers(
    ledgers: Iterable[Ledger], to: Path, rename: Renaming, shorten: Callable[[str], str]
) -> None:
    """Copy ledgers and the stored designs. The same calls count, so trials keep their keys."""
    for ledger in ledgers:
        if (designs := ledger.folder.with_name("designs")).is_dir():
            shutil.copytree(designs, to / designs.name, dirs_exist_ok=True)
        (folder := to / ledger.folder.name).mkdir(parents=True)
        versions.describe(ledger.simulator, folder, [])
        for name in ledger.discarded:
            (folder / f"{name}.discarded").touch()
        for path in (*ledger.folder.glob("begun-*"), *ledger.folder.glob("retried.json")):
            shutil.copy(path, folder)
        for logs in filter(
            Path.is_dir, (ledger.folder / name for name in ("orders", "paths", "starts"))
        ):
            shutil.copytree(logs, folder / logs.name)
        for path in ledger.folder.glob("*.jsonl"):
            with path.open("rb") as lines, (folder / path.name).open("wb") as copy:
                for call in filter(None, map(read_line, lines)):
                    files, error = rename(call.files), shorten(call.error)
                    copy.write(call._replace(files=files, error=error, folder="").line())
