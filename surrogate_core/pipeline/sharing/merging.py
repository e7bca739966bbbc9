"""`surrogate merge`: copying the records of someone else's trials into a study's journal."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surrogate_core.core.errors import InputError, one_of
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.record import Dependencies
from surrogate_core.pipeline import publishing
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.pipeline.sharing.matching import Match, Matcher, Misfit, Place
from surrogate_core.pipeline.sharing.merged_plan import HostExperiment
from surrogate_core.pipeline.sharing.stored_trials import MethodTrials, RecordId, StoredTrials
from surrogate_core.results.merges import Merge, MergedMethod, Provenance, merge_file
from surrogate_core.results.view import StoredExperiment
from surrogate_core.study.planning.block import whole_key

_NAME = re.compile(r"\w[\w .-]{0,39}")
_OWN = Misfit(0.1, "this study runs the same method itself")


class Outcome(NamedTuple):
    """What became of the trials of one of their methods."""

    taken: int
    left_out: Counter[str]  # by reason


class _Copy(NamedTuple):
    """A record of theirs, and the place that it is to have here."""

    key: bytes
    dependencies: Dependencies
    source: str  # their experiment and label, or nothing for a validation


def merge(
    pipeline: Pipeline, other: Path, name: str | None, only: Sequence[str]
) -> dict[str, Outcome]:
    """Merge the results in `other`, and return the outcome by their experiment and label.

    If no trial can be taken, nothing changes.
    """
    if any(each.statuses["pending"] for each in pipeline.status_counts()):
        raise InputError("Their trials are checked against this study's own. Run it first.")
    theirs = StoredTrials(other)
    record = _new_merge(pipeline, theirs, name)
    labels = [label for part in theirs.study.experiments.values() for label in part.methods]
    wanted = [one_of("method", label, list(dict.fromkeys(labels))) for label in only] or labels
    publishing.collect(pipeline)
    transfer = _Transfer(pipeline, theirs)
    for experiment in theirs.study.experiments.values():
        transfer.add(experiment, wanted)
    outcomes = transfer.carry_out()
    if any(each.taken for each in outcomes.values()):
        record._replace(methods=transfer.methods).save(pipeline.folder)
    return outcomes


def _new_merge(pipeline: Pipeline, theirs: StoredTrials, given: str | None) -> Merge:
    """Return the record of a merge that has no methods yet. It replaces no other author's."""
    name, study = given or theirs.folder.root.name, theirs.study
    if (place := os.path.relpath(theirs.folder.root, pipeline.folder.root.resolve())) == ".":
        raise InputError(f"{theirs.folder.root} is this study's own output folder.")
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a merge. Give --as up to 40 letters and digits.")
    for earlier in pipeline.merges:
        known, is_same = earlier.provenance.name, place == earlier.folder
        if is_same or earlier.stamp == study.stamp:
            if given not in (None, known):
                file = merge_file(pipeline.folder, known)
                raise InputError(f"These results are merged as '{known}'. Delete {file} first.")
            name = known
            break
    else:
        if not given and any(name == each.provenance.name for each in pipeline.merges):
            raise InputError(
                f"Other results are merged as '{name}'. Give --as with another name or, to "
                "replace them, with that one."
            )
    provenance = Provenance(name, study.name, str(date.today()), study.versions, study.machines)
    return Merge(provenance, place, study.stamp, [])


class _Transfer:
    """The records to copy, which are gathered first, so that their journal is read only once."""

    def __init__(self, pipeline: Pipeline, theirs: StoredTrials) -> None:
        self._journal, self._theirs = pipeline.folder.journal, theirs
        ours = StoredTrials(pipeline.folder.root)
        stored = ours.study.experiments
        self._matchers = [
            Matcher(HostExperiment(pipeline, part), ours.known_values(stored[part.experiment.name]))
            for part in pipeline.plan.experiments
        ]
        self.methods: list[MergedMethod] = []
        self._copies = defaultdict[RecordId, list[_Copy]](list)
        self._left_out: dict[str, Counter[str]] = {}

    def add(self, experiment: StoredExperiment, labels: Sequence[str]) -> None:
        """Find a place for each trial of these methods, or the reason why it has none."""
        kind = "model" if experiment.is_fit else "solver"
        values = self._theirs.known_values(experiment)
        matchers = (each for each in self._matchers if each.host.kind == kind)
        matches = {each.host: dict(each.matches(experiment, values)) for each in matchers}
        for their in self._theirs.methods(experiment):
            if their.method.label not in labels:
                continue
            source = f"{experiment.name}/{their.method.label}"
            reasons = np.full(their.is_finished.shape, f"this study compares no {kind}s", object)
            if merged := their.stored.merged:
                reasons[...] = f"they merged them from {merged.name}; merge that folder itself"
            elif matches:
                found = [self._add_method(source, their, *each) for each in matches.items()]
                for place in found[0]:
                    reasons[place] = min(each[place] for each in found).reason
            reasons[~their.is_finished] = "they have not run them"
            self._left_out[source] = Counter(reasons[reasons != ""].tolist())

    def _add_method(
        self,
        source: str,
        their: MethodTrials,
        host: HostExperiment,
        matches: dict[Place, Match | Misfit],
    ) -> dict[Place, Misfit]:
        """Note one method's copies for one experiment. Their places get an empty reason."""
        own = {whole_key(key) for block in host.part.trials.values() for key in block.keys.tolist()}
        is_own = host.has_own(their.method) or all(
            id.key in own for place, id in their.ids() if isinstance(matches[place[:3]], Match)
        )
        blocks = {} if is_own else host.blocks(self._theirs.study.stamp, their.method)
        for prefix, block in blocks.items():
            for place, id in their.ids(prefix):
                if isinstance(match := matches[place[:3]], Match):
                    key = block.key(match.case * len(block.variations) + place[3])
                    self._copies[id].append(
                        _Copy(key, match.dependencies, "" if prefix else source)
                    )
        if blocks and their.method not in self.methods:
            self.methods.append(their.method)
        fitting = _OWN if is_own else Misfit(0, "")
        return {p: fitting if isinstance(m, Match) else m for p, m in matches.items()}

    def carry_out(self) -> dict[str, Outcome]:
        taken, writer = Counter[str](), JournalWriter(self._journal)
        with writer.opened() if self._copies else nullcontext():
            for record_id, record in self._theirs.records():
                for copy in (copies := self._copies.pop(record_id, [])):
                    writer.append(copy.key, record, copy.dependencies)
                taken.update({copy.source for copy in copies})
        for copies in self._copies.values():
            for source in {copy.source for copy in copies} - {""}:
                self._left_out[source]["their journal has lost them"] += 1
        return {source: Outcome(taken[source], left) for source, left in self._left_out.items()}
