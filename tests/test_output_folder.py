"""An output folder belongs to one study, mends itself, and predicts only for the study as it is."""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from surrogate_core import open_results
from surrogate_core.analysis import model_selection
from surrogate_core.cli import app
from surrogate_core.core.errors import InputError
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.results.folder import OutputFolder
from surrogate_core.study import registry

pytestmark = pytest.mark.usefixtures("write")
STUDY = """
seeds: 1
experiments:
  e:
    problems: {p: {table: HERE/t.csv, inputs: [a], output: y}}
    train: 8
    models:
      rbf:
      mine: {use: "mine:Line"}
      broken: {use: "mine:Line", sweep: {file: [HERE/a/none, HERE/b/none]}}
"""
PLUG_IN = """
import numpy as np
class Line:
    def __init__(self, file=None): self.file = file
    def fit(self, X, y):
        self.line = np.polyfit(X[:, 0], y, 1)
        return self.file and open(self.file)
    def predict(self, X): return np.polyval(self.line, X[:, 0])
"""


def command(*arguments, cwd, expect=0):
    """In this process, which saves the imports."""
    with chdir(cwd):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == expect, done.output
    return done.output


def make_study(folder, slope, is_absolute=False):
    folder.mkdir(exist_ok=True)
    (folder / "t.csv").write_text("a,y\n" + "".join(f"{a},{slope * a}\n" for a in range(30)))
    (folder / "study.yaml").write_text(STUDY.replace("HERE", str(folder) if is_absolute else "."))
    (folder / "mine.py").write_text(PLUG_IN)


def predicted(study, *options, cwd, expect=0):
    (cwd / "new.csv").write_text("a,note\n2,x\n")
    output = command(
        "predict", study, "new.csv", "--to", "to.csv", *options, cwd=cwd, expect=expect
    )
    return output if expect else pd.read_csv(cwd / "to.csv").iloc[0, -3]


@pytest.fixture(scope="module")
def original(tmp_path_factory, surrogate):
    folder = tmp_path_factory.mktemp("metals")
    for name, slope in (("steel", 1), ("alu", 1000)):
        make_study(folder / name, slope)
        surrogate("run", f"{name}/study.yaml", "--workers", 1, cwd=folder, expect=3)
    return folder


@pytest.fixture
def metals(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved")


def test_studies_of_one_name_get_a_folder_each(metals):
    assert {path.name for path in (metals / "results").iterdir()} == {"study", "alu-study"}
    assert predicted("steel/study.yaml", cwd=metals) == pytest.approx(2)
    assert predicted("alu/study.yaml", cwd=metals) == pytest.approx(2000)
    for step in ("run", "report"):
        output = command(step, "alu/study.yaml", "--out", "results/study", cwd=metals, expect=2)
        assert "another study, steel/study.yaml" in output
    assert "another" in predicted("alu/study.yaml", "--out", "results/study", cwd=metals, expect=2)


def test_a_renamed_study_keeps_its_folder_and_its_plug_ins(metals):
    (metals / "steel").rename(metals / "iron")
    assert predicted("iron/study.yaml", "--model", "mine", cwd=metals) == pytest.approx(2)
    assert "Nothing to run" in command("run", "iron/study.yaml", cwd=metals, expect=3)
    assert OutputFolder(metals / "results/study").owner == metals / "iron/study.yaml"


def test_predict_refuses_a_missing_study_a_corrected_table_and_a_wild_input(metals):
    assert "nowhere/study.yaml" in predicted("nowhere/study.yaml", cwd=metals, expect=2)
    (metals / "far.csv").write_text("a,b\n1,0\n1e200,0\n")
    output = command("predict", "steel/study.yaml", "far.csv", cwd=metals, expect=2)
    assert "far.csv, row 3, column 'a'" in output
    make_study(metals / "steel", 7)
    assert "t.csv has changed" in predicted("steel/study.yaml", cwd=metals, expect=2)


def test_predict_refuses_a_model_of_a_formula_that_has_been_edited(tmp_path):
    (tmp_path / "lab.py").write_text("def f(a, b): return {'y': a + b}")
    (tmp_path / "points.csv").write_text("a,b\n1,0\n")
    problem = "{use: 'lab:f', bounds: {a: [0, 1], b: [0, 1]}, derived: {d: 2 * y}, output: d}"
    text = f"experiments: {{e: {{problems: {{p: {problem}}}, train: 10, models: [quadratic]}}}}"
    (study := tmp_path / "s.yaml").write_text(f"seeds: 1\n{text}")
    command("run", "s.yaml", "--workers", 1, cwd=tmp_path)
    assert "\n1,0,2," in command("predict", "s.yaml", "points.csv", cwd=tmp_path)
    study.write_text(study.read_text().replace("2 * y", "3 * y"))
    assert "'p' has changed" in command("predict", "s.yaml", "points.csv", cwd=tmp_path, expect=2)


def test_a_table_past_a_model_s_limit_is_refused_or_sampled(metals, monkeypatch):
    monkeypatch.setitem(registry.BUILT_IN, "rbf", registry.BUILT_IN["rbf"]._replace(most_rows=20))
    monkeypatch.setattr(model_selection, "SAMPLE_ROWS", 10)
    (metals / "results/study/fitted-models.npz").unlink()  # it was fitted without this limit
    model = open_results(metals / "results/study").best_model(model="rbf")
    assert "fitted to 10 of 30 points" in repr(model)
    assert model.predict([2]) == pytest.approx([2])
    study = metals / "steel/study.yaml"
    study.write_text(study.read_text().replace("    train: 8\n", ""))
    assert "at most 20 rows, and 'p' would give it 24" in command(
        "check", study, cwd=metals, expect=2
    )


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("results.zarr/.zattrs", 0),
        ("results.zarr/.zmetadata", 50),
        ("results.zarr/e/designs/y/0.0.0", 20),
        ("results.zarr/e/designs/x/0.0.0.0", None),
        ("report-files/.written.json", 9),
        ("report.html", 2000),
        ("owner.json", 0),
    ],
)
def test_a_damaged_file_is_named_or_written_again(metals, name, length):
    path = metals / "results/study" / name
    whole = path.read_bytes()
    path.unlink() if length is None else path.write_bytes(whole[:length])
    if "zarr" in name:
        with pytest.raises(InputError, match=f"{name} is damaged"):
            open_results(metals / "results/study")
    assert "Nothing to run" in command("run", "steel/study.yaml", cwd=metals, expect=3)
    assert path.stat().st_size == pytest.approx(len(whole), rel=0.01)


def test_an_altered_chunk_is_found(metals):
    chunk = metals / "results/study/results.zarr/e/designs/y/0.0.0"
    content = bytearray(chunk.read_bytes())
    content[-10] ^= 1
    chunk.write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        open_results(metals / "results/study")


def test_the_report_holds_no_absolute_path(tmp_path):
    make_study(folder := tmp_path / "my secret lab", 1, is_absolute=True)
    command(
        "run",
        folder / "study.yaml",
        "--workers",
        1,
        "--out",
        tmp_path / "out",
        cwd=Path("/"),
        expect=3,
    )
    files = [tmp_path / "out/report.html", *tmp_path.glob("out/report-files/*.[ct]*")]
    texts = "".join(path.read_text() for path in files)
    assert "FileNotFoundError" in texts
    for private in ("secret", tmp_path.name, str(Path(model_selection.__file__).parents[2])):
        assert private not in texts


@pytest.mark.parametrize("first", [".", "up", "elsewhere"])
def test_a_study_finds_its_calls_from_any_working_folder(rig, first):
    rig.script("echo 1")
    rig.entry, rig.out = 'command: [./sim, "{a}"]', None
    (rig.root / "elsewhere").mkdir()
    with chdir(rig.root / first):
        rig.values(0.5)
    for folder in (rig.folder, rig.root, rig.root / "elsewhere"):
        with chdir(folder):
            assert Pipeline(rig.folder / "s.yaml", None).call_accounts()[0].made == 1
    copy = shutil.copytree(rig.folder, rig.folder.with_name("copy"))
    with chdir(rig.root / first):
        assert Pipeline(copy / "s.yaml", None).call_accounts()[0].made == 0


def test_predict_refuses_once_the_simulator_has_changed(rig):
    rig.function("return a * float(Path('k.txt').read_text())")
    rig.write("k.txt", "3")
    rig.pipeline()
    options = ("s.yaml", "--out", rig.out)
    output = command("run", *options, "--workers", 1, cwd=rig.folder)
    assert "6 calls" in output
    assert np.isclose(predicted(*options, cwd=rig.folder), 6)
    rig.write("k.txt", "4")
    assert "'p' has changed" in predicted(*options, cwd=rig.folder, expect=2)
