"""Where things are in a study's output folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock


@dataclass(frozen=True)
class OutputFolder:
    root: Path

    @classmethod
    def for_study(cls, study: Path, out: Path | None) -> Self:
        return cls(out or Path("results") / study.stem)

    @property
    def journal(self) -> Path:
        return self.root / "journal"

    @property
    def store(self) -> Path:
        return self.root / "results.zarr"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def scratch(self) -> Path:
        """Receipts, the lock and half-written outputs; nothing here is a result."""
        return self.root / ".surrogate"

    def receipt(self, plan: str, step: str) -> Path:
        """The empty file that tells Snakemake a step of this plan is done."""
        return self.scratch / "receipts" / plan / step

    def publishing(self) -> BaseFileLock:
        """Held to replace or read the store and the report. It dies with its process."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        return FileLock(self.scratch / "lock")
