"""A study's plan with its merged methods, which are collected and scored like its own."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from surrogate_core.core.digests import digest
from surrogate_core.core.method import Kind, Method
from surrogate_core.journal.record import Status
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.pipeline.sharing.conditions import conditions_of
from surrogate_core.results.merges import Merge, MergedMethod
from surrogate_core.results.variables import free_names
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.suite import SuiteFormula
from surrogate_core.study.fingerprint import Fingerprint
from surrogate_core.study.planning.block import KEY, Block, Keys, Origin, Product
from surrogate_core.study.planning.plan import ExperimentPlan
from surrogate_core.study.registry import BUILT_IN
from surrogate_core.study.study import ConfiguredMethod, FitExperiment

if TYPE_CHECKING:
    import xarray as xr

MERGED = Origin("merged", "", None, Fingerprint({}, {}, {}, {}))


@dataclass(frozen=True)
class MergedBlock(Block):
    """The places of one merged method's trials. They can be looked up, but never run."""

    prefix: bytes = b""  # identifies the merge, the method, and whether these are validations
    places: tuple[tuple[bytes, ...], ...] = ()  # by problem and size: a digest of the conditions
    seeds: tuple[int, ...] = ()

    @cached_property
    def keys(self) -> Keys:
        keys = (
            digest(self.prefix, *each)
            for sizes in self.places
            for each in product(self.seeds, sizes, range(len(self.variations)))
        )
        return np.fromiter(keys, KEY, len(self))


class Guest(NamedTuple):
    """A merged method in one of the study's experiments."""

    experiment: str
    label: str
    merge: Merge
    trials: int  # that have a record


class HostExperiment:
    """One of the study's experiments, as a place for merged trials."""

    def __init__(self, pipeline: Pipeline, part: ExperimentPlan) -> None:
        self.part, self.experiment, self.conditions = part, part.experiment, conditions_of(part)
        self.kind: Kind = "model" if isinstance(self.experiment, FitExperiment) else "solver"
        self.ledgers: dict[str, Ledger] = {
            label: pipeline.ledgers.by_key[problem.source.simulator.key]
            for label, problem in self.experiment.simulated.items()
        }
        self._journal = pipeline.journal

    @cached_property
    def suite_data(self) -> dict[str, dict[str, str]]:
        """By problem of a user's suite, the data files of our trials. Some may be a method's."""
        problems, files = self.experiment.problems, self._journal.data_files
        keys = [each.keys.reshape(len(problems), -1) for each in self.part.trials.values()]
        rows = {
            label: row
            for row, (label, problem) in enumerate(problems.items())
            if isinstance(problem.source, SuiteFormula) and not problem.source.is_ours
        }
        if not (rows and any(files(each.ravel()) for each in keys)):
            return {}
        return {
            label: files(np.concatenate([each[row] for each in keys]))
            for label, row in rows.items()
        }

    def has_own(self, method: MergedMethod) -> bool:
        """Return whether it runs this built-in method itself, so that it would compete twice."""
        return method.use in BUILT_IN and any(
            digest(own.use, own.params, {name: list(each) for name, each in own.sweep.items()})
            == digest(method.use, method.params, method.sweep)
            for own in self.experiment.methods.values()
        )

    def blocks(self, stamp: str, method: MergedMethod) -> dict[str, MergedBlock]:
        """Return a method's blocks, each by the prefix of its variables in the results."""
        own = next(iter(self.part.trials.values()))
        settings = Product(lambda *_: {}, *method.sweep.values())
        prefixes = ["", "cv_"] if self.kind == "model" and len(settings) > 1 else [""]
        seeds = tuple(self.experiment.seeds)
        block = MergedBlock(MERGED, own.cases, settings, places=self._places, seeds=seeds)
        return {name: replace(block, prefix=digest(stamp, method, name)) for name in prefixes}

    @cached_property
    def _places(self) -> tuple[tuple[bytes, ...], ...]:
        # To discard a simulator's calls is to say that its values are out of date, theirs too.
        discarded = {label: ledger.discarded for label, ledger in self.ledgers.items()}
        return tuple(
            tuple(digest(each, discarded.get(label)) for each in sizes)
            for label, sizes in self.conditions.items()
        )


class MergedPlan:
    """The plan from which results are collected, and the merged methods in it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._journal, self._merges = pipeline.journal, pipeline.merges
        self._hosts = [HostExperiment(pipeline, part) for part in pipeline.plan.experiments]
        self.guests: list[Guest] = []
        self.plan = replace(pipeline.plan, experiments=list(map(self._extended, self._hosts)))

    def annotate(self, tree: "xr.DataTree") -> None:
        """Record where merged trials came from, and what others need to merge these results."""
        for guest in self.guests:
            attributes = tree.children[guest.experiment].children[guest.label].attrs
            attributes["merged"] = json.dumps(guest.merge.provenance._asdict())
        for host in self._hosts:
            for ledger in host.ledgers.values():
                ledger.refresh()
            data = {label: each.data_of_valid_calls() for label, each in host.ledgers.items()}
            tree.children[host.experiment.name].attrs.update(
                conditions=json.dumps(host.conditions),
                data_files=json.dumps(data | host.suite_data),
            )

    def summary(self) -> Iterator[str]:
        """Yield a line for each merge, which says how much of it counts."""
        for merge in self._merges:
            guests, name = [g for g in self.guests if g.merge is merge], merge.provenance.name
            counts = ", ".join(f"{g.experiment}/{g.label} {g.trials:,}" for g in guests)
            yield f"Trials merged from {name}: {counts or 'none fits the study as it is now'}."

    def _extended(self, host: HostExperiment) -> ExperimentPlan:
        part, methods = host.part, dict(host.experiment.methods)
        trials, validations = dict(part.trials), dict(part.validations)
        for merge, method in ((m, each) for m in self._merges for each in m.methods):
            if method.kind != host.kind or host.has_own(method):
                continue
            blocks = host.blocks(merge.stamp, method)
            statuses = self._journal.find(blocks[""].keys)["status"]
            if not (count := np.sum(statuses != Status.pending)):
                continue
            # Some file systems take two labels that differ in case for one folder.
            is_taken = method.label.casefold() in map(str.casefold, methods)
            wanted = f"{method.label}@{merge.provenance.name}" if is_taken else method.label
            [label] = free_names([wanted], methods)
            sweep = {name: tuple(values) for name, values in method.sweep.items()}
            # It has no target, so that nothing can be led to import a name that someone else chose.
            methods[label] = ConfiguredMethod(
                method.use, Method("", method.kind), method.params, dict(sweep), ()
            )
            trials[label] = blocks[""]
            validations |= {label: blocks["cv_"]} if "cv_" in blocks else {}
            self.guests.append(Guest(host.experiment.name, label, merge, int(count)))
        experiment = replace(host.experiment, methods=methods)
        return replace(part, experiment=experiment, trials=trials, validations=validations)
