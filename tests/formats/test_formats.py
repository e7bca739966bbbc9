"""Output folders as earlier versions stored them. Add one for each new format; never remake one."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from surrogate_core import open_results
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.storage.journal import Journal
from surrogate_core.storage.record import Status
from surrogate_core.study.block import KEY

VALUE = PROBLEMS["branin"](np.array([3.0, 2.0]))


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("1"), tmp_path / "1")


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


def test_no_call_in_the_ledger_is_made_again(stored, surrogate):
    shutil.rmtree(stored / "journal")
    before = {path: path.read_bytes() for path in stored.glob("ledger/*/*.jsonl")}
    output = surrogate("run", "study.yaml", "--out", ".", cwd=stored, expect=3)
    assert output.count("0 calls to come; 8 in the ledger") == 2
    assert {path: path.read_bytes() for path in stored.glob("ledger/*/*.jsonl")} == before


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
        ("ledger/*/simulator.json", b'"format": 1', b'"format": 2'),
    ],
)
def test_a_run_refuses_a_newer_format_and_changes_nothing(stored, surrogate, pattern, old, new):
    path = next(stored.glob(pattern))
    path.write_bytes(path.read_bytes().replace(old, new))
    before = sorted(stored.rglob("*"))
    output = surrogate("run", "study.yaml", "--out", ".", cwd=stored, expect=2)
    assert "format 2, which is newer" in output
    assert pattern.partition("/")[0] in output
    assert sorted(stored.rglob("*")) == before
