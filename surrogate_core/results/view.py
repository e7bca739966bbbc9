"""A typed view of a tree of results. Nothing else reads the store's attributes.

docs/results.md lists the attributes. Those that are not plain values are stored as JSON.
"""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

import pandas as pd
import xarray as xr

from surrogate_core.core.errors import one_problem
from surrogate_core.core.method import Kind, Method
from surrogate_core.journal.status_counts import Cause, StatusCounts
from surrogate_core.results.merges import Provenance
from surrogate_core.sources.facts import ProblemFacts
from surrogate_core.study.registry import BUILT_IN, method_named

Value = TypeVar("Value")
Node = TypeVar("Node", xr.DataTree, xr.Dataset)


class _View(Generic[Node]):
    def __init__(self, node: Node) -> None:
        self.node: Node = node


class _Attribute(Generic[Value]):
    """The stored attribute that has this field's name."""

    def __init__(self, read: Callable[[Any], Value] = lambda stored: stored) -> None:
        self._read = read

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, view: _View[Any], owner: type) -> Value:
        return vars(view).setdefault(self._name, self._read(view.node.attrs[self._name]))


def _facts(stored: str) -> dict[str, ProblemFacts]:
    return {label: ProblemFacts(**facts) for label, facts in json.loads(stored).items()}


class StoredMethod(_View[xr.Dataset]):
    """The trials of one model or solver in one experiment, or any selection from them."""

    use = _Attribute[str]()
    target = _Attribute[str]()
    params = _Attribute[dict[str, Any]](json.loads)
    sweep = _Attribute[dict[str, list[Any] | None]](json.loads)  # None for a range
    swept = _Attribute[list[str]](list)  # the dimensions of the sweep
    statuses = _Attribute[dict[str, int]](json.loads)
    causes = _Attribute[list[Cause]](lambda text: [Cause(*each) for each in json.loads(text)])

    @property
    def merged(self) -> Provenance | None:
        """The place that its trials were merged from, or None if the study has run them."""
        stored = self.node.attrs.get("merged")
        return Provenance(**json.loads(stored)) if stored else None

    @property
    def method(self) -> Method:
        """The method. One of ours is found by its name, since its module may have moved."""
        kind: Kind = "solver" if "f_final" in self.node else "model"
        if self.merged and self.use not in BUILT_IN:
            return Method("", kind, self.use)
        return BUILT_IN.get(self.use) or method_named(self.target, kind)


def swept(trials: xr.Dataset) -> list[str]:
    """Return the dimensions of a method's sweep."""
    return StoredMethod(trials).swept


class StoredExperiment(_View[xr.DataTree]):
    """One experiment's results."""

    kind = _Attribute[str]()  # "fit" or "run"
    methods = _Attribute[list[str]](list)
    problems = _Attribute[dict[str, ProblemFacts]](_facts)
    noise = _Attribute[dict[str, float | list[float]]](json.loads)
    data_files = _Attribute[dict[str, dict[str, str]]](json.loads)  # of simulators, by problem
    # Of fits:
    design = _Attribute[str]()
    train = _Attribute[list[int]](list)
    train_units = _Attribute[str]()
    train_is_default = _Attribute[bool]()
    # Of runs:
    budget = _Attribute[int]()
    budget_units = _Attribute[str]()

    @property
    def name(self) -> str:
        return str(self.node.name)

    @property
    def is_fit(self) -> bool:
        return self.kind == "fit"

    @cached_property
    def coordinates(self) -> pd.DataFrame:
        """The problems' coordinates by label. All have a `function`; others may be NaN."""
        rows = [{"function": label} | facts.coordinates for label, facts in self.problems.items()]
        return pd.DataFrame(rows, pd.Index(list(self.problems), name="problem"))

    @cached_property
    def conditions(self) -> dict[str, list[dict[str, Any]]]:
        """By problem and training size, what a merge compares. Older results have none."""
        return json.loads(self.node.attrs.get("conditions", "{}"))

    @property
    def until(self) -> float | None:
        """The NRMSE at which its adaptive designs stop, if it has one."""
        return self.node.attrs.get("until")

    @property
    def noise_coordinates(self) -> dict[str, str]:
        """The kinds of noise that are lists of levels, each with the name of its coordinate."""
        kinds = [kind for kind, levels in self.noise.items() if isinstance(levels, list)]
        return {k: f"noise_{k}" if f"noise_{k}" in self.coordinates else "noise" for k in kinds}

    @cached_property
    def noise_levels(self) -> pd.DataFrame:
        """Each problem's level of those kinds of noise that are lists."""
        problems = self.coordinates
        # A problem with a setting `noise` of its own keeps the longer name for the level.
        levels = {
            kind: problems[name].fillna(problems.get("noise", 0)).astype(float)
            for kind, name in self.noise_coordinates.items()
        }
        return pd.DataFrame(levels, problems.index)

    def group(self, name: str) -> xr.Dataset:
        """Return a method's trials, the "designs" or the "summary"."""
        return self.node.children[name].to_dataset()

    @cached_property
    def trials(self) -> dict[str, xr.Dataset]:
        """Each method's trials by label, in the study's order."""
        return {label: self.group(label) for label in self.methods}

    @cached_property
    def minimised(self) -> dict[str, xr.Dataset]:
        """`trials`, with the runs' values negated where the goal is max, so lower is better."""
        signs = xr.DataArray([facts.sign for facts in self.problems.values()], dims="problem")
        if self.is_fit or (signs > 0).all():
            return self.trials
        names = ("f_final", "f_start", "f_reference", "best")
        return {m: g.assign({n: g[n] * signs for n in names}) for m, g in self.trials.items()}

    @cached_property
    def merged(self) -> dict[str, Provenance]:
        """The origin of each merged method, by label."""
        found = {label: StoredMethod(trials).merged for label, trials in self.trials.items()}
        return {label: provenance for label, provenance in found.items() if provenance}

    def training_rows(self, problem: str) -> int:
        """Return the largest training size that the study asked for, in points."""
        is_per_input = "per input" in self.train_units
        return max(self.train) * (len(self.problems[problem].inputs) if is_per_input else 1)

    def is_subsampled(self, problem: str) -> bool:
        """Return whether the study fitted only so many of the rows that a problem came with."""
        return bool(self.problems[problem].rows) and not self.train_is_default


class StoredStudy(_View[xr.DataTree]):
    """A whole study's results."""

    name = _Attribute[str]()
    study = _Attribute[str]()  # the text of its file
    study_folder = _Attribute[str]()  # from the output folder
    stamp = _Attribute[str]()
    versions = _Attribute[dict[str, str]](json.loads)
    machines = _Attribute[list[dict[str, Any]]](json.loads)

    @cached_property
    def experiments(self) -> dict[str, StoredExperiment]:
        """The experiments by name, in the study's order, which zarr does not keep."""
        names = self.node.attrs["experiments"]
        return {name: StoredExperiment(self.node.children[name]) for name in names}

    @cached_property
    def status_counts(self) -> list[StatusCounts]:
        return [
            StatusCounts(name, label, StoredMethod(trials).statuses, StoredMethod(trials).causes)
            for name, experiment in self.experiments.items()
            for label, trials in experiment.trials.items()
        ]

    @cached_property
    def merges(self) -> list[Provenance]:
        parts = self.experiments.values()
        return list({each.name: each for part in parts for each in part.merged.values()}.values())

    def problem_named(
        self, experiment: str | None, problem: str | None, kind: str | None
    ) -> tuple[StoredExperiment, str]:
        """Return the experiment, of the `kind` if one is given, and the problem that are meant."""
        parts = self.experiments
        problems = {n: part.problems for n, part in parts.items() if kind in (None, part.kind)}
        what = {"fit": "experiment with models", "run": "experiment with solvers"}
        name, problem = one_problem(
            what.get(kind or "", "experiment"), problems, experiment, problem
        )
        return parts[name], problem
