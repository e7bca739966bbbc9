"""Writes the report as files for a paper: PDF figures, LaTeX tables, CSV and text."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from surrogate_core.analysis.ranking import PAIR_COLUMNS
from surrogate_core.analysis.tidy import tidy_columns, tidy_parts
from surrogate_core.report import latex
from surrogate_core.report.charts.pdf_files import writing_pdfs
from surrogate_core.report.contents import Contents, ReportSection
from surrogate_core.report.file import VERDICTS
from surrogate_core.report.spreadsheet import write_csv
from surrogate_core.report.text import as_text_lines


def write_exports(contents: Contents, drafts: Path, cores: int) -> Path:
    """Write all the files into a new folder under `drafts`, and return that."""
    (folder := drafts / "files").mkdir()
    figures = {
        _new_file(folder, section.name, chart.name, "pdf"): chart
        for section in contents.sections
        for chart in section.charts
        if not chart.is_extra
    }
    with writing_pdfs(figures, contents.palette, cores, drafts):
        _write_texts(contents, folder)
    return folder


def _write_texts(contents: Contents, folder: Path) -> None:
    for section in contents.sections:
        for table in section.tables.values():
            _new_file(folder, section.name, table.name, "tex").write_text(latex.tabulars(table))
    (folder / "methods.tex").write_text(latex.paragraphs(contents.methods, contents.references))
    texts = {
        "methods.txt": [*contents.methods, "\n".join(contents.references)],
        VERDICTS: ["\n".join(as_text_lines(section)) for section in contents.sections],
    }
    for name, parts in texts.items():
        (folder / name).write_text("\n\n".join(parts) + "\n", encoding="utf-8")

    experiments = list(contents.study.experiments.values())
    trials = map(_without_tracebacks, tidy_parts(experiments))
    write_csv(trials, tidy_columns(experiments), folder / "trials.csv")
    scores = ["experiment", "method", "problem", "seed", "score", "status", "measure"]
    write_csv(map(_scores, contents.sections), scores, folder / "scores.csv")
    tests = (part for section in contents.sections for part in _tests(section))
    write_csv(tests, ["experiment", "problem", *PAIR_COLUMNS], folder / "tests.csv")


def _new_file(folder: Path, experiment: str, name: str, suffix: str) -> Path:
    """Make an empty file whose name holds only letters, digits and dashes, and return its path.

    Such a name is safe in every shell and file system, and in LaTeX.
    """
    parts = ("-".join(re.findall("[a-z0-9]+", each.lower()))[:60] for each in (experiment, name))
    stem = "-".join(filter(None, parts))
    path, copies = folder / f"{stem}.{suffix}", 1
    while path.exists():
        path = folder / f"{stem}-{(copies := copies + 1)}.{suffix}"
    path.touch()
    return path


def _without_tracebacks(trials: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in ("message", "cv_message", "warnings") if name in trials]
    first_lines = {name: trials[name].map(lambda text: text.partition("\n")[0]) for name in names}
    return trials.assign(**first_lines)


def _scores(section: ReportSection) -> pd.DataFrame:
    scores = section.comparison.shown[["score", "status", "measure"]].to_dataframe().reset_index()
    return scores.rename(columns={"label": "method"}).assign(experiment=section.name)


def _tests(section: ReportSection) -> Iterator[pd.DataFrame]:
    """Yield an experiment's pairwise tests. Those across problems have no `problem`."""
    comparison = section.comparison
    if len(comparison.medians) > 1:
        yield comparison.across.pairs.assign(experiment=section.name)
    if comparison.within:
        pairs = pd.concat(ranking.pairs for ranking in comparison.within.values())
        yield pairs.assign(experiment=section.name)
