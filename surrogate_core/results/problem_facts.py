"""What the results say about each problem."""

import json
import math
from typing import Any

from surrogate_core.designs.classical import CLASSICAL
from surrogate_core.models.levels import Grid
from surrogate_core.sources.table.table import Table
from surrogate_core.study.study import Experiment, FitExperiment
from surrogate_core.trials.subject import Subject, input_names, problem_of, simulator_of


def problem_facts(experiment: Experiment) -> str:
    """As JSON, by label."""
    facts = {label: _facts(subject) for label, subject in experiment.problems.items()}
    if isinstance(experiment, FitExperiment):
        for label, subject in experiment.problems.items():
            facts[label]["test_points"] = experiment.test_points(subject)
            if _is_scored_on_a_grid(experiment, subject):
                facts[label]["scored_on_grid"] = True
    return json.dumps(facts)


def _is_scored_on_a_grid(experiment: FitExperiment, subject: Subject) -> bool:
    if isinstance(subject, Table):
        return Grid.of(subject.x).is_complete
    return experiment.design in CLASSICAL and not experiment.test_points(subject)


def _facts(subject: Subject) -> dict[str, Any]:
    problem = problem_of(subject)
    facts: dict[str, Any] = {
        "kind": "built-in",
        "inputs": input_names(subject),
        "output": None if isinstance(subject, str) else subject.output,
        "bounds": problem.bounds,
        "has_known_minimum": not math.isnan(problem.minimum),
    }
    if isinstance(subject, Table):
        rows = {"rows": len(subject.y), "failed_rows": subject.failed_rows}
        return facts | rows | {"kind": "table", "file": subject.file}
    if not isinstance(subject, str) and (simulator := simulator_of(subject)):
        kind = "function" if simulator.function else "command"
        version = f"{simulator.key} {simulator.history.revision}"
        return facts | {"kind": kind, "score_calls": subject.score_calls, "version": version}
    return facts | {"version": subject if isinstance(subject, str) else subject.source}
