"""Whatever rests on a file's times. test_shared_file_systems runs these on a cluster too."""

import math
import time

import pytest

from surrogate_core.core.digests import file_digest
from surrogate_core.core.errors import CannotCall
from surrogate_core.sources.simulator import spot_check
from surrogate_core.sources.simulator.caller import end_sessions
from surrogate_core.sources.simulator.ledger import Ledger


def test_an_edit_that_keeps_the_size_shows_within_the_second(tmp_path):
    digests = set()
    for text in "1234":
        (tmp_path / "data").write_text(text)
        digests.add(file_digest(tmp_path / "data"))
        time.sleep(0.02)  # a tick of the kernel's clock
    assert len(digests) == 4


@pytest.mark.parametrize("folder", [".", "{root}"], ids=["in the mirror", "outside"])
def test_a_quick_program_s_result_is_no_input_and_an_old_one_is_refused(rig, folder):
    result = f"{folder.format(root=rig.root)}/out.txt"
    rig.function(f"""
        os.system(f"sleep 0.02; test {{a}} = 5.0 || echo {{a}} > " + "{result}")
        return float(Path("{result}").read_text())
    """)
    for paid in (6, 0):
        values = rig.values(1, 2, 3, 4, 5, 6)
        assert values == pytest.approx([1, 2, 3, 4, math.nan, 6], nan_ok=True)
        assert rig.paid() == paid
    end_sessions()
    kept = [path.name for path in rig.out.glob("calls/*/worker-*/*")]
    assert kept == ["out.txt"] * (folder == ".")


def test_a_file_that_is_read_after_a_program_ran_is_still_an_input(rig):
    data = rig.root / "k.txt"
    rig.function(f"os.system('true')\nreturn a * float(Path('{data}').read_text())")
    data.write_text("2")
    assert rig.values(1) == [2]
    data.write_text("3")
    assert not list(Ledger(rig.begin().source.simulator).valid_calls())


def test_a_flag_shows_although_it_came_in_the_same_second_as_another_file(rig):
    rig.function("return float(os.path.exists('flag'))")
    value_at = rig.objective(rig.begin())
    value_at(0)
    for point in (1, 3, 5):
        rig.write("flag", "")
        assert value_at(point) == 1
        time.sleep(0.02)
        (rig.folder / "flag").unlink()
        assert value_at(point + 1) == 0
        time.sleep(0.02)


def test_the_last_word_counts_although_an_earlier_node_s_clock_was_ahead(rig, monkeypatch):
    rig.script('echo "$VALUE"  # one')
    rig.entry, now = 'command: [./sim, "{a}"]', time.time()
    monkeypatch.setenv("VALUE", "1")
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    rig.values(1)
    monkeypatch.setenv("VALUE", "2")
    with pytest.raises(CannotCall, match="has changed"):
        rig.values(2)
    monkeypatch.setattr(time, "time", lambda: now)
    assert not spot_check.has_failed_check(Ledger(rig.begin(keep_calls=True).source.simulator))

    rig.script("echo 7")
    assert rig.values(1) == [7]
    rig.script("echo 7  # reworded")
    assert rig.values(1, keep_calls=True) == [7]
