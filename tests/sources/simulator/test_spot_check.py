"""Changes that no file shows."""

import numpy as np
import pytest

from surrogate_core.core.errors import CannotCall
from surrogate_core.execution.calls.smoke_test import try_simulators
from surrogate_core.pipeline.stages import calls_to_come
from surrogate_core.sources.simulator.spot_check import MOST_REPEATS, _has_changed

SECRET = "1.6180339"


@pytest.fixture
def gained(rig, monkeypatch):
    """Its first run had $GAIN = 2."""
    rig.script("""awk "BEGIN { print $GAIN * $1 }" """)
    rig.entry = 'command: [./sim, "{a}"]'
    monkeypatch.setenv("GAIN", "2")
    monkeypatch.setenv("TOKEN", SECRET)
    assert (rig.values(0, 1, 2), rig.paid()) == ([0, 2, 4], 3)
    return rig


def test_one_call_is_repeated_before_new_ones_and_none_without(gained):
    assert (gained.values(0, 1, 2), gained.paid()) == ([0, 2, 4], 0)
    (forecast,) = calls_to_come(gained.pipeline())
    gained.design(6)
    assert gained.paid() == forecast.total == 6 + 1


@pytest.mark.parametrize("gain", ["3", "2.0001", "exit 1;"])
def test_a_change_stops_the_run_before_it_pays_for_more(gained, monkeypatch, gain):
    monkeypatch.setenv("GAIN", gain)
    with pytest.raises(CannotCall, match=r"(?s)was 2\..*--discard-calls.*--keep-calls"):
        gained.values(3)
    assert gained.paid() == (MOST_REPEATS if "exit" in gain else 2)
    files = (path for path in gained.out.rglob("*") if path.is_file())
    assert not any(SECRET.encode() in path.read_bytes() for path in files)
    monkeypatch.setenv("GAIN", "2")
    assert gained.values(1, 3) == [2, 6]


@pytest.mark.parametrize(
    ("option", "values", "paid"), [("keep_calls", [2, 9], 1), ("discard_calls", [3, 9], 2)]
)
def test_the_user_s_answer_holds_for_later_runs(gained, monkeypatch, option, values, paid):
    monkeypatch.setenv("GAIN", "3")
    before = gained.begin().identity
    assert (gained.values(1, 3, **{option: True}), gained.paid()) == (values, paid)
    assert (gained.values(1, 3, 4), gained.paid()) == ([*values, 12], 1 + 1)
    assert (gained.begin().identity == before) == (option == "keep_calls")
    kept = [path for path in gained.out.glob("ledger/*/*.*") if path.suffix != ".json"]
    assert sum(len(path.read_text().splitlines()) for path in kept) == 3 + paid + 1


def test_discarding_spares_the_simulators_that_passed_their_check(gained, monkeypatch):
    other = 'q: {command: [./sim, "{a}", more], bounds: {a: [0, 1]}}'
    gained.rest = f"  {other}\n    models: [quadratic]"
    (pipeline := gained.pipeline()).begin()
    list(try_simulators(pipeline.plan.study))
    monkeypatch.setenv("GAIN", "3")
    with pytest.raises(CannotCall):
        gained.values(3)
    assert [each.made for each in gained.pipeline(discard_calls=True).call_accounts()] == [0, 1]


def test_trying_always_makes_a_real_call(gained, monkeypatch):
    for gain, is_well, paid in (("2", True, 1), ("2", True, 1), ("3", False, 2)):
        monkeypatch.setenv("GAIN", gain)
        ((worked, _),) = try_simulators(gained.pipeline().plan.study)
        assert (worked, gained.paid()) == (is_well, paid)


def test_an_unused_output_may_differ(rig):
    rig.script('echo "drag=$1 pid=$$"')
    rig.entry = 'command: [./sim, "{a}"], output: drag'
    rig.values(1), rig.paid()
    assert (rig.values(2), rig.paid()) == ([2], 2)


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 0.002), (100, 0.98, 1)])
@pytest.mark.parametrize("known", [1, 3])
def test_noise_is_rarely_taken_for_a_change_or_a_large_change_for_noise(shift, least, most, known):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(1500):
        old, new, found = rng.normal(size=known).tolist(), [], None
        while found is None:
            new.append(shift + rng.normal())
            found = _has_changed(old, new, 1e-7, is_last=len(new) == MOST_REPEATS)
        alarms.append(found)
    assert least <= np.mean(alarms) <= most
