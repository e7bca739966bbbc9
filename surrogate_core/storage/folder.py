"""Where things are in a study's output folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self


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
    def exports(self) -> Path:
        """The report's figures, tables and words, as files for a paper."""
        return self.root / "report-files"

    @property
    def scratch(self) -> Path:
        """Receipts, locks and half-written outputs; nothing here is a result."""
        return self.root / ".surrogate"

    def receipt(self, *name: str) -> Path:
        """A file that tells Snakemake a step is done."""
        return self.scratch.joinpath("receipts", *name)
