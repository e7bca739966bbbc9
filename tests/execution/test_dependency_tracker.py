"""Which files a record depends on, as real processes open them."""

import py_compile

import numpy as np
import pytest

from surrogate_core.execution.isolation.runner import Request
from surrogate_core.execution.isolation.supervisor import TrialSupervisor
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Status
from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.planning.block import KEY, Origin
from surrogate_core.system.processes import ResourceLimits
from surrogate_core.trials.task import Task

pytestmark = pytest.mark.usefixtures("write")
HEADER = """
import functools, importlib, os, subprocess, tempfile
from pathlib import Path
import numpy as np
import helper

def do(settings, progress):
    return {"value": str(act(**settings))}
"""
HELPER = """
import functools
@functools.cache
def table(): return open("a.txt").read()
"""


class Bench:
    def __init__(self, folder):
        self.folder, self.supervisor = folder, TrialSupervisor(str(folder))
        self.writer, self.keys = JournalWriter(folder / "journal"), []
        for name in ("a.txt", "b.txt", "a.h5"):
            (folder / name).write_text("1")
        (folder / "helper.py").write_text(HELPER)
        (folder / "late.py").write_text("VALUE = 1")

    def run(self, code, *settings, module="first"):
        (self.folder / f"{module}.py").write_text(HEADER + code)
        origin = Origin(module, f"{module}:do", f"{module}:act", fingerprint(module))
        with self.writer.opened():
            for each in settings or [{}, {}]:
                self.keys.append(key := b"%12d" % len(self.keys))
                request = Request(
                    origin, [Task(key, {"settings": each}, {})], {}, ResourceLimits(60)
                )
                ((record, dependencies),) = self.supervisor.run(request)
                self.writer.append(key, record, dependencies)
        return record.result()

    def outdated(self, name=None, text="2"):
        """Return the records that are outdated once `name` is edited."""
        if name:
            (self.folder / name).write_text(text)
        rows = Journal(self.folder / "journal", str(self.folder)).find(np.array(self.keys, KEY))
        return np.flatnonzero(rows["status"] == Status.pending).tolist()


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.supervisor.close()


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("def act(): return np.loadtxt('a.txt')", "a.txt"),
        ("DATA = Path(__file__).with_name('a.txt').read_text()\ndef act(): return DATA", "a.txt"),
        ("def act(): return helper.table()", "a.txt"),
        ("def act(): return open('a.txt', 'r+').read()", "a.txt"),
        ("def act(): return os.path.getsize('a.h5')  # as native code would read it", "a.h5"),
        ("def act(): return subprocess.check_output(['cat', 'a.txt'])", "a.txt"),
        ("def act(): raise ValueError(open('a.txt').read())", "a.txt"),
        ("def act(): os._exit(len(open('a.txt').read()))", "a.txt"),
    ],
)
def test_records_are_valid_only_while_the_files_they_read_are_unchanged(bench, code, file):
    bench.run(code)
    assert bench.outdated("b.txt") == []
    assert bench.outdated(file, "1") == []  # saved again as it was
    assert bench.outdated(file) == [0, 1]
    assert bench.outdated(file, "1") == []  # put back


@pytest.mark.parametrize("compiled", [False, True])
def test_a_module_loaded_by_name_counts_but_not_its_comments(bench, compiled):
    if compiled:
        py_compile.compile(bench.folder / "late.py")
    bench.run("def act(): return importlib.import_module('la' + 'te').VALUE")
    assert bench.outdated("late.py", "VALUE = 1  # tuned") == []
    assert bench.outdated("late.py", "VALUE = 2") == [0, 1]


def test_a_helper_s_cache_hides_its_file_from_no_plug_in(bench):
    bench.run("def act(): return helper.table()", {})
    bench.run("def act(): return helper.table()", {}, module="second")
    bench.run("def act(): return 0", {}, module="third")
    assert bench.outdated("a.txt") == [0, 1]


def test_a_file_in_the_settings_counts_for_those_settings_alone(bench):
    code = "@functools.cache\ndef act(file): return open(file).read()"
    bench.run(code, *({"file": name} for name in ("a.txt", "b.txt", "a.txt", "b.txt")))
    assert bench.outdated("a.txt") == [0, 2]


def test_a_failure_for_want_of_a_file_is_outdated_when_the_file_is_there(bench):
    bench.run("def act(): return open('new.txt').read()")
    assert bench.outdated() == []
    assert bench.outdated("new.txt") == [0, 1]


@pytest.mark.parametrize(
    "code",
    [
        "def act(): Path('a.txt').write_text(Path('a.txt').read_text() + 'x')",
        "def act(): os.system('echo $$ > a.txt'); return open('a.txt').read()",
        "def act(): os.system('echo $$ > a.h5'); return 'a.h5'",
        "def act():\n with tempfile.TemporaryDirectory() as d:\n"
        "  subprocess.run('date > out', shell=True, cwd=d); return open(d + '/out').read()",
    ],
)
def test_what_trials_write_themselves_is_no_input(bench, code):
    assert "value" in bench.run(code, {}, {}, {})
    assert bench.outdated("a.txt") == []


def test_a_process_that_holds_an_old_version_of_a_file_is_replaced(bench):
    code = "def act(): return helper.table()"
    assert bench.run(code, {})["value"] == "1"
    assert bench.outdated("a.txt") == [0]
    assert bench.run(code, {})["value"] == "2"
    assert bench.outdated() == [0]
