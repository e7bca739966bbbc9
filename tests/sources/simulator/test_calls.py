"""Single calls, in this process."""

import math
import os
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest

from surrogate_core.core.errors import CannotCall
from surrogate_core.sources.simulator.caller import Caller, end_sessions
from surrogate_core.sources.simulator.command import read_outputs
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.study.load import load_study

X = np.array([0.1 + 0.2])


@pytest.fixture
def simulator(write, tmp_path):
    def load(entry):
        problem = f"{{{entry}, bounds: {{a: [0, 1]}}}}"
        study = write(f"experiments: {{e: {{problems: {{p: {problem}}}, models: [svr]}}}}")
        return replace(load_study(study, tmp_path / "out").simulators[0], run="one run")

    yield load
    end_sessions()


@pytest.fixture
def script(write, simulator, tmp_path):
    def load(body, extra="keep: all"):
        write(f"#!/bin/sh\necho >> '{tmp_path}/count'\n{textwrap.dedent(body)}", "sim").chmod(0o755)
        return simulator(f'command: [./sim, "{{a}}"], {extra}')

    return load


def caller(simulator, output=None):
    def value_at(x):
        calls.error_of(call := calls.next_call(x))
        value_at.first_error = calls.first_error
        return call.value(output)[0]

    calls = Caller(simulator, [output], lambda: None)
    return value_at


def count(folder):
    return len((folder / "count").read_text())


@pytest.mark.parametrize(
    ("line", "outputs"),
    [
        ("-1.5D+02", {"": -150}),
        ("0.1234567-100", {"": 0.1234567e-100}),
        ("cd=-.25+101", {"cd": -0.25e101}),
        ("cd=0.5 cl = 2e0", {"cd": 0.5, "cl": 2}),
        ("cd: .5, cl: 2;", {"cd": 0.5, "cl": 2}),
        ('{"cd": 0.5, "cl": 2}', {"cd": 0.5, "cl": 2}),
        *(
            (line, {})
            for line in (
                "1,5",
                "cd=1,5",
                "1 2",
                "error 7",
                "cd=1 cd=2",
                "cd=3 m",
                "",
                "2-100",
                "1.5-2",
            )
        ),
    ],
)
def test_last_lines(line, outputs):
    assert read_outputs(line) == outputs


def test_values_arrive_exactly_and_no_shell_reads_the_arguments(simulator, write, tmp_path):
    write("x = {a} and {other} \\é\n", "in.txt"), write("7", "mesh/size")
    code = "import sys; print(sys.argv[2], open('mesh/size').read()); print(sys.argv[1][2:])"
    command = f'[{sys.executable}, -c, "{code}", "a={{a}}", "; touch $HOME/x"]'
    found = simulator(f"command: {command}, template: in.txt, depends: mesh")
    assert caller(found)(X) == X[0]
    (folder,) = tmp_path.glob("out/calls/*/*")
    assert (folder / "in.txt").read_text() == "x = 0.30000000000000004 and {other} \\é\n"
    assert (folder / "stdout.txt").read_text().startswith("; touch $HOME/x 7")


def test_repeats_are_real_calls_and_all_come_from_the_ledger_later(script, tmp_path):
    noisy = script("echo n=$$ m=1", "keep: failed")
    first, later = caller(noisy, "n"), caller(script("echo n=$$ m=1"), "n")
    values = [first(X), first(X), first(-0 * X), first(0 * X)]
    assert len(set(values)) == 4
    with next(tmp_path.glob("out/ledger/*/*.jsonl")).open("a") as ledger:
        ledger.write('{"x": {"a": 0.5}, "rep')  # a writer that was killed
    assert [later(X), later(X), later(0 * X), later(0 * X)] == values
    assert caller(noisy, "m")(X) == 1
    assert count(tmp_path) == 4
    assert not list(tmp_path.glob("out/calls/*/*"))


@pytest.mark.parametrize(
    ("body", "extra", "words"),
    [
        ("echo 1; echo no licence >&2; exit 7", "", "code 7. Its last words: no licence"),
        ("echo 1; echo done", "", "'done', is neither a number"),
        ("true", "", "printed nothing"),
        ("echo nan", "", "value is nan"),
        ("kill -SEGV $$", "", "signal 11"),
        ("sleep 100", "timeout: 0.3", "timed out after 0.3 seconds"),
        (
            f"exec {sys.executable} -c 'x = [0] * 10**8; import time; time.sleep(99)'",
            "memory: 200MB",
            "memory",
        ),
    ],
)
def test_a_failed_call_is_nan_and_keeps_its_output(script, tmp_path, body, extra, words):
    failing = caller(script(body, ", ".join(filter(None, ["keep: failed", extra]))))
    assert math.isnan(failing(X))
    assert words in failing.first_error
    assert str(next(tmp_path.glob("out/calls/*/*/stdout.txt")).parent) in failing.first_error


@pytest.mark.parametrize(("line", "output"), [("iterations: 12", None), ("12", "drag")])
def test_a_stray_last_line_does_not_pass_for_the_value(script, line, output):
    assert math.isnan(caller(script(f"echo {line}"), output)(X))


def test_a_call_s_whole_tree_ends_with_it(script, tmp_path):
    assert caller(script("setsid sh -c 'sleep 100 & echo $! > pid'; echo 1"))(X) == 1
    assert not psutil.pid_exists(int(next(tmp_path.glob("out/calls/*/*/pid")).read_text()))


def test_a_call_that_was_killed_from_outside_is_made_again(script, tmp_path):
    killed_once = script(f"mkdir '{tmp_path}/once' && kill -TERM $$; echo 5")
    assert (caller(killed_once)(X), count(tmp_path)) == (5, 2)


@pytest.mark.parametrize("code", [129, 130, 137, 143])
def test_an_exit_code_that_looks_like_a_signal_is_one_failed_call(script, tmp_path, code):
    assert math.isnan(caller(script(f"exit {code}"))(X))
    assert count(tmp_path) == 1


def test_a_value_may_be_printed_in_colour(script):
    assert caller(script(r"printf '\033[32m1.5\033[0m\n'"))(X) == 1.5


def test_threads_each_get_their_own_point_s_value(simulator, write):
    write("import time\ndef f(a):\n    time.sleep(0.002)\n    return a", "same.py")
    calls, points = caller(simulator('use: "same:f", timeout: 5')), np.arange(60.0)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(calls, points[:, None])) == points.tolist()


def test_threads_keep_to_max_parallel(script, tmp_path):
    body = f"mkdir '{tmp_path}/licence' || exit 1; sleep 0.05; rmdir '{tmp_path}/licence'; echo $1"
    calls, points = caller(script(body, "max_parallel: 1")), np.arange(8.0)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(calls, points[:, None])) == points.tolist()


def test_failures_count_until_retried_or_given_more_time(script, tmp_path):
    body = f"test -e '{tmp_path}/licence' || exit 1; sleep 0.5; echo 5"
    assert np.isnan([caller(script(body, "timeout: 0.2"))(X) for _ in range(2)]).all()
    (tmp_path / "licence").touch()
    (ledger := Ledger(script(body))).retry_failures()
    ledger.save()
    end_sessions()
    assert np.isnan([caller(script(body, "timeout: 0.2"))(X) for _ in range(2)]).all()
    assert (caller(script(body))(X), count(tmp_path)) == (5, 3)


def test_a_simulator_edited_during_a_run_gives_no_value(script, tmp_path):
    edited = script('echo "#" >> "$0"; echo 1')
    with pytest.raises(CannotCall, match="sim is not what it was"):
        caller(edited)(X)
    assert not list(Ledger(edited).valid_calls())


@pytest.mark.parametrize(("extra", "threads"), [("keep: all", 0), ("cores: 3", 3)])
def test_our_thread_limit_is_not_inherited(script, monkeypatch, extra, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert caller(script("echo ${OMP_NUM_THREADS:-0}", extra))(X) == threads


def test_a_function_s_exception_crash_or_hang_costs_one_call(simulator, write):
    write(
        """
        import os, time
        def f(a):
            if a == 1: os._exit(3)
            if a == 2: time.sleep(100)
            return {"inverse": 1 / a, "pid": os.getpid()}
        """,
        "fragile.py",
    )
    function = simulator('use: "fragile:f", timeout: 1')
    calls = caller(function, "inverse")
    values = [calls(np.array([a])) for a in (0.0, 1.0, 4.0, 2.0, 5.0)]
    assert values == pytest.approx([np.nan, np.nan, 0.25, np.nan, 0.2], nan_ok=True)
    assert "ZeroDivisionError" in calls.first_error
    assert caller(function, "pid")(X) != os.getpid()


def test_a_function_s_calls_count_only_while_the_data_that_it_read_is_unchanged(simulator, write):
    write("2", "gain.txt")
    write(
        """
        from pathlib import Path
        GAIN = float(Path("gain.txt").read_text())
        def f(x):
            Path("scratch").write_text(str(x[0]))
            with open("count", "a") as log: log.write(".")
            return GAIN * float(Path("scratch").read_text())
        """,
        "gained.py",
    )
    values = []
    for gain in "2232":
        folder = write(gain, "gain.txt").parent
        end_sessions()
        calls = caller(simulator('use: "gained:f"'))
        values += [calls(np.array([a])) for a in (1.0, 2.0)]
    assert (values, count(folder)) == ([2, 4, 2, 4, 3, 6, 2, 4], 4)
