"""Output folders as earlier versions stored them. Add one for each new format; never remake one."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from surrogate_core import open_results
from surrogate_core.execution.calls.ledgers import CallOptions
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Status
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.study.planning.block import KEY

VALUE = PROBLEMS["branin"](np.array([3.0, 2.0]))


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("1"), tmp_path / "1")


@pytest.fixture
def second(tmp_path, monkeypatch, write):
    """Its ledger was made with a `python` that no other machine has."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    return shutil.copytree(Path(__file__).with_name("1b"), tmp_path / "1b")


def calls_made(folder):
    """Those that are not copies from format 1. A spot check comes only before a new call."""
    lines = (
        line for path in folder.glob("ledger/*/*.jsonl") for line in path.read_bytes().splitlines()
    )
    return [call for call in map(json.loads, lines) if call.get("run")]


def test_the_store_opens_whole(stored):
    runs = open_results(stored).load()["runs/shift"].dataset.sel(problem="branin", seed=0)
    assert runs.status.values.tolist() == ["ok", "crashed"]
    assert runs.f_final.sel(fails=False) == pytest.approx(VALUE)
    assert runs.x_final.sel(fails=False).values.tolist() == [3, 2]
    assert "exited with code 7" in runs.message.sel(fails=True).item()


def test_the_store_gives_its_verdicts_figures_and_models(stored):
    results = open_results(stored)
    assert results.ranking("runs").order == ["shift (fails=False)", "shift (fails=True)"]
    assert results.verdict("fits").headline.startswith("Only ridge has results")
    assert len(results.to_dataframe()) == 2 + 3 * 2
    for experiment in ("runs", "fits"):
        assert results.figure(results.figures(experiment)[-1], experiment).data
    for problem in ("table", "function", "command"):
        assert results.best_model(problem=problem).predict([0.5, 2]) == pytest.approx([3])


@pytest.mark.slow
def test_no_call_in_the_ledger_is_made_again(stored, surrogate):
    shutil.rmtree(stored / "journal")
    before = {path: path.read_bytes() for path in stored.glob("ledger/*/*.jsonl")}
    output = surrogate("run", "study.yaml", "--out", ".", cwd=stored, expect=3)
    assert output.count("0 calls to come; 8 in the ledger") == 2
    assert {path: path.read_bytes() for path in before} == before
    assert calls_made(stored) == []


def test_the_journal_gives_its_records_while_their_data_file_is_unchanged(stored):
    trials = open_results(stored)["runs/shift"].trial.values.ravel()
    keys = np.array([bytes.fromhex(trial) for trial in trials], KEY)
    journal = Journal(stored / "journal", str(stored))
    done, crashed = (record for _, record in sorted(journal.records(journal.find(keys))))
    assert (done.status, crashed.status) == (Status.ok, Status.crashed)
    assert done.result()["f_final"] == pytest.approx(VALUE)

    (stored / "point.txt").write_text("1 1")
    journal.refresh()
    assert (journal.find(keys)["status"] == Status.pending).all()


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("journal/*", b"journal 1\n", b"journal 2\n"),
        ("results.zarr/.zattrs", b'"format_version": 1', b'"format_version": 2'),
        ("ledger/*/simulator.json", b'"format": 1', b'"format": 3'),
    ],
)
def test_a_run_refuses_a_newer_format_and_changes_nothing(stored, surrogate, pattern, old, new):
    path = next(stored.glob(pattern))
    path.write_bytes(path.read_bytes().replace(old, new))
    before = sorted(stored.rglob("*"))
    output = surrogate("run", "study.yaml", "--out", ".", cwd=stored, expect=2)
    assert f"format {new.strip().decode()[-1]}, which is newer" in output
    assert pattern.partition("/")[0] in output
    assert sorted(stored.rglob("*")) == before


def test_the_second_store_opens_whole_and_gives_our_models_back(second):
    results = open_results(second).load()
    assert set(results.to_dataframe().status) == {"ok"}
    assert results["own/svr_trust_region"].evaluations.item() <= 20
    for experiment in ("fits", "runs", "own"):
        assert results.verdict(experiment).headline
    best = results.best_design("runs", "script")
    assert best.value == pytest.approx(2 * best["a"] + best["b"] ** 2)
    for label in ("auto", "kriging", "svr_gp"):
        model = results.best_model("fits", "function", label)
        assert model.predict({"a": 0.4, "b": 1.5}) == pytest.approx([0.29], abs=0.03)


def test_the_second_folder_predicts_and_owes_no_call(second, surrogate):
    (second / "new.csv").write_text("a,b\n0.4,1.5\n")
    predict = ("predict", "study.yaml", "new.csv", "--out", ".", "--problem", "script")
    row = surrogate(*predict, cwd=second).splitlines()[1]
    assert float(row.split(",")[2]) == pytest.approx(3.05, abs=0.03)

    before = open_results(second).load()
    output = surrogate("run", "study.yaml", "--out", ".", "--workers", 1, cwd=second)
    assert output.count(": 27 in the ledger.") == 2
    assert calls_made(second) == []
    after = open_results(second)
    for group, name in (("fits/designs", "x"), ("fits/designs", "y"), ("runs/nelder_mead", "best")):
        np.testing.assert_array_equal(after[group][name], before[group][name])


@pytest.mark.parametrize(
    ("file", "old", "new", "standing"),
    [
        ("study.yaml", "{b: [-1, 3], a: [0.1, 0.7]}", "{a: [0.1, 0.7], b: [-1, 3]}", [27, 27]),
        ("study.yaml", "[python,", "[python3,", [27, 27]),
        ("gain.txt", "4", "5", [0, 27]),
        ("shape.py", "2", "3", [27, 0]),
        ("study.yaml", '"{b}"]', '"{b}", -v]', [27, 0]),
    ],
)
@pytest.mark.parametrize("is_copied", [False, True])
def test_calls_of_format_1_follow_edits(second, file, old, new, standing, is_copied):
    def pipeline(**options):
        return Pipeline(second / "study.yaml", second, CallOptions(**options))

    if is_copied:
        pipeline().begin()
    text = (second / file).read_text()
    (second / file).write_text(text.replace(old, new))
    assert [each.made for each in pipeline().call_accounts()] == standing
    assert [each.made for each in pipeline(keep_calls=True).call_accounts()] == [27, 27]
    (second / file).write_text(text)
    assert [each.made for each in pipeline().call_accounts()] == [27, 27]


def test_once_copied_they_do_not_outlive_an_edit_that_format_1_could_not_see(second):
    Pipeline(second / "study.yaml", second).begin()
    script = second / "sim.py"
    script.write_text(script.read_text().replace("env python", "env -S python -O"))
    assert Pipeline(second / "study.yaml", second).call_accounts()[1].made == 0
