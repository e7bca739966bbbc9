"""How a study's simulators stand: the calls in their ledgers, and those to come."""

import json
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from surrogate_core.execution.backlog import Backlog
from surrogate_core.simulators.caller import described
from surrogate_core.simulators.ledger import Ledger
from surrogate_core.simulators.simulator import Simulator
from surrogate_core.study.plan import Plan
from surrogate_core.trials.subject import Posed, problem_of, simulator_of


class CallAccount(NamedTuple):
    label: str
    made: int
    failed: int
    first_failure: str
    seconds: float | None  # of a call, on average
    void: str  # why earlier calls no longer count, if any do not


class CallForecast(NamedTuple):
    account: CallAccount
    for_designs: int
    for_runs: int  # at most: a solver may stop early, or find its calls in the ledger


def account_of(ledger: Ledger, plan: Plan) -> CallAccount:
    calls, simulator = list(ledger.standing()), ledger.simulator
    failed = sorted((call for call in calls if call.error), key=lambda call: call.ended)
    first = described(failed[0], failed[0].error, simulator) if failed else ""
    seconds = float(np.mean([call.seconds for call in calls])) if calls else None
    changed = ledger.outdated_by() or (set() if calls else _changes(simulator, plan))
    void = f"{', '.join(sorted(changed))} changed" if changed else ""
    return CallAccount(simulator.label, len(calls), len(failed), first, seconds, void)


def forecast_calls(plan: Plan, backlogs: list[Backlog], retry_failed: bool) -> list[CallForecast]:
    """`backlogs` are the tasks that are still to run."""
    ledgers = {each.key: Ledger(each) for each in plan.study.simulators}
    points: dict[str, set[tuple[float, ...]]] = defaultdict(set)
    runs: dict[str, int] = defaultdict(int)
    for block in plan.calls:
        size = len(block) // len({case.arguments["seed"] for case in block.cases})
        for first in range(0, len(block), size):
            case = block.cases[first].arguments
            posed, simulator = case["problem"], case["problem"].source
            unit = posed.design(case["seed"], case["purpose"], case["design"], size, keep=False)
            for x in problem_of(posed).from_unit_cube(unit).tolist():
                call = ledgers[simulator.key].find(dict(zip(posed.names, x, strict=True)), 0)
                if call is None or (call.error and retry_failed):
                    points[simulator.key].add(tuple(x))
    for backlog in backlogs if ledgers else []:
        cases = backlog.indices // len(backlog.block.variations)
        for index, trials in zip(*np.unique(cases, return_counts=True), strict=True):
            case = backlog.block.cases[int(index)].arguments
            posed = case["problem"]
            if "budget" in case and isinstance(posed, Posed) and (source := simulator_of(posed)):
                runs[source.key] += int(trials) * (case["budget"] + max(posed.score_calls, 1))
    return [
        CallForecast(account_of(ledger, plan), len(points[key]), runs[key])
        for key, ledger in ledgers.items()
    ]


def _changes(simulator: Simulator, plan: Plan) -> set[str]:
    """Since the latest simulator with these inputs that is no longer in the study."""
    current = {each.key for each in plan.study.simulators}
    files = simulator.out.glob("ledger/*/simulator.json")
    for path in sorted(files, key=lambda path: -path.stat().st_mtime):
        earlier = json.loads(path.read_bytes())
        if path.parent.name not in current and earlier["inputs"] == sorted(simulator.inputs):
            differences = earlier["files"].items() ^ simulator.files.items()
            return {name for name, _ in differences} or {"its command or function"}
    return set()
