"""A user's suite and a swept function, from the command to an archive."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from surrogate_core import open_results

SUITE = """
from pathlib import Path
from surrogate_core import SuiteProblem

def bowls(dimension):
    shift = float(Path("shift.txt").read_text())
    return {"bowl": SuiteProblem(lambda x: x @ x + shift, [(-1, 2)] * dimension, [0] * dimension)}

def wing(span, mach):
    return (span - mach) ** 2
"""
STUDY = """
seeds: 1
experiments:
  runs:
    problems:
      mine: {suite: "mine:bowls", sweep: {dimension: [1, 2]}}
      wing: {use: "mine:wing", bounds: {span: [0, 1]}, sweep: {mach: [0.25, 0.75]}}
    budget: 12
    solvers: [cobyqa]
  fits:
    problems: {mine: {suite: "mine:bowls", params: {dimension: 2}}}
    noise: {absolute: [0, 1]}
    test: 20
    models: {kriging: {sweep: {noise: [0]}}}
"""


def test_settings_are_coordinates_and_a_suites_files_are_followed(lab, surrogate):
    (folder := lab.folder / "paper").mkdir()
    for name, text in {"mine.py": SUITE, "shift.txt": "3", "paper.yaml": STUDY}.items():
        (folder / name).write_text(text)

    def run():
        surrogate("run", "paper.yaml", "--workers", 1, cwd=folder)
        return open_results(folder / "results" / "paper")

    results = run()
    runs, fits = results["runs/cobyqa"].to_dataset(), results["fits/kriging"].to_dataset()
    assert runs.f_final.sel(problem=runs.dimension == 2).item() == 3
    assert runs.x_final.sel(problem=runs.function == "wing", input=0).round(4).values.tolist() == [
        [0.25],
        [0.75],
    ]
    clean, noisy = fits.rmse.values.ravel()
    assert (fits.noise_.values.tolist(), clean < noisy / 10) == ([0, 1], True)
    table = pd.read_csv(folder / "results" / "paper" / "report-files" / "trials.csv")
    assert table.mach.dropna().tolist() == [0.25, 0.75]

    predicted = fits.predicted.values[0]
    (folder / "shift.txt").write_text("5")
    results = run()
    assert results["runs/cobyqa"].f_final.values[:2].tolist() == [[5], [5]]
    assert np.allclose(results["fits/kriging"].predicted.values[0], predicted + 2, atol=0.01)
    (folder / "points.csv").write_text("x1,x2\n1,1\n")
    named = "--problem", "bowl (noise=0)"
    assert "\n1,1," in surrogate("predict", "paper.yaml", "points.csv", *named, cwd=folder)
    surrogate("archive", "paper.yaml", "--to", "paper.zip", cwd=folder)
    shutil.unpack_archive(folder / "paper.zip", lab.folder / "unpacked")
    assert {"mine.py", "shift.txt"} <= {each.name for each in lab.folder.glob("unpacked/**/*")}


def test_merged_runs_follow_a_suites_file_and_a_report_hides_its_path(lab, surrogate):
    (folder := lab.folder / "paper").mkdir()
    files = [str(folder / name / "shift.txt") for name in "ab"]
    for file in map(Path, files):
        file.parent.mkdir()
        file.write_text("3")
    suite = SUITE.replace("(dimension)", "(file, dimension=1)").replace('"shift.txt"', "file")
    (folder / "mine.py").write_text(suite)
    problems = f'{{mine: {{suite: "mine:bowls", sweep: {{file: {files}}}}}}}'
    for name, solver in (("ours", "nelder_mead"), ("theirs", "random_search")):
        runs = f"{{problems: {problems}, seeds: 1, budget: 5, solvers: [{solver}]}}"
        (folder / f"{name}.yaml").write_text(f"experiments: {{runs: {runs}}}")
        surrogate("run", f"{name}.yaml", "--workers", 1, cwd=folder)

    assert "took 2 of 2" in surrogate("merge", "ours.yaml", "results/theirs", cwd=folder)
    out = folder / "results" / "ours"
    for path in (out / "report.html", out / "report-files" / "trials.csv"):
        assert str(folder) not in path.read_text()
        assert "bowl (file=…/b/shift.txt)" in path.read_text()

    for file in files:
        Path(file).write_text("5")
    assert "none fits" in surrogate("run", "ours.yaml", "--workers", 1, cwd=folder)
