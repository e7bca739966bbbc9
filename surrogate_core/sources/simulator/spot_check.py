"""The spot check: repeating an earlier call before adding more, to notice untracked changes.

`checks/<run>.json` in the ledger's folder holds the repeats that a run made, and its verdict.
"""

import math
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.system.atomic import read_json, write_json
from surrogate_core.system.clocks import time_after

ROUNDING = 1e-7  # of a typical value: another processor, or another number of threads, rounds anew
MOST_REPEATS = 4
# A difference of so many standard errors is noise as soon as it is seen.
PLAUSIBLE = 4.0
# Student's t for four repeats, beyond which noise alone lies once in 1,000 checks.
IMPLAUSIBLE = 12.92
ADVICE = (
    "Something outside its tracked files has changed, such as an environment variable or a program "
    "that it starts. Undo that, or run again with --discard-calls if the earlier values are "
    "outdated, or with --keep-calls if they still hold."
)


def reference_call(ledger: Ledger) -> Call | None:
    """Return the call to repeat, or None if no earlier run has left a value.

    It is from the latest such run, whose own check ties it to those before. A run's first calls
    suit best: near a minimum, or at a value of 0, many changes have no effect.
    """
    simulator = ledger.simulator
    calls = [c for c in ledger.valid_calls() if c.run != simulator.run and _values(c, ledger)]
    if not calls:
        return None
    latest = max(calls, key=lambda call: call.ended).run
    return min(
        (call for call in calls if call.run == latest),
        key=lambda call: (not all(_values(call, ledger).values()), call.ended),
    )


def verdict_of_this_run(ledger: Ledger) -> str | None:
    """Return why this run may not add calls: empty if it may, and None until it has checked."""
    return (read_json(_file(ledger)) or {}).get("verdict")


def has_failed_check(ledger: Ledger) -> bool:
    """Return whether the latest check found a change."""
    return bool(_latest_check(ledger)["verdict"])


def waive_check(ledger: Ledger) -> None:
    """Let this run add calls unchecked, as the user has settled the matter."""
    _record(ledger, "", [])


def spot_check(ledger: Ledger, earlier: Call, repeat: Callable[[int], Call]) -> tuple[Call, str]:
    """Repeat `earlier` until it is clear whether the simulator has changed, which is mostly once.

    Returns the last repeat, and the verdict, which is empty if it has not.
    """
    old, repeats = _values(earlier, ledger), list[Call]()
    calls = list(ledger.valid_calls())
    twins = [call for call in calls if call.x == earlier.x and call.run == earlier.run]

    def has_changed(name: str) -> bool | None:
        typical = statistics.median(map(abs, _finite(calls, name)))
        rounding = ROUNDING * max(typical, abs(old[name]))
        known, new = _finite(twins, name), _finite(repeats, name)
        return _has_changed(known, new, rounding, is_last=len(repeats) == MOST_REPEATS)

    findings: dict[str, bool | None] = dict.fromkeys(old)
    while None in findings.values() and not any(findings.values()):
        repeats.append(repeat(len(repeats)))
        findings = {name: has_changed(name) for name in old}

    verdict, last = "", repeats[-1]
    if changed := [name for name, found in findings.items() if found]:
        value, error = last.value(name := changed[0])
        now = f"Now it fails. {error}" if error else f"Now it is {value:.9g}."
        what = f"{name or 'the value'} was {old[name]:.9g}. {now}"
        simulator = ledger.simulator
        verdict = f"'{simulator.label}' has changed. {last.described(what, simulator)}\n{ADVICE}"
    _record(ledger, verdict, repeats)
    return last, verdict


def _has_changed(old: list[float], new: list[float], rounding: float, is_last: bool) -> bool | None:
    """Return whether new values at a point differ from the old ones, or None to ask for more."""
    if not new:  # some simulators fail now and then
        return True if is_last else None
    if any(abs(a - b) <= rounding for a in old for b in new):
        return False
    gap = abs(statistics.fmean(new) - statistics.fmean(old))
    freedom = len(old) + len(new) - 2
    if not freedom:
        return True if is_last else None
    squares = sum(len(each) * statistics.pvariance(each) for each in (old, new))
    error = math.sqrt(squares / freedom * (1 / len(old) + 1 / len(new)))
    if error <= rounding:
        return True if len(new) > 1 or is_last else None
    if gap <= PLAUSIBLE * error:
        return False
    return gap > IMPLAUSIBLE * error if is_last else None


def _values(call: Call, ledger: Ledger) -> dict[str, float]:
    """Return the finite outputs that the study uses. Others, such as a run time, may differ."""
    names = [name for name in ledger.simulator.outputs if name in call.outputs] or call.outputs
    return {name: call.outputs[name] for name in names if math.isfinite(call.outputs[name])}


def _finite(calls: list[Call], name: str) -> list[float]:
    return list(filter(math.isfinite, (call.outputs.get(name, math.nan) for call in calls)))


def _file(ledger: Ledger) -> Path:
    return ledger.folder / "checks" / f"{ledger.simulator.run}.json"


def _latest_check(ledger: Ledger) -> dict[str, Any]:
    checks = filter(None, map(read_json, ledger.folder.glob("checks/*.json")))
    return max(checks, key=lambda check: check["at"], default={"at": 0, "verdict": ""})


def _record(ledger: Ledger, verdict: str, calls: list[Call]) -> None:
    repeats = [call._asdict() for call in calls]
    at = time_after([_latest_check(ledger)["at"]])
    write_json(_file(ledger), {"verdict": verdict, "at": at, "calls": repeats})
