"""Finding the places in one of our experiments that someone else's trials can fill."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.journal.record import Dependencies
from surrogate_core.pipeline.sharing.conditions import Conditions
from surrogate_core.pipeline.sharing.merged_plan import MERGED, HostExperiment
from surrogate_core.results.view import StoredExperiment

ROUNDING = 1e-6  # by which two machines' values at one point may differ, relative to their size
Place = tuple[int, ...]  # the positions of a problem, a seed and a training size
_NO_DATA = Dependencies(MERGED, {})


class Misfit(NamedTuple):
    """The reason why trials cannot be compared with ours."""

    distance: float  # of several experiments' reasons, the one with the least is given
    reason: str


class Match(NamedTuple):
    """A case of ours that has the same conditions as one of theirs."""

    case: int  # its index in our blocks
    dependencies: Dependencies  # on our data files that its simulator or its suite reads


class Matcher:
    """Compares the cases of their experiments with those of one of ours.

    `values` are an experiment's `known_values`. They show what no condition does, such as another
    version of a program that a simulator starts.
    """

    def __init__(self, host: HostExperiment, values: list[Array]) -> None:
        self.host, self._values, self._labels = host, values, list(host.conditions)
        self._seeds = {seed: index for index, seed in enumerate(host.experiment.seeds)}
        self._sizes = len(host.conditions[self._labels[0]])
        self._by_problem = defaultdict[str, list[tuple[int, int, Conditions]]](list)
        for row, sizes in enumerate(host.conditions.values()):
            for size, conditions in enumerate(sizes):
                self._by_problem[conditions["problem"]].append((row, size, conditions))

    def matches(
        self, theirs: StoredExperiment, values: list[Array]
    ) -> Iterator[tuple[Place, Match | Misfit]]:
        """Yield each case of their experiment, with its case here or the reason why it has none."""
        seeds = theirs.trials[theirs.methods[0]].seed.values.tolist()
        shared = {index: self._seeds[s] for index, s in enumerate(seeds) if s in self._seeds}
        for row, (label, sizes) in enumerate(theirs.conditions.items()):
            for size, conditions in enumerate(sizes):
                found = self._place(label, conditions, theirs.data_files.get(label, {}))
                if not isinstance(found, Misfit):
                    seen = {
                        own: [v[row, seed, size] for v in values] for seed, own in shared.items()
                    }
                    found = self._other_values(*found[:2], seen) or found
                for seed in range(len(seeds)):
                    if isinstance(found, Misfit):
                        yield (row, seed, size), found
                    elif seed not in shared:
                        yield (row, seed, size), Misfit(0.2, "their seeds are not this study's")
                    else:
                        case = (found[0] * len(self._seeds) + shared[seed]) * self._sizes + found[1]
                        yield (row, seed, size), Match(case, found[2])

    def _place(
        self, label: str, conditions: Conditions, data: dict[str, str]
    ) -> tuple[int, int, Dependencies] | Misfit:
        """Return the positions of our problem and size that have these conditions, and its data."""
        if not (candidates := self._by_problem.get(conditions["problem"])):
            if label in self._labels:
                return Misfit(100, f"their problem '{label}' is defined differently")
            return Misfit(101, "this study does not have their problems")
        row, size, ours = min(candidates, key=lambda each: len(_differences(each[2], conditions)))
        if names := _differences(ours, conditions):
            there, here = (each.get(names[0]) or "none" for each in (conditions, ours))
            return Misfit(len(names), f"'{names[0]}' is {there} there, and {here} here")
        if conditions.get("warm_start"):
            return Misfit(0.5, "a warm start gave them other earlier calls")
        if not (ledger := self.host.ledgers.get(self._labels[row])):
            read = self.host.suite_data.get(self._labels[row], {})
            for name in (name for name, was in read.items() if data.get(name, was) != was):
                return Misfit(0.4, f"their trials read another {name.rpartition('/')[2]}")
            # What only one side has read belongs to a method, and not to the suite.
            both = {name: was for name, was in read.items() if was in data.values()}
            return row, size, Dependencies(MERGED, both) if both else _NO_DATA
        # A file outside the study's folder has another path here, so contents are compared too.
        digests = set((known := ledger.data_of_valid_calls()).values())
        further = {name: was for name, was in data.items() if was not in digests}
        for name, was in further.items():
            if ledger.digest_now(name) != was:
                return Misfit(0.4, f"their simulator read another {name.rpartition('/')[2]}")
        return row, size, Dependencies(MERGED, known | further)

    def _other_values(self, row: int, size: int, theirs: dict[int, list[Array]]) -> Misfit | None:
        """Return a misfit if their values differ from ours at any of these seeds."""
        label, is_fit = self._labels[row], self.host.kind == "model"
        if not is_fit and label in self._noisy:  # whereas fits must have had the very same data
            return None
        for seed, arrays in theirs.items():
            for own, other in zip(self._values, arrays, strict=False):
                if _differ(own[row, seed, size], other):
                    where = "in its designs" if is_fit else "at its starts"
                    return Misfit(0.3, f"their '{label}' has other values {where}")
        return None

    @cached_property
    def _noisy(self) -> set[str]:
        """The problems whose simulator has given two values at one point."""
        return {
            label
            for label, ledger in self.host.ledgers.items()
            for call in ledger.valid_calls()
            if call.repeat and (first := ledger.find(call.x, 0))
            if any(abs(first.outputs.get(name, v) - v) > 0 for name, v in call.outputs.items())
        }


def _differences(one: Conditions, other: Conditions) -> list[str]:
    return [name for name in one | other if digest(one.get(name)) != digest(other.get(name))]


def _differ(ours: Array, theirs: Array) -> bool:
    """Return whether both have values, and not the same. Each is padded with NaN to any length."""
    ours, theirs = ours[np.isfinite(ours)], theirs[np.isfinite(theirs)]
    if len(ours) != len(theirs):
        return bool(len(ours) and len(theirs))
    return bool((np.abs(ours - theirs) > ROUNDING * np.abs(ours).max(initial=0.0)).any())
