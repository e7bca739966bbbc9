"""The ledgers of a study's simulators, as a run finds them and its options change them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple, cast

from surrogate_core.core.arrays import Array
from surrogate_core.sources.simulator import spot_check, versions
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.simulator.point_log import StoredPointLog
from surrogate_core.sources.simulator.simulator import FIRST_STREAM, UNNAMED, LedgerState, Simulator
from surrogate_core.sources.simulator.stored_design import StoredDesign
from surrogate_core.study.study import Study


class CallOptions(NamedTuple):
    """What the user says about the calls of earlier runs."""

    retry_failed: bool = False
    keep_calls: bool = False
    discard_calls: bool = False


class Ledgers:
    """The ledgers of one run. Only `save` writes, so `plan` can show what the options would do."""

    def __init__(self, study: Study, options: CallOptions, run: str) -> None:
        self.by_key: dict[str, Ledger] = {}
        for key, simulator in _simulators(study, run).items():
            self.by_key[key] = versions.open_ledger(simulator)
        self.notices = list(_damage(self.by_key.values()))
        earlier = {
            key: versions.earlier_version(each, self.by_key) for key, each in self.by_key.items()
        }
        self._earlier = {key: each for key, each in earlier.items() if each}
        # By key: the files whose edit is news, and has cost a simulator its calls.
        self.changes = {
            key: each.changes
            for key, each in self._earlier.items()
            if each.is_latest or not any(self.by_key[key].valid_calls())
        }
        # The user's word is about the simulators that are known to have changed, if any are.
        ledgers = list(self.by_key.values())
        failed = list(filter(spot_check.has_failed_check, ledgers))
        meant = failed if failed or self.changes else ledgers
        self._vouched_for = meant if options.keep_calls or options.discard_calls else []
        if options.keep_calls:
            self._keep()
        for ledger in meant if options.discard_calls else ():
            calls = sum(1 for _ in ledger.valid_calls())
            self.notices.append(f"{ledger.simulator.label}: discards its {calls:,} earlier calls.")
            ledger.discard()
        for ledger in failed if not self._vouched_for else ():
            self.notices.append(f"{ledger.simulator.label}: its last spot check found a change.")
        for ledger in self.by_key.values() if options.retry_failed else ():
            ledger.retry_failures()
        histories = self._histories()

        def as_found(simulator: Simulator) -> Simulator:
            outputs = self.by_key[simulator.key].simulator.outputs
            return replace(simulator, run=run, outputs=outputs, history=histories[simulator.key])

        self.study = study.with_simulators(as_found)

    def designs(self) -> Iterator[tuple[StoredDesign, int]]:
        """Yield each design of a simulator, with the number of points that the study asks for."""
        for experiment in self.study.fit_experiments:
            for problem in experiment.simulated.values():
                for purpose, kind, points in experiment.designs_of(problem):
                    for seed in experiment.seeds:
                        yield problem.source.design(problem.space, seed, purpose, kind), points

    def point_logs(self) -> Iterator[tuple[StoredPointLog, int, tuple[Array, int]]]:
        """Yield each adaptive design's log, its most points, and what the log starts with."""
        logs = [
            (cast(StoredPointLog, each.log), each.points)
            for experiment in self.study.fit_experiments
            for each in chain(*experiment.costly_samplings)
        ]
        in_use = {log.path for log, _ in logs} | {design.path for design, _ in self.designs()}
        for log, points in logs:
            yield log, points, log.at_start(self.by_key[log.design.simulator.key], in_use)

    def needs_spot_check(self, ledger: Ledger) -> bool:
        return ledger not in self._vouched_for and spot_check.reference_call(ledger) is not None

    def save(self) -> None:
        for ledger in self.by_key.values():
            ledger.save()
            versions.note_use(ledger)
            if ledger in self._vouched_for:
                spot_check.waive_check(ledger)

    def save_designs(self) -> None:
        """Draw and store the designs once, here, and not in every worker."""
        for design, points in self.designs():
            design.save(design.points(points, self.by_key[design.simulator.key]))
        for log, _, (taken_over, inherited) in self.point_logs():
            if len(taken_over) > len(log.read()[0]):
                log.save(taken_over, inherited)

    def _keep(self) -> None:
        for key, earlier in self._earlier.items():
            ledger = self.by_key[key]
            if kept := versions.keep_calls(ledger, earlier):
                edit = f"the edit of {', '.join(earlier.changes)}"
                self.notices.append(
                    f"{ledger.simulator.label}: keeps {kept:,} calls from before {edit}."
                )
                self.changes.pop(key, None)

    def _histories(self) -> dict[str, LedgerState]:
        """Return each history. A simulator keeps its first call's stream, or gets an unused one."""
        firsts = {key: ledger.first_call() for key, ledger in self.by_key.items()}
        taken = {call.stream for call in firsts.values() if call}
        names = (FIRST_STREAM if number == 1 else f"{FIRST_STREAM} {number}" for number in count(1))
        unused = (name for name in names if name not in taken)
        return {
            key: LedgerState(
                self.by_key[key].revision(),
                call.stream if call else next(unused),
                tuple(call.x) if call else self.by_key[key].simulator.inputs,
            )
            for key, call in firsts.items()
        }


def _simulators(study: Study, run: str) -> dict[str, Simulator]:
    """Return the simulators by key, each with all the outputs that the study takes from it."""
    outputs: dict[str, set[str]] = {}
    for experiment in study.experiments:
        for problem in experiment.simulated.values():
            outputs.setdefault(problem.source.simulator.key, set()).update(
                name or UNNAMED for name in problem.needed_outputs
            )
    return {
        each.key: replace(each, run=run, outputs=tuple(sorted(outputs[each.key])))
        for each in study.simulators
    }


def _damage(ledgers: Collection[Ledger]) -> Iterator[str]:
    for path in sorted(path for ledger in ledgers for path in ledger.damaged):
        yield f"{path} has a damaged line. Its call does not count, and is made again if needed."
    for path in versions.unidentified(ledgers):
        yield f"{path} is damaged, so the calls beside it cannot be kept after an edit."
