"""Merging a co-author's results, and archiving the whole for a journal."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numcodecs import Pickle

from surrogate_core import InputError, open_results
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.pipeline.sharing.merging import merge
from surrogate_core.pipeline.sharing.study_files import Choice, StudyFiles

pytestmark = pytest.mark.slow

PROBLEMS = """
    problems:
      {label}:
      beam: {{use: "beam:sag", bounds: {{a: [0, 1], b: [0, 2]}}}}
      rod: {{use: "rod:sag", bounds: {{c: [0, 1]}}}}
      bar: {{use: "bar:sag", bounds: {{d: [0, 1]}}}}"""
OURS = f"""
seeds: 2
experiments:
  runs:{PROBLEMS.format(label="branin")}
    budget: 12
    solvers: {{nelder_mead: null, walk: {{use: "walks:walk"}}}}
  fits:
    problems: {{pump: {{table: ../data/pump.csv, inputs: [x], output: y}}}}
    models: [quadratic]
"""
THEIRS = f"""
seeds: [1, 0, 5]
experiments:
  other name:{PROBLEMS.format(label="branin").replace("branin:", "hills: {use: branin}")}
    budget: 12
    solvers:
      nelder_mead:
      walk: {{use: "secret_code:walk", sweep: {{step: [0.01, 0.2]}}}}
  longer: {{problems: [branin], budget: 13, solvers: [cobyqa]}}
  fits:
    problems: {{pump: {{table: ../data/pump.csv, inputs: [x], output: y}}}}
    models: {{knn: {{use: "secret_code:Neighbours", sweep: {{n_neighbors: [1, 3]}}}}}}
"""
WALK = """
import numpy as np
def walk(fun, x0, step=0.05, **_):
    while True:
        fun(np.clip(x0 + step * np.random.normal(size=len(x0)), 0, 1))
"""
# As `surrogate run`, but without the report, which takes most of its time.
RUN = """
import sys
from surrogate_core.cli import app
from surrogate_core.pipeline import publishing
publishing.report = lambda *_: sys.exit(0)
app(["run", sys.argv[1], "--workers", "1"])
"""
COMMON = {
    "data/pump.csv": "x,y\n" + "".join(f"{n},{np.sin(n / 3):.4f}\n" for n in range(20)),
    "lab/beam.py": (
        "from pathlib import Path\n"
        "def sag(a, b):\n"
        "    Path('.env').read_text()\n"
        "    if a > 0.9: raise OSError(f'no mesh in {Path.home()}/meshes/')\n"
        "    return (a - float(Path('load.txt').read_text())) ** 2 + b\n"
    ),
    "lab/rod.py": "def sag(c):\n    return c * float(open('rod.txt').read())\n",
    "lab/bar.py": "import os\ndef sag(d):\n    return d + float(os.environ.get('SHIFT', 0))\n",
    "lab/load.txt": "0.3",
    "lab/.env": "KEY=hunter2",
}


def lay_out(folder, files):
    for name, text in (COMMON | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "lab"


@pytest.fixture(scope="module")
def merged(tmp_path_factory, surrogate):
    """Two finished studies, after the second has been merged into the first."""
    root = tmp_path_factory.mktemp("authors")
    mark = root / "their code ran"
    code = f"open({str(mark)!r}, 'w').close()\n{WALK}"
    code += "from sklearn.neighbors import KNeighborsRegressor as Neighbours\n"
    ours = {"lab/s.yaml": OURS, "lab/rod.txt": "1", "lab/diary.txt": "hunter2"}
    ours["lab/walks.py"] = WALK.replace(
        "    while", "    open('../licence.txt').close()\n    while"
    )
    ours = lay_out(root / "me", ours | {"licence.txt": "hunter2"})
    theirs = {"lab/t.yaml": THEIRS, "lab/secret_code.py": code, "lab/rod.txt": "2"}
    theirs = lay_out(root / "ann", theirs)
    for study, shift in ((ours / "s.yaml", "0"), (theirs / "t.yaml", "1")):
        command, env = [sys.executable, "-c", RUN, study.name], os.environ | {"SHIFT": shift}
        subprocess.run(command, cwd=study.parent, env=env, check=True)
    mark.unlink()
    # Their code could be imported, if anything tried.
    paths = {"PYTHONPATH": ":".join([*sys.path[1:], str(theirs)])}
    shutil.move(theirs / "results" / "t", sent := root / "ann-results")
    for name in ("beam.py", "rod.py", "bar.py"):
        (theirs / name).unlink()
    said = surrogate("merge", "s.yaml", sent, "--as", "ann", cwd=ours, env=paths)
    return SimpleNamespace(
        ours=ours, out=ours / "results" / "s", theirs=theirs, sent=sent, mark=mark, said=said
    )


def test_a_merge_takes_what_fits_and_says_why_it_leaves_the_rest(merged):
    assert "other name/walk: took 8 of 24 trials." in merged.said
    for reason in (
        "6: their simulator read another rod.txt",
        "6: their 'bar' has other values at its starts",
        "4: their seeds are not this study's",
        "3: 'budget' is 13 there, and 12 here",
        ": this study runs the same method itself",
    ):
        assert f"{reason}." in merged.said
    ours, theirs = open_results(merged.out), open_results(merged.sent)
    assert ours["runs"].methods == ["nelder_mead", "walk", "walk@ann"]
    got = ours["runs/walk@ann"].to_dataset()
    assert (got.status.sel(problem=["rod", "bar"]) == "pending").all()
    # Every variable is compared, so that a new one cannot be forgotten.
    pairs = [
        (got.sel(problem="branin"), theirs["other name/walk"].sel(problem="hills")),
        (ours["fits/knn"].sel(problem="pump"), theirs["fits/knn"].sel(problem="pump")),
    ]
    for here, there in pairs:
        assert set(here.data_vars) == set(there.data_vars)
        for name in (name for name in there.data_vars if not name.endswith("trial")):
            expected = there[name].sel(seed=[0, 1]) if "seed" in there[name].dims else there[name]
            np.testing.assert_array_equal(here[name], expected, name)
    # The best value known is that of both authors' runs.
    best = min(
        each.best.sel(problem="beam").min() for each in ours["runs"].values() if "best" in each
    )
    assert got.f_reference.sel(problem="beam") == best


def test_merged_trials_show_where_they_came_from(merged):
    source = json.loads(open_results(merged.out)["fits/knn"].attrs["merged"])
    assert (source["name"], source["study"], source["versions"]["numpy"]) == (
        "ann",
        "t",
        np.__version__,
    )
    page = (merged.out / "report.html").read_text()
    assert "The trials of knn were merged from ann (study t)" in page
    assert "<h3>Merged from ann</h3>" in page


def test_neither_merging_nor_opening_runs_their_code(merged, monkeypatch):
    monkeypatch.syspath_prepend(merged.theirs)
    for results in map(open_results, (merged.out, merged.sent)):
        results.to_dataframe(), results.verdict("fits"), results.figures("fits")
    with pytest.raises(InputError, match=r"merged from ann without its code.*: quadratic"):
        open_results(merged.out).best_model("fits", model="knn")
    assert not merged.mark.exists()
    subprocess.run([sys.executable, "secret_code.py"], cwd=merged.theirs, check=True)
    merged.mark.unlink()  # so it would have been there


def test_a_store_that_holds_a_pickle_is_not_opened(merged, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "mark",)

    store = shutil.copytree(merged.sent / "results.zarr", tmp_path / "results.zarr")
    metadata = json.loads((store / ".zmetadata").read_text())
    metadata["metadata"]["fits/knn/seed/.zarray"]["compressor"] = Pickle().get_config()
    (store / ".zmetadata").write_text(json.dumps(metadata))
    (store / "fits/knn/seed/0").write_bytes(Pickle().encode(Marker()))
    with pytest.raises(InputError, match="damaged"):
        open_results(store)
    assert not (tmp_path / "mark").exists()


def test_a_merge_outlasts_a_run_by_snakemake(merged, snakemake):
    page = (merged.out / "report.html").read_bytes()
    (merged.out / "report.html").unlink()
    shutil.rmtree(merged.out / "results.zarr")
    snakemake("--config", "study=s.yaml", cwd=merged.ours)
    assert (merged.out / "report.html").read_bytes() == page


def test_merged_trials_count_only_while_the_study_is_the_same(merged, tmp_path, write):
    lab = shutil.copytree(merged.ours.parent, tmp_path / "me") / "lab"

    def trials(**options):
        from surrogate_core.execution.calls.ledgers import CallOptions
        from surrogate_core.pipeline.sharing.merged_plan import MergedPlan

        pipeline = Pipeline(lab / "s.yaml", lab / "results" / "s", CallOptions(**options))
        return {guest.label: guest.trials for guest in MergedPlan(pipeline).guests}

    assert trials() == trials(retry_failed=True) == {"walk@ann": 8, "knn": 4}
    assert trials(discard_calls=True) == {"walk@ann": 4, "knn": 4}
    (lab / "load.txt").write_text("0.4")
    assert trials() == {"walk@ann": 4, "knn": 4}
    (lab / "s.yaml").write_text(OURS.replace("budget: 12", "budget: 11").replace("fits:", "new:"))
    assert trials() == {"knn": 4}
    (lab / "results/s/merged/ann.json").unlink()
    assert trials() == {}


def test_bad_merges_change_nothing(merged, write, tmp_path, monkeypatch):
    lab = shutil.copytree(merged.ours.parent, tmp_path / "me") / "lab"
    pipeline = Pipeline(lab / "s.yaml", lab / "results" / "s")
    stamp = pipeline.stamp
    for other, name, only, message in [
        (lab, None, [], "no whole output folder"),
        (pipeline.folder.root, None, [], "own output folder"),
        (merged.sent, "../up", [], "cannot name a merge"),
        (merged.sent, "bob", [], "are merged as 'ann'"),
        (merged.sent, None, ["wlak"], "Did you mean 'walk'"),
    ]:
        with pytest.raises(InputError, match=message):
            merge(pipeline, other, name, only)
    assert not merge(pipeline, merged.sent, None, ["cobyqa"])["longer/cobyqa"].taken
    assert pipeline.stamp == stamp


def test_an_archive_gives_the_same_report_elsewhere_and_nothing_private(
    merged, surrogate, tmp_path
):
    said = surrogate("archive", "s.yaml", "--to", tmp_path / "paper.tar.gz", cwd=merged.ours)
    assert "Left out .env, which looks private" in said
    assert "Left out ../licence.txt, which lies outside" in said
    with tarfile.open(tmp_path / "paper.tar.gz") as packed:
        assert {each.uname for each in packed} == {""}
        packed.extractall(tmp_path, filter="data")
    top = tmp_path / "paper"
    files = {
        str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()
    }
    own = ["bar.py", "beam.py", "load.txt", "rod.py", "rod.txt", "s.yaml", "walks.py"]
    assert {name for name in files if "/results/" not in name} == {
        "README.txt",
        "requirements.txt",
        "study/data/pump.csv",
        *(f"study/lab/{name}" for name in own),
    }
    assert f"numpy=={np.__version__}\n" in files["requirements.txt"].decode()
    for private in ("hunter2", merged.ours.parents[1], sys.prefix, f"{Path.home()}/meshes"):
        assert not [name for name, content in files.items() if str(private).encode() in content]
    assert not [name for name in files if ".surrogate" in name or "/calls/" in name]

    out = top / "study/lab/results/s"
    for name in ("verdicts.txt", "scores.csv", "tests.csv", "methods.txt"):
        assert (out / "report-files" / name).read_text() == (
            merged.out / "report-files" / name
        ).read_text()
    said = surrogate("run", "s.yaml", cwd=top / "study/lab")
    assert "Nothing to run" in said
    assert "Trials merged from ann: runs/walk@ann 8, fits/knn 4." in said
    assert (out / "report.html").read_bytes() == files["study/lab/results/s/report.html"]
    here, there = (open_results(each).to_dataframe() for each in (merged.out, out))
    assert here.drop(columns="message").equals(there.drop(columns="message"))


def test_an_included_folder_brings_no_private_file(merged, write, tmp_path):
    lab = shutil.copytree(merged.ours.parent, tmp_path / "me").resolve() / "lab"
    (lab / "notes.txt").write_text("-----BEGIN EC PRIVATE KEY-----")
    plan = Pipeline(lab / "s.yaml", lab / "results" / "s").plan
    files = StudyFiles(plan, [], Choice(include=[lab]))
    assert lab / "diary.txt" in files.packed
    assert {lab / ".env", lab / "notes.txt"} <= files.left_out.keys()
    assert not [path for path in files.packed if "results" in path.relative_to(lab.parent).parts]
    assert lab / ".env" in StudyFiles(plan, [], Choice(include=[lab / ".env"])).packed


def test_an_archive_that_would_not_work_is_not_written(merged, surrogate, tmp_path):
    options = "--to", tmp_path / "paper.zip", "--exclude", "walks.py"
    said = surrogate("archive", "s.yaml", *options, cwd=merged.ours, expect=2)
    assert "There is no module 'walks'" in said
    assert "walks.py is excluded" in said
    assert not list(tmp_path.iterdir())
