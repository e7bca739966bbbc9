"""Counts of a study's trials by status, with the most common causes of their failures."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from surrogate_core.journal.journal import Journal, Rows
from surrogate_core.journal.record import Status
from surrogate_core.study.planning.block import whole_key
from surrogate_core.study.planning.plan import ExperimentPlan, Plan

FAILURES = (Status.error, Status.timeout, Status.crashed)
MOST_CAUSES = 10  # for one method
_NUMBER = re.compile(r"0x[0-9a-f]+|-?\d[\d.]*(e[-+]?\d+)?")


class Cause(NamedTuple):
    """The first line of an error message, and the number of trials that failed with it."""

    text: str
    failures: int
    example: str  # the key of one such trial

    @property
    def short_example(self) -> str:
        return self.example[:12]


class StatusCounts(NamedTuple):
    """The number of trials with each status, for one method of one experiment."""

    experiment: str
    label: str
    statuses: dict[str, int]
    causes: list[Cause]  # the most common, failed cross-validations included

    @property
    def failed(self) -> int:
        return sum(self.statuses[status.name] for status in FAILURES)


def count_statuses(plan: Plan, journal: Journal) -> list[StatusCounts]:
    return [
        count_method_statuses(part, label, journal)
        for part in plan.experiments
        for label in part.trials
    ]


def count_method_statuses(plan: ExperimentPlan, label: str, journal: Journal) -> StatusCounts:
    rows = journal.find(plan.trials[label].keys)
    counts = np.bincount(rows["status"], minlength=len(Status))
    causes = _causes(rows, journal, "")
    if label in plan.validations:
        rows = journal.find(plan.validations[label].keys)
        causes += _causes(rows, journal, "In cross-validation: ")
    statuses = {status.name: int(counts[status]) for status in Status}
    return StatusCounts(plan.experiment.name, label, statuses, causes)


def _causes(rows: Rows, journal: Journal, prefix: str) -> list[Cause]:
    failed = rows[np.isin(rows["status"], FAILURES)]
    counts: Counter[str] = Counter()
    first: dict[str, tuple[int, str]] = {}
    for index, record in journal.records(failed):
        text = record.result()["message"].partition("\n")[0]
        # Exceptions that differ only in the values they quote have one cause.
        kind = _NUMBER.sub("0", text) if record.status is Status.error else text
        counts[kind] += 1
        first[kind] = min(first.get(kind, (index, text)), (index, text))
    common = sorted(counts, key=lambda kind: (-counts[kind], first[kind]))[:MOST_CAUSES]
    return [
        Cause(prefix + first[kind][1], counts[kind], whole_key(failed["key"][first[kind][0]]).hex())
        for kind in common
    ]
