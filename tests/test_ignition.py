"""The shipped study on Cantera, with its page and its notebook, against direct calls of Cantera."""

import runpy
import sys

import nbclient
import nbformat
import numpy as np
import pandas as pd
from page_examples import run_examples
from scipy.stats import norm, qmc, sobol_indices, uniform

from surrogate_core import open_results

INPUTS = {"kelvin": uniform(1000, 400), "bar": uniform(1, 19), "phi": uniform(0.4, 1.6)}
UNCERTAIN = {"kelvin": norm(1050, 10), "bar": uniform(8, 4), "phi": 1}


def test_the_walk_through_gives_what_cantera_gives(lab, root, library, monkeypatch):
    library("cantera")
    page = root / "docs" / "using-a-model.md"
    said = " ".join(run_examples(page, lab.folder, lab.run).split())
    assert "The goal of 2% was met" in said
    folder = lab.folder / "studies" / "ignition"
    study = (folder / "ignition.yaml").read_text().partition("\n")[2]
    assert study in page.read_text() and study.count("\n") == 10
    ignite = runpy.run_path(folder / "ignition.py")["ignite"]

    def cantera(*columns):
        return np.array([ignite(*row)["delay_ms"] for row in np.broadcast(*columns)])

    model = open_results(lab.folder / "results" / "ignition").best_model()
    unit = qmc.Sobol(3, rng=0).random(512).T
    points = pd.DataFrame({n: d.ppf(u) for (n, d), u in zip(INPUTS.items(), unit, strict=True)})
    truth, predicted = cantera(*points.values.T), model.predict(points, return_std=True)
    assert np.sqrt(np.mean((predicted[0] - truth) ** 2)) < 0.02 * truth.std()

    found = model.sensitivity()
    direct = sobol_indices(func=lambda x: cantera(*x), n=512, dists=[*INPUTS.values()], rng=0)
    for name, indices in (("first", direct.first_order), ("total", direct.total_order)):
        np.testing.assert_allclose(found[name], indices, atol=0.05)

    delay = model.propagate(UNCERTAIN)
    delays = cantera(UNCERTAIN["kelvin"].ppf(unit[0]), UNCERTAIN["bar"].ppf(unit[1]), 1)
    for value, (low, high) in (
        (delays.mean(), delay.mean_interval),
        (np.quantile(delays, 0.95), delay.quantile_interval(0.95)),
        (np.mean(delays > 3), delay.probability_interval(above=3)),
    ):
        assert low < value < high < 1.5 * value

    exported = runpy.run_path(lab.folder / "delay_model.py")["predict"](points, return_std=True)
    np.testing.assert_allclose(exported, predicted, rtol=0, atol=1e-8 * np.ptp(truth))
    imported = lab.run(sys.executable, "-c", "import sys, delay_model; print(*sys.modules)")
    assert not {"surrogate_core", "scipy", "cantera"} & set(imported.split())

    monkeypatch.setenv("JUPYTER_PLATFORM_DIRS", "1")
    notebook = nbformat.read(folder / "ignition.ipynb", 4)
    nbclient.execute(notebook, cwd=str(folder), timeout=600)
    assert "delay_ms" in notebook.cells[-1].outputs[0].data["text/plain"]
