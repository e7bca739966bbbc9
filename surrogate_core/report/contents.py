"""The contents of a report, worked out once for the page and for the files beside it."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, Self

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.findings import Finding, findings
from surrogate_core.analysis.verdict import Verdict, verdict
from surrogate_core.report import description
from surrogate_core.report.charts.chart import Chart, Palette
from surrogate_core.report.charts.experiment import charts_of
from surrogate_core.report.tables import ReportTable, tables_of
from surrogate_core.results.fitted_models import NO_MODELS, Models
from surrogate_core.results.view import StoredExperiment, StoredStudy


class ReportSection(NamedTuple):
    """A section holds everything that the report says about one experiment."""

    name: str
    comparison: Comparison
    findings: list[Finding]
    verdict: Verdict
    setup: str
    failures: list[str]
    tables: dict[str, ReportTable]
    charts: list[Chart]

    @classmethod
    def of(cls, experiment: StoredExperiment, models: Models = NO_MODELS) -> Self:
        comparison = Comparison(experiment)
        words = verdict(comparison), description.setup(comparison), description.failures(comparison)
        tables = {table.name: table for table in tables_of(comparison)}
        answers, charts = findings(comparison, models), list(charts_of(comparison, models))
        return cls(experiment.name, comparison, answers, *words, tables, charts)


class Contents:
    """The contents hold a section for each experiment, and the facts of the whole study."""

    def __init__(self, study: StoredStudy, models_of: Callable[[str], Models]) -> None:
        self.study = study
        self.sections = [
            ReportSection.of(each, models_of(n)) for n, each in study.experiments.items()
        ]
        comparisons = [section.comparison for section in self.sections]
        self.palette = Palette(comparisons)
        self.totals = sum((Counter(c.statuses) for c in study.status_counts), Counter[str]())
        self.methods = description.methods_paragraphs(comparisons, study.versions)
        self.references = description.references(self.methods)
