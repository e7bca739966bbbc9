"""What becomes of a call's folder, and of a call that loses its locks."""

import subprocess

import pytest

from surrogate_core.core.errors import CannotCall
from surrogate_core.sources.simulator import call_folders
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.simulator.workspace import remove_idle_workspaces


@pytest.mark.parametrize(("limit", "size"), [("MOST_FOLDERS", 3), ("MOST_FILES", 10)])
def test_later_calls_are_packed_whole_and_rare_failures_are_not(rig, monkeypatch, limit, size):
    monkeypatch.setattr(call_folders, limit, size)
    rig.script('echo "$1" > result; test "$1" != 7.0 && echo 1')
    rig.entry = 'command: [./sim, "{a}"]'
    rig.values(*range(10))
    assert len(list(rig.out.glob("calls/*/*/result"))) == 3 + 1
    (archive,) = rig.out.glob("calls/*/*.tar")
    (unpacked := archive.with_suffix("")).mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", unpacked], check=True)
    unpacked.replace(archive.unlink() or archive)
    calls = Ledger(rig.begin().source.simulator).valid_calls()
    results = {call.x["a"]: (rig.out / call.folder / "result").read_text() for call in calls}
    assert results == {a: f"{a}.0\n" for a in range(10)}


def test_keep_all_packs_nothing(rig, monkeypatch):
    monkeypatch.setattr(call_folders, "MOST_FOLDERS", 1)
    rig.script("echo 1")
    rig.entry = 'command: [./sim, "{a}"], keep: all'
    rig.values(1, 2, 3)
    assert [path.is_dir() for path in rig.out.glob("calls/*/*")] == [True] * 3


@pytest.mark.parametrize("lock", ["calls", "licences-*", "workspaces"])
def test_a_call_that_has_lost_a_lock_is_made_again_in_another_folder(rig, lock):
    rig.script(f"""
        pwd >> {rig.root}/folders
        mkdir {rig.root}/once && rm {rig.out}/.surrogate/locks/{lock}/* && echo 0 && exit
        cat data
    """)
    rig.write("data", "5")
    rig.entry = 'command: [./sim, "{a}"], max_parallel: 1, depends: data'
    assert (rig.values(1), rig.paid()) == ([5], 2)
    first, second = (rig.root / "folders").read_text().split()
    assert first != second
    assert [str(path) for path in rig.out.glob("calls/*/*")] == [second]


def test_a_call_that_always_loses_its_lock_is_not_paid_for_ever(rig):
    rig.script(f"rm {rig.out}/.surrogate/locks/calls/*; echo 1")
    rig.entry = 'command: [./sim, "{a}"]'
    with pytest.raises(CannotCall, match="keep losing their lock"):
        rig.values(1)
    assert rig.paid() == 3


def test_a_workspace_stays_until_its_run_ends_and_a_later_call_gets_another(rig):
    rig.function("Path(f'{a}.txt').touch()\nreturn a * float(Path('k').read_text())")
    rig.write("k", "2")
    value_at = rig.objective(problem := rig.begin())
    assert value_at(1) == 2
    remove_idle_workspaces(rig.out, "another run")
    assert not list(rig.out.glob("calls/*/*/*"))
    remove_idle_workspaces(rig.out, problem.source.simulator.run)
    assert [path.name for path in rig.out.glob("calls/*/*/*")] == ["1.0.txt"]
    assert (value_at(2), rig.paid()) == (4, 2)
