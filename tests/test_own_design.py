"""The shipped design problem, with the real CalculiX."""

import os
import re
import shutil
import signal

from surrogate_core import open_results

# By SLSQP on the three sizes, for every material and number of ribs: 7 ribs of aluminium.
LEAST_MASS = 8.427


def test_the_manual_shows_the_shipped_study(root):
    study = (root / "studies/own_design/panel.yaml").read_text().partition("\n")[2]
    assert study in (root / "docs/design-problems.md").read_text()


def test_the_panel_is_sized_across_a_kill(lab, root, needs):
    # The calls are counted by a `ccx` of our own, which then runs the real one.
    (counter := lab.folder / "bin" / "ccx").parent.mkdir()
    counter.write_text(f'#!/bin/sh\necho >> "{lab.folder}/calls.log"\nexec {needs("ccx")} "$@"\n')
    counter.chmod(0o755)
    lab.env["PATH"] = f"{counter.parent}:{lab.env['PATH']}"
    shutil.copytree(root / "studies/own_design", lab.folder / "own_design")
    command = ("surrogate", "run", "own_design/panel.yaml", "--workers", 2)

    first = lab.start(*command)
    lab.wait_until(lambda: len(lab.lines("calls.log")) >= 60, seconds=300)
    os.killpg(first.pid, signal.SIGKILL)
    lab.wait_until(lambda: not lab.processes())
    assert len(lab.lines("calls.log")) < 100
    printed = lab.run(*command)

    # Besides the budget: one call on each worker at the kill, a spot check, and one to score.
    assert 120 <= len(lab.lines("calls.log")) <= 124
    best = open_results(lab.folder / "results/panel").best_design()
    assert (best.feasible, best["material"], best["pressure"]) == (True, "aluminium", 0.02)
    assert 0.999 * LEAST_MASS < best.value < 1.02 * LEAST_MASS
    assert best.outputs["slenderness"] == best["height"] / best["rib"] <= 25
    assert best.outputs["deflection"] <= 3
    assert re.search(r"deflection.*margin", printed)


def test_choices_and_fixed_integers_reach_a_simulator_as_they_are_written(rig):
    rig.entry, rig.rest = 'command: [echo, "{a}", "{n}", "{p}"]', "solvers: [surrogate_search]"
    rig.bounds = "{a: {choices: [0012, 1.10, 1e3, true]}, n: 7, p: 7.0}"
    space = rig.begin().space
    assert list(map(str, space.named(space.from_unit_cube(0.0)).values())) == ["0012", "7", "7.0"]
    assert space.type_of["a"].choices == ("0012", "1.10", "1e3", "true")


def test_a_choice_may_name_a_file_beside_the_study(rig):
    rig.script('cat "$1"')
    rig.write("steel.dat", "210"), rig.write("tin.dat", "50")
    rig.entry, rig.bounds = 'command: [./sim, "{a}.dat"]', "{a: {choices: [steel, tin]}}"
    assert rig.values(0, 1) == [210, 50]
