"""Which changes make a simulator's calls due again, and which do not."""

import py_compile
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from surrogate_core.core.errors import CannotCall
from surrogate_core.pipeline.stages import calls_to_come
from surrogate_core.sources.simulator import ledger
from surrogate_core.sources.simulator.call import read_line
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.trials.design import make_design
from surrogate_core.trials.run import run_solver

SCRIPT = f"#!{sys.executable}\nimport sys\nfrom gain import K\nprint(K * float(sys.argv[1]))\n"
COMMAND = 'command: [./sim, "{a}"]'


def write_gain(rig, name, gain):
    path = rig.folder / name
    if name.endswith(".db"):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(f"drop table if exists t; create table t as select {gain}")
    elif name.endswith(".so"):
        source = rig.write("k.c", f"int k(void) {{ return {gain}; }}")
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", path], check=True)
    else:
        rig.write(name, f"K = {gain}" if name.endswith(".py") else "." * gain)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("k.py", "__import__('runpy').run_path('k.py')['K']"),
        ("k.py", "__import__('importlib').import_module('k').K"),
        ("k.so", "__import__('ctypes').CDLL('./k.so').k()"),
        ("k.db", "__import__('sqlite3').connect('k.db').execute('select * from t').fetchone()[0]"),
        # Like the HDF5 library, getsize raises no audit event.
        ("k.h5", "os.path.getsize('k.h5')"),
        ("db/k.h5", "os.path.getsize(Path('db') / 'k.h5')"),
        ("db/k1.h5", "os.path.getsize(f'db/k{1}.h5')"),
        ("k.txt", "len(subprocess.check_output('head -c 99 k.txt', shell=True))"),
    ],
)
def test_a_function_s_files_count_however_it_loads_them(rig, needs, name, code):
    if name.endswith(".so"):
        needs("cc")
    rig.function(f"return a * {code}")
    for gain, paid in ((2, 1), (2, 0), (3, 1)):
        if paid:
            write_gain(rig, name, gain)
        assert (rig.values(1), rig.paid()) == ([gain], paid)


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("sim.py", "./sim.py"),
        ("sim", "./sim"),
        ("tools/sim.py", f"{sys.executable}, tools/sim.py"),
        ("my-sim.py", f"{sys.executable}, my-sim.py"),
    ],
)
def test_a_script_s_modules_count_and_their_old_bytecode_is_not_run(rig, script, command):
    rig.write(script, SCRIPT).chmod(0o755)
    rig.entry, module = f'command: [{command}, "{{a}}"]', (rig.folder / script).with_name("gain.py")
    module.write_text("K = 2")
    assert rig.values(1) == [2]
    py_compile.compile(module, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    shutil.copy2(module, before := rig.root / "before")
    module.write_text("K = 3")
    shutil.copystat(before, module)
    assert rig.values(1) == [3]


def test_the_first_line_of_a_script_counts_but_not_its_interpreter(rig):
    def key(command, first_line=""):
        rig.write("sim.py", f"{first_line}\nprint(1)").chmod(0o755)
        rig.entry = f'command: [{command}, "{{a}}"]'
        return rig.begin().source.simulator.key

    rig.script("", "other/python3.99")
    assert key(f"{sys.executable}, sim.py") == key("other/python3.99, sim.py", "# a note")
    assert key("./sim.py", "#!/usr/bin/python3") != key("./sim.py", "#!/usr/bin/python3 -O")


@pytest.mark.parametrize("pattern", [".", "'*'", "'**/*'"])
def test_depends_takes_in_nothing_that_a_run_makes(rig, pattern):
    rig.script("cat mesh.dat | tee copy.dat")
    rig.write("mesh.dat", "5")
    rig.entry, rig.out = f"{COMMAND}, depends: {pattern}", rig.folder / "results" / "s"
    assert (rig.values(1), rig.paid()) == ([5], 1)
    rig.write("__pycache__/helper.pyc", "")
    rig.rest = "train: 9\n    models: [quadratic]"
    assert (rig.values(1), rig.paid()) == ([5], 0)


def test_reordering_named_bounds_costs_no_call_of_a_design_or_a_solver(rig):
    def work(bounds):
        rig.bounds = bounds
        target = "surrogate_core.optimize.baselines.scipy:nelder_mead"
        run = run_solver(rig.begin(), 0, target, {}, {}, 12, lambda: None)
        return run["x_final"].tolist(), rig.design(5)["x"].tolist()

    rig.function("return (a - 0.3) ** 2 + b", "a, b")
    final, points = work("{a: [0, 1], b: [2, 5]}")
    rig.paid()
    assert work("{b: [2, 5], a: [0, 1]}") == (final[::-1], [point[::-1] for point in points])
    assert rig.paid() == 0


def test_the_order_of_an_array_s_inputs_counts(rig):
    rig.function("return x[0]", "x")
    rig.bounds = "{a: [0, 1], b: [0, 1]}"
    assert rig.values([0.25, 0.75]) == [0.25]
    rig.bounds = "{b: [0, 1], a: [0, 1]}"
    assert rig.values([0.75, 0.25]) == [0.75]


@pytest.mark.parametrize(("upper", "new"), [(1.001, 0), (2, 8), (0.5, 8)])
def test_calls_inside_new_bounds_count_and_the_design_still_fills_them(rig, upper, new):
    rig.script('echo "$1"')
    rig.entry, rig.rest = COMMAND, "train: 16\n    models: [quadratic]"
    rig.design(16), rig.paid()
    rig.bounds = f"{{a: [0, {upper}]}}"
    (forecast,) = calls_to_come(rig.pipeline())
    design = rig.design(16)
    assert rig.paid() == forecast.total == new + bool(new)
    assert design["y"].tolist() == design["x"].ravel().tolist()
    assert np.histogram(design["y"], 2, (0, upper))[0].tolist() == [8, 8]
    assert len(set(design["y"])) == 16


def test_two_simulators_draw_their_own_points_and_keep_them(rig):
    def designs(*names):
        problems = "".join(
            f'      {name}: {{command: [./sim, "{{a}}", {name}], bounds: {{a: [0, 1]}}}}\n'
            for name in names
        )
        rig.entry, rig.rest = COMMAND, f"\n{problems}    models: [quadratic]"
        (pipeline := rig.pipeline()).begin()
        problems = pipeline.plan.study.experiments[0].problems
        points = {
            n: p.source.design_points(p.space, 0, "train", "lhs", 1)[0] for n, p in problems.items()
        }
        return {n: rig.objective(problems[n])(x) for n, x in points.items()}

    rig.script('echo "$1"')
    first = designs("steel", "alu")
    assert first["steel"] != first["alu"]
    assert designs("alu", "steel") == first


@pytest.mark.parametrize("file", ["fn.py", "k.txt"])
def test_keep_calls_keeps_the_latest_version_s_and_no_older_one_s(rig, file):
    def version(gain, harmless):
        blank = " " * harmless
        rig.write("k.txt", f"{gain}{blank}" if file == "k.txt" else "1")
        factor = f"{gain}{' * 1' * harmless}" if file == "fn.py" else "1"
        rig.function(f"return a * {factor} * float(Path('k.txt').read_text())")

    for gain in (2, 3, 2):
        version(gain, 0)
        rig.values(1, 2, 3)
    rig.paid()
    version(2, 1)
    assert calls_to_come(rig.pipeline())[0].changes == [file]
    rig.values(1)  # the user notices the calls, and stops the run
    assert (rig.values(1, 2, 3, keep_calls=True), rig.paid()) == ([2, 4, 6], 1)
    version(5, 1)
    rig.values(1)
    assert rig.values(1, 2, keep_calls=True) == [5, 10]


def test_a_call_during_which_the_simulator_was_edited_can_be_kept(rig):
    rig.script('grep -q "^#$" "$0" || echo "#" >> "$0"; echo 4\n')
    rig.entry = COMMAND
    with pytest.raises(CannotCall, match="sim is not what it was"):
        rig.values(1)
    assert (rig.values(1, keep_calls=True), rig.paid()) == ([4], 1)


def test_data_that_is_edited_during_a_run_stops_it(rig):
    rig.function("return a * float(Path('k.txt').read_text())")
    rig.write("k.txt", "2")
    caller = rig.objective(rig.begin())
    assert caller(np.ones(1)) == 2
    rig.write("k.txt", "30")
    with pytest.raises(CannotCall, match=r"k\.txt is not what it was"):
        [caller(np.array([a])) for a in np.arange(2.0, 5000)]
    assert rig.values(1, 2) == [30, 60]


def test_retrying_takes_a_call_that_lacks_a_used_output_but_not_an_unused_one(rig, monkeypatch):
    rig.script('echo "drag=$([ $1 = 2.0 ] && echo $DRAG || echo 1) spare=nan"')
    rig.entry = f"{COMMAND}, output: drag"
    monkeypatch.setenv("DRAG", "nan")
    assert np.isnan(rig.values(1, 2)[1])
    before, _ = rig.begin().identity, rig.paid()
    monkeypatch.setenv("DRAG", "5")
    rig.out = rig.out.rename(rig.root / "moved")
    assert (rig.values(1, 2, retry_failed=True), rig.paid()) == ([1, 5], 1 + 1)
    assert rig.begin().identity != before  # so its trials run again


def test_the_ledger_lists_each_data_file_once(rig):
    rig.function("return float(Path(f'db/{a:.0f}').read_text())")
    for number in range(40):
        rig.write(f"db/{number}", str(number))
    assert rig.values(*range(40)) == list(range(40))
    (lines,) = rig.out.glob("ledger/*/*.jsonl")
    assert lines.read_text().count('"db/') == 40
    rig.write("db/30", "0")
    assert len(list(Ledger(rig.begin().source.simulator).valid_calls())) == 30


def test_a_damaged_line_is_named_and_its_call_made_again(rig):
    rig.script('echo "$1"')
    rig.entry = COMMAND
    rig.values(1, 2), rig.paid()
    (lines,) = rig.out.glob("ledger/*/*.jsonl")
    lines.write_text(lines.read_text().replace('{"": 1.0}', '{"": 9.0}'))
    assert str(lines) in rig.pipeline().ledgers.notices[0]
    assert (rig.values(1, 2), rig.paid()) == ([1, 2], 1 + 1)


@pytest.mark.parametrize("pattern", ["*/simulator.json", "designs/*"])
@pytest.mark.parametrize("length", [0, 30])
def test_what_can_be_rebuilt_is_and_costs_no_call(rig, pattern, length):
    rig.script('echo "$1"')
    rig.entry = COMMAND
    before, _ = rig.design(6)["y"].tolist(), rig.paid()
    (path,) = rig.out.glob(f"ledger/{pattern}")
    path.write_bytes(path.read_bytes()[:length])
    assert (rig.design(6)["y"].tolist(), rig.paid()) == (before, 0)
    assert path.stat().st_size > 30


def test_an_earlier_version_that_cannot_be_told_is_named(rig):
    rig.script("echo 1")
    rig.entry = COMMAND
    rig.values(1)
    (about,) = rig.out.glob("ledger/*/simulator.json")
    about.write_text("")
    assert rig.pipeline().ledgers.notices == []
    rig.script("echo 2")
    assert rig.pipeline().ledgers.notices[0].startswith(f"{about} is damaged")


def test_trials_do_not_outlive_their_ledger(rig):
    rig.function("return a * float(Path('k.txt').read_text())")
    rig.write("k.txt", "2")
    rig.values(1)
    (rig.out / "journal").mkdir()
    (rig.out / "journal" / "1.journal").touch()
    before = rig.begin().identity
    assert rig.begin().identity == before
    shutil.rmtree(rig.out / "ledger")
    assert rig.begin().identity != before


def test_a_grid_keeps_to_its_levels_when_its_bounds_change(rig):
    rig.script('echo "$1"')
    rig.entry, rig.rest = COMMAND, "design: factorial\n    models: [quadratic]"
    for upper in (1, 1.2):
        rig.bounds = f"{{a: [0, {upper}]}}"
        design = make_design(rig.begin(), 0, "train", "factorial", 3, {}, lambda: None)
        assert sorted(design["y"]) == [0, upper / 2, upper]


@pytest.mark.parametrize("edited", ["k.txt", "fn.py"])
def test_finding_the_version_before_an_edit_reads_each_call_once(rig, monkeypatch, edited):
    rig.function("return a * float(Path('k.txt').read_text())")
    rig.write("k.txt", "2")
    rig.values(1, 2, 3)
    rig.write("k.txt", "3") if edited == "k.txt" else rig.function("return a")
    lines = []
    monkeypatch.setattr(ledger, "read_line", lambda line: lines.append(line) or read_line(line))
    assert list(rig.pipeline().ledgers.changes.values()) == [[edited]]
    assert len(lines) == 3
