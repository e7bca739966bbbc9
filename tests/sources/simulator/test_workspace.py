"""Calls share no files, and harm none of the user's."""

import math
import os
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from surrogate_core.sources.simulator import workspace
from surrogate_core.sources.simulator.caller import end_sessions
from surrogate_core.sources.simulator.function import FunctionProcess

WRAPPER = """
folder = {folder}
(folder / "in.txt").write_text(str(a))
subprocess.run("sleep 0.05; cat in.txt > out.txt", shell=True, cwd=folder)
return float((folder / "out.txt").read_text())
"""


@pytest.fixture(params=["copied", "linked"])
def size(request, monkeypatch):
    """With no room for copies, every file is treated as a large one is."""
    if request.param == "linked":
        monkeypatch.setattr(workspace, "MOST_BYTES", 0)


@pytest.mark.usefixtures("size")
@pytest.mark.parametrize(
    "folder", ["Path()", "Path('case')", "Path(__file__).resolve().parent", "Path('../side')"]
)
def test_two_workers_share_no_file_of_a_wrapper(rig, folder):
    rig.function(WRAPPER.format(folder=folder))
    originals = [
        rig.write(f"{place}/{name}", "77")
        for place in (".", "case", "../side")
        for name in ("in.txt", "out.txt")
    ]
    simulator, values = rig.begin().source.simulator, {}
    workers = [FunctionProcess(simulator), FunctionProcess(simulator)]

    def work(number):
        for a in (number + 0.25, number + 0.5):
            values[a] = workers[number].call({"a": a}, rig.out / "call", lambda: None).outputs[""]

    threads = [threading.Thread(target=work, args=[number]) for number in (0, 1)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    for worker in workers:
        worker.end()
    assert values == {a: a for a in (0.25, 0.5, 1.25, 1.5)}
    assert {path.read_text() for path in originals} == {"77"}
    assert sorted(p.read_text() for p in rig.out.glob("calls/*/*/**/out.txt")) == ["0.5", "1.5"]
    assert not list(rig.out.glob(".surrogate/work/*"))


@pytest.mark.usefixtures("size")
@pytest.mark.parametrize("name", ["k.txt", "data/deep/k.txt", "../k.txt", "../../far/k.txt"])
def test_data_is_read_by_a_relative_path_and_followed(rig, name):
    rig.function(f"return a * float(Path({name!r}).read_text())")
    rig.write(name, "2")
    assert rig.values(1, 2) == [2, 4]
    rig.write(name, "3")
    assert rig.values(1, 2) == [3, 6]


def test_a_log_still_grows_beside_the_study_and_is_no_input(rig):
    rig.function("with open('run.log', 'a') as log: print(a, file=log)\nreturn a")
    log = rig.write("run.log", "earlier\n")
    rig.values(1, 2)
    rig.values(1, 2)
    assert log.read_text() == "earlier\n1.0\n2.0\n"


def test_a_call_sees_a_flag_come_and_a_touch_hides_no_data_file(rig):
    rig.function("""
        import time
        k = float(Path("k.txt").read_text())
        while not Path("go").exists():
            time.sleep(0.01)
        return k * a
    """)
    data = rig.write("k.txt", "2")

    def meddle():
        while not (rig.root / "paid.log").exists():
            time.sleep(0.01)
        time.sleep(0.1)
        os.utime(data)
        rig.write("go", "")

    threading.Thread(target=meddle).start()
    assert rig.values(1, 2) == [2, 4]
    data.write_text("5")
    assert rig.values(1, 2) == [5, 10]


def test_an_earlier_call_s_result_is_not_taken_for_a_failed_one_s(rig):
    rig.function("""
        os.system(f"test {a} = 3.0 || echo {a} > out.txt")
        return float(Path("out.txt").read_text())
    """)
    assert rig.values(1, 2, 3, 4) == pytest.approx([1, 2, math.nan, 4], nan_ok=True)


def test_a_file_that_a_function_has_built_once_serves_its_later_calls(rig):
    rig.function("""
        os.system("test -e mesh || echo 10 > mesh")
        return a * float(Path("mesh").read_text())
    """)
    assert rig.values(1, 2, 3, 4) == [10, 20, 30, 40]


@pytest.mark.parametrize(
    ("entry", "file"),
    [
        ('command: [./sim, "{a}"], depends: state', "state"),
        ('command: [./sim, "{a}", state]', '"$2"'),
        ('command: [./sim, "{a}", ../study/state]', '"$2"'),
        ('command: [./sim, "{a}", --in=state]', '"${2#--in=}"'),
        ('command: [./sim, "{a}", "--in=HERE/state"]', '"${2#--in=}"'),
    ],
)
def test_a_command_cannot_overwrite_an_original(rig, entry, file):
    rig.script(f'k=$(cat {file}); echo "$1" > {file}; echo $k')
    original, rig.entry = rig.write("state", "7"), entry.replace("HERE", str(rig.folder))
    assert (rig.values(1, 2, 3), rig.paid()) == ([7, 7, 7], 3)
    assert original.read_text() == "7"
    assert sorted(p.read_text() for p in rig.out.glob("calls/*/*/state")) == [
        "1.0\n",
        "2.0\n",
        "3.0\n",
    ]
    assert (rig.values(1, 2, 3), rig.paid()) == ([7, 7, 7], 0)
    original.write_text("8")
    assert rig.values(1) == [8]


def test_a_mesh_is_copied_once_and_not_for_every_call(rig):
    rig.script("stat --dereference --format 'inode=%i changed=%.9Z' mesh")
    mesh, rig.entry = (
        rig.write("mesh", "7"),
        'command: [./sim, "{a}"], depends: mesh, output: changed',
    )
    assert len(set(rig.values(1, 2, 3))) == 1
    end_sessions()
    assert {link.resolve() for link in rig.out.glob("calls/*/*/mesh")} == {mesh}


def test_a_file_argument_finds_the_files_beside_it(rig):
    rig.script('cat "$(dirname "$2")/$(cat "$2")"')
    rig.write("deck/main.inp", "part.inc"), rig.write("deck/part.inc", "4.5")
    rig.entry = 'command: [./sim, "{a}", deck/main.inp]'
    assert np.array_equal(rig.values(1), [4.5])


def test_a_result_of_a_run_by_hand_is_no_input(rig):
    rig.function(WRAPPER.format(folder="Path()"))
    for by_hand, paid in (("77", 1), ("88", 0)):
        rig.write("in.txt", by_hand), rig.write("out.txt", by_hand)
        assert (rig.values(1), rig.paid()) == ([1], paid)


def test_a_killed_worker_s_mirror_leads_to_nothing_outside_the_study(rig):
    rig.function("return a")
    rig.write("../private/diary", "")
    simulator = rig.begin().source.simulator
    program = (
        "import os, pickle, sys; from surrogate_core.sources.simulator.workspace import Workspace\n"
    )
    program += "Workspace(pickle.load(sys.stdin.buffer), lambda: None); os._exit(0)"
    subprocess.run([sys.executable, "-c", program], input=pickle.dumps(simulator), check=True)
    reached = {name for _, _, names in os.walk(rig.out, followlinks=True) for name in names}
    assert {"fn.py", "diary"} & reached == {"fn.py"}
    workspace.remove_idle_workspaces(rig.out)
    assert not list(rig.out.glob(".surrogate/work/*"))
