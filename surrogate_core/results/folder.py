"""A study's output folder: where things are in it, and which study it belongs to."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

from surrogate_core.core.errors import InputError
from surrogate_core.system.atomic import read_json, write_json
from surrogate_core.system.own_files import OWNER, POINTER_SUFFIX, SCRATCH

RESULTS = Path("results")


@dataclass(frozen=True)
class OutputFolder:
    """The folder that holds one study's journal, ledgers, results and report."""

    root: Path

    @classmethod
    def for_study(cls, study: Path, out: Path | None) -> Self:
        """Return `out` or else the study's own folder, which is usually `results/<stem>`."""
        if out:
            return cls(out)
        study = _located(study)
        names = _default_names(study)
        while (usual := cls(RESULTS / next(names))).owner not in (None, study):
            pass
        if usual.owner:
            return usual
        # Calls that were paid for in a run from another working folder must be found again.
        for each in (cls(RESULTS / next(names)), *map(cls, _earlier_places(study))):
            if each.owner == study and (each.root.parent == RESULTS or each.ledger.is_dir()):
                return each
        noted = [cls(place) for place in _noted_places(study)]
        return next((each for each in noted if each.ledger.is_dir() and not each.owner), usual)

    @property
    def owner(self) -> Path | None:
        """The study file that it belongs to. None if that has moved away, or for a new folder."""
        noted = read_json(self.root / OWNER)
        if isinstance(noted, dict) and "study" in noted:
            studies = [self.root.resolve() / noted["study"]]
        else:  # a folder of version 0.1 knows the study's folder and its stem
            stored = read_json(self.store / ".zattrs")
            if not isinstance(stored, dict) or "study_folder" not in stored:
                return None
            folder = self.root.resolve() / stored["study_folder"]
            studies = [folder / f"{stored['name']}{suffix}" for suffix in (".yaml", ".yml")]
        return next((_located(study) for study in studies if study.is_file()), None)

    def require_free_for(self, study: Path) -> None:
        if (owner := self.owner) not in (None, _located(study)):
            raise InputError(
                f"{self.root} holds the results of another study, {os.path.relpath(str(owner))}, "
                "and is left as it is. Choose another output folder. To share the calls, copy "
                f"{self.ledger} into it."
            )

    def claim_for(self, study: Path) -> None:
        """Record the folder's study, by a relative path so that the two can move together."""
        content = {"study": os.path.relpath(_located(study), self.root.resolve())}
        if read_json(self.root / OWNER) != content:
            write_json(self.root / OWNER, content)

    def note_beside(self, study: Path) -> None:
        """Let runs from other working folders find this one, if it is the study's default."""
        study = _located(study)
        if self.root.resolve() == self.for_study(study, None).root.resolve():
            place = os.path.relpath(self.root.resolve(), study.parent)
            with suppress(OSError):  # the study's folder may be read-only
                if self.root.resolve() != (study.parent / RESULTS / study.stem).resolve():
                    write_json(_pointer(study), place)

    @property
    def journal(self) -> Path:
        return self.root / "journal"

    @property
    def ledger(self) -> Path:
        return self.root / "ledger"

    @property
    def merged(self) -> Path:
        return self.root / "merged"

    @property
    def store(self) -> Path:
        return self.root / "results.zarr"

    @property
    def models(self) -> Path:
        return self.root / "fitted-models.npz"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def exports(self) -> Path:
        """The report's figures, tables and words, as files for a paper."""
        return self.root / "report-files"

    @property
    def scratch(self) -> Path:
        """Receipts, locks and half-written outputs; nothing here is a result."""
        return self.root / SCRATCH

    def receipt(self, *name: str) -> Path:
        """Return the path of a file that tells Snakemake a step is done."""
        return self.scratch.joinpath("receipts", *name)


def _located(study: Path) -> Path:
    """Return a study's absolute path. A link to a study file is a study in the link's folder."""
    return study.absolute().parent.resolve() / study.name


def _default_names(study: Path) -> Iterator[str]:
    yield study.stem
    yield (longer := f"{study.parent.name}-{study.stem}")
    yield from (f"{longer}-{number}" for number in count(2))


def _pointer(study: Path) -> Path:
    return study.with_name(f".{study.name}{POINTER_SUFFIX}")


def _noted_places(study: Path) -> list[Path]:
    place = read_json(_pointer(study))
    return [Path(os.path.relpath(study.parent / place))] if isinstance(place, str) else []


def _earlier_places(study: Path) -> Iterator[Path]:
    yield from _noted_places(study)
    for folder in study.parents:
        if os.access(place := folder / RESULTS / study.stem, os.R_OK):
            yield Path(os.path.relpath(place))
