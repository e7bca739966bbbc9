"""The contents of a report, worked out once for the page and for the files beside it."""

import json
from collections import Counter
from typing import Any, NamedTuple, Self

import xarray as xr

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.fates import stored_fates
from surrogate_core.analysis.findings import Answer, answers
from surrogate_core.analysis.verdict import Verdict, verdict
from surrogate_core.journal.status_counts import StatusCounts
from surrogate_core.report import description
from surrogate_core.report.charts.chart import Chart, Palette
from surrogate_core.report.charts.experiment import charts_of
from surrogate_core.report.tables import ReportTable, tables_of


class Section(NamedTuple):
    """A section holds everything that the report says about one experiment."""

    name: str
    comparison: Comparison
    answers: list[Answer]
    verdict: Verdict
    setup: str
    failures: list[str]
    tables: dict[str, ReportTable]
    charts: list[Chart]

    @classmethod
    def of(cls, experiment: xr.DataTree) -> Self:
        comparison = Comparison(experiment)
        words = verdict(comparison), description.setup(comparison), description.failures(comparison)
        tables = {table.name: table for table in tables_of(comparison)}
        charts = list(charts_of(comparison))
        return cls(str(experiment.name), comparison, answers(comparison), *words, tables, charts)


class Contents:
    """The contents hold a section for each experiment, and the facts of the whole study."""

    def __init__(self, tree: xr.DataTree) -> None:
        self.tree = tree
        self.sections = [Section.of(tree.children[name]) for name in tree.attrs["experiments"]]
        comparisons = [section.comparison for section in self.sections]
        self.palette = Palette(comparisons)
        self.fates: list[StatusCounts] = stored_fates(tree)
        self.totals = sum((Counter(each.statuses) for each in self.fates), Counter[str]())
        self.versions: dict[str, str] = json.loads(tree.attrs["versions"])
        self.machines: list[dict[str, Any]] = json.loads(tree.attrs["machines"])
        self.methods = description.methods_paragraphs(comparisons, self.versions)
        self.references = description.references(self.methods)
