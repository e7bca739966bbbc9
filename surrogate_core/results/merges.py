"""The record of each merge of someone else's results, which is `merged/<name>.json`.

The merged trials themselves are in the journal, under keys that start from the merge's `stamp`.
So they stop counting once its file is deleted or replaced.
"""

from pathlib import Path
from typing import Any, NamedTuple

from surrogate_core.core.errors import InputError
from surrogate_core.core.method import Kind
from surrogate_core.results.folder import OutputFolder
from surrogate_core.system.atomic import read_json, write_json


class Provenance(NamedTuple):
    """The place that merged trials came from, as the results and the report give it."""

    name: str  # of the merge
    study: str  # the stem of their study file
    date: str  # of the merge
    versions: dict[str, str]
    machines: list[dict[str, Any]]


class MergedMethod(NamedTuple):
    """A model or a solver that someone else has run. Nothing here says how to import it."""

    label: str
    kind: Kind
    use: str
    params: dict[str, Any]
    sweep: dict[str, list[Any]]


class Merge(NamedTuple):
    """The methods that one merge has brought in."""

    provenance: Provenance
    folder: str  # their output folder, from ours
    stamp: str  # of their results
    methods: list[MergedMethod]

    def save(self, folder: OutputFolder) -> None:
        write_json(merge_file(folder, self.provenance.name), self._asdict())


def merge_file(folder: OutputFolder, name: str) -> Path:
    return folder.merged / f"{name}.json"


def read_merges(folder: OutputFolder) -> list[Merge]:
    return list(map(_read, sorted(folder.merged.glob("*.json"))))


def _read(path: Path) -> Merge:
    try:
        merge = Merge(**read_json(path))
        return merge._replace(
            provenance=Provenance(*merge.provenance)._replace(name=path.stem),
            methods=[MergedMethod(*each) for each in merge.methods],
        )
    except TypeError:
        raise InputError(f"{path} is damaged. Delete it, and merge those results again.") from None
