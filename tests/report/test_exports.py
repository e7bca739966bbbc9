"""The files for a paper, and the results in a notebook."""

import shutil
import subprocess

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from surrogate_core import open_results
from surrogate_core.core.errors import InputError
from surrogate_core.report import latex
from surrogate_core.report.tables import ReportTable

NASTY = r"""=cmd() $\input{/etc/passwd}$ 50% a_b^c ~#& <|> "é" `α` [x] 東"""


@pytest.fixture(scope="module")
def results(finished):
    return open_results(finished[0] / "results/study")


@pytest.fixture
def compiled(needs, tmp_path):
    def compiled(body):
        needs("pdflatex"), needs("pdftotext")
        head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        (tmp_path / "paper.tex").write_text(f"{head}\n{body}\n\\end{{document}}\n")
        run = subprocess.run(
            ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
        )
        assert run.returncode == 0, run.stdout.decode(errors="replace")[-2000:]
        return subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, text=True)

    return compiled


def test_every_table_and_figure_compiles_into_a_paper(finished, compiled, tmp_path):
    files = shutil.copytree(finished[0] / "results/study/report-files", tmp_path / "f")
    figures = sorted(files.glob("*.pdf"))
    assert len(figures) > 12
    assert not any(b"/Subtype /Image" in figure.read_bytes() for figure in figures)
    parts = [rf"\input{{f/{path.name}}}" for path in files.glob("*.tex")]
    text = compiled("\n\n".join([*parts, *(rf"\includegraphics{{f/{p.name}}}" for p in figures)]))
    assert "<img src=x onerror=window.injected=true>" in text
    assert "Scandinavian Journal of Statistics" in " ".join(text.split())


def test_labels_stay_text_in_latex(compiled):
    table = ReportTable(
        "", NASTY, "a\n\\bad", ["[a]", "b"], [[NASTY, "1"], ["*", "2"], ["[3]", "3"]], 1
    )
    text = compiled(latex.tabulars(table))
    assert all(part in text for part in ("input{/etc/passwd}$ 50%", "<|>", "[x] [U+6771]", "[3]"))


@pytest.mark.slow
def test_labels_stay_text_in_csv_figures_and_file_names(surrogate, tmp_path, needs):
    label = NASTY.replace("\\", "").replace("/", "")[:43]
    study = (
        f"experiments: {{'..$(x) ': {{problems: [branin], models: {{'{label}': {{use: svr}}}}}}}}"
    )
    (tmp_path / "s.yaml").write_text(f"seeds: 1\n{study}")
    files = tmp_path / "results/s/report-files"
    files.mkdir(parents=True)
    (files / "mine.txt").write_text("kept")
    assert "not written by surrogate-core" in surrogate("run", "s.yaml", cwd=tmp_path, expect=2)
    (files / "mine.txt").rename(tmp_path / "mine.txt")
    surrogate("run", "s.yaml", cwd=tmp_path)
    assert pd.read_csv(files / "trials.csv").method.tolist() == [f"'{label}"]
    needs("pdftotext")
    assert label in subprocess.check_output(["pdftotext", files / "x-cost.pdf", "-"], text=True)

    # A later report replaces its own files, and no others.
    (tmp_path / "mine.txt").rename(files / "mine.txt")
    (tmp_path / "s.yaml").write_text(f"seeds: 1\n{study.replace('$(x)', 'y')}")
    surrogate("run", "s.yaml", cwd=tmp_path)
    assert {path.name for path in files.glob("*[te].[pt][dx][ft]")} == {"y-cost.pdf", "mine.txt"}


def test_the_tidy_table_has_a_row_for_each_trial(results, finished, tree):
    table = results.to_dataframe()
    saved = pd.read_csv(finished[0] / "results/study/report-files/trials.csv")
    assert len(table) == len(saved) == table.trial.nunique() == 147
    assert saved.rmse.to_numpy() == pytest.approx(table.rmse.to_numpy(), nan_ok=True)
    place = {"problem": "friedman", "seed": 7, "train": 20, "width": 0.4}
    row = table[(table[list(place)] == pd.Series(place)).all(axis=1) & (table.method == "svr")]
    assert row.rmse.item() == tree["fits/svr"].rmse.sel(place).item()


def test_results_are_the_tree_and_give_every_figure_in_both_libraries(results, tree):
    xr.testing.assert_identical(results.tree.load(), tree)
    assert results.figures("runs") == [
        "ranks",
        "cost",
        "rank-against-budget",
        "data-profiles",
        "performance-profiles",
        "convergence",
    ]
    web, paper = (results.figure("cost", "fits", library) for library in ("plotly", "matplotlib"))
    assert np.ravel([trace.y for trace in web.data]) == pytest.approx(
        np.ravel([line.get_ydata() for line in paper.axes[0].lines]), rel=1e-4
    )
    for name in results.figures("fits"):
        assert results.figure(name, "fits").data
    with pytest.raises(InputError, match="Name one experiment: fits, noisy fits, runs"):
        results.verdict()


def test_every_variable_is_labelled_and_every_measurement_has_units(tree):
    for node in tree.subtree:
        for name, variable in node.variables.items():
            assert variable.attrs["long_name"], name
            assert name in node.coords or variable.dtype.kind not in "fi" or variable.attrs["units"]


@pytest.mark.slow
def test_the_notebook_runs(root, tmp_path, monkeypatch):
    studies = shutil.copytree(root / "studies", tmp_path / "studies")
    notebook = nbformat.read(studies / "analysis.ipynb", 4)
    monkeypatch.setenv("JUPYTER_PLATFORM_DIRS", "1")
    nbclient.execute(notebook, cwd=str(studies), timeout=600)
    kinds = {
        kind
        for cell in notebook.cells
        for each in cell.get("outputs", [])
        for kind in each.get("data", [])
    }
    assert {"image/png", "application/vnd.plotly.v1+json", "text/html"} <= kinds
