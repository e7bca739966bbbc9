"""The ledgers of a study's simulators, as a run finds them and its options change them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from surrogate_core.simulators import spot_check, versions
from surrogate_core.simulators.ledger import Ledger
from surrogate_core.simulators.points import StoredDesign
from surrogate_core.simulators.simulator import FIRST_STREAM, UNNAMED, History, Simulator
from surrogate_core.study.study import Study


class CallOptions(NamedTuple):
    """What the user says about the calls of earlier runs."""

    retry_failed: bool = False
    keep_calls: bool = False
    discard_calls: bool = False


class Ledgers:
    """Making one writes nothing, so `plan` can show what the options would do. `save` does it."""

    def __init__(self, study: Study, options: CallOptions, run: str) -> None:
        self._options, self._discarded = options, list[Ledger]()
        self.by_key: dict[str, Ledger] = {}
        for key, simulator in _simulators(study, run).items():
            self.by_key[key] = versions.open_ledger(simulator)
        self.notices = [notice for ledger in self.by_key.values() for notice in _damage(ledger)]
        self.changes = self._changes()
        if options.keep_calls:
            self._keep()
        if options.discard_calls:
            self._discard()
        for ledger in self.by_key.values() if options.retry_failed else ():
            ledger.retry_failures()
        histories = self._histories()

        def as_found(simulator: Simulator) -> Simulator:
            outputs = self.by_key[simulator.key].simulator.outputs
            return replace(simulator, run=run, outputs=outputs, history=histories[simulator.key])

        self.study = study.with_simulators(as_found)

    def designs(self) -> Iterator[tuple[StoredDesign, int]]:
        """Each design of a simulator, with the number of points that the study asks for."""
        for experiment in self.study.fit_experiments:
            for posed in experiment.simulated.values():
                for purpose, kind, points in experiment.designs_of(posed):
                    for seed in experiment.seeds:
                        yield posed.design(seed, purpose, kind), points

    def needs_spot_check(self, ledger: Ledger) -> bool:
        return not self._options.keep_calls and spot_check.reference_call(ledger) is not None

    def save(self) -> None:
        for ledger in self.by_key.values():
            ledger.save()
            versions.note_use(ledger)
            if self._options.keep_calls or ledger in self._discarded:
                spot_check.waive_check(ledger)

    def save_designs(self) -> None:
        """Draw them once, here, and not in every worker."""
        for design, points in self.designs():
            design.save(design.points(points, self.by_key[design.simulator.key]))

    def _changes(self) -> dict[str, versions.EarlierVersion]:
        """By key: the version before an edit, where its calls may be missed."""
        found = {}
        for key, ledger in self.by_key.items():
            earlier = versions.earlier_version(ledger, self.by_key)
            is_new = earlier and (earlier.is_latest or not any(ledger.standing()))
            if earlier and (is_new or self._options.keep_calls):
                found[key] = earlier
        return found

    def _keep(self) -> None:
        for key, earlier in list(self.changes.items()):
            ledger = self.by_key[key]
            if kept := versions.keep_calls(ledger, earlier):
                edit = f"the edit of {', '.join(earlier.changes)}"
                self.notices.append(
                    f"{ledger.simulator.label}: keeps {kept:,} calls from before {edit}."
                )
            if kept or not earlier.is_latest:
                del self.changes[key]

    def _discard(self) -> None:
        """Where some simulators are known to have changed, the user means those."""
        ledgers = list(self.by_key.values())
        failed = [ledger for ledger in ledgers if spot_check.has_failed_check(ledger)]
        self._discarded = failed if failed or self.changes else ledgers
        for ledger in self._discarded:
            calls = sum(1 for _ in ledger.standing())
            self.notices.append(f"{ledger.simulator.label}: discards its {calls:,} earlier calls.")
            ledger.discard()

    def _histories(self) -> dict[str, History]:
        """A simulator keeps the random stream of its first call. A new one gets an unused one."""
        firsts = {key: ledger.first_call() for key, ledger in self.by_key.items()}
        taken = {call.stream for call in firsts.values() if call}
        names = (FIRST_STREAM if number == 1 else f"{FIRST_STREAM} {number}" for number in count(1))
        unused = (name for name in names if name not in taken)
        return {
            key: History(
                self.by_key[key].revision(),
                call.stream if call else next(unused),
                tuple(call.x) if call else self.by_key[key].simulator.inputs,
            )
            for key, call in firsts.items()
        }


def _simulators(study: Study, run: str) -> dict[str, Simulator]:
    """By key, each with all the outputs that the study takes from it."""
    outputs: dict[str, set[str]] = {}
    for experiment in study.experiments:
        for posed in experiment.simulated.values():
            outputs.setdefault(posed.simulator.key, set()).add(posed.output or UNNAMED)
    return {
        each.key: replace(each, run=run, outputs=tuple(sorted(outputs[each.key])))
        for each in study.simulators
    }


def _damage(ledger: Ledger) -> Iterator[str]:
    for path in sorted(ledger.damaged):
        yield f"{path} has a damaged line. Its call does not count, and is made again if needed."
