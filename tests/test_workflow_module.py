"""The shipped example of a user's own Snakefile around two studies."""

import shutil

import pandas as pd


def test_its_rules_feed_two_studies_and_follow_their_results(root, lab):
    lab.folder = shutil.copytree(root / "cluster" / "workflow", lab.folder / "workflow")

    def run(*config):
        output = lab.run("snakemake", "--cores", 2, *config)
        return output, pd.read_csv(lab.folder / "results" / "medians.csv", index_col="label").score

    _, first = run()
    assert set(first.index) == {"kriging", "shrunk", "svr_trust_region", "nelder_mead"}
    assert "Nothing to be done" in run()[0]

    output, fed = run("--config", "prior=500")
    assert "solvers_shard" not in output
    assert list(first.index[fed != first]) == ["shrunk"]

    # Snakemake itself cannot see this edit.
    plugin = lab.folder / "shrunk.py"
    plugin.write_text(plugin.read_text().replace("/ 2", "/ 11"))
    assert run("--config", "prior=500")[1].shrunk < fed.shrunk
