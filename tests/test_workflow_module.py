"""A user's own Snakefile: the shipped example, Snakemake's report, and its environments."""

import shutil
import zipfile

import pandas as pd
import pytest

SMALL_FIT = "    train: 6\n    models: [quadratic]\nseeds: 1\n"
OWN_SNAKEFILE = """
from surrogate_core.workflow import RULES
module wing:
    snakefile: RULES
    config: {{"study": "study.yaml"}}
use rule * from wing as wing_*
use rule simulate from wing as wing_simulate with:
    {directive}
rule all:
    input: rules.wing_study.output
    default_target: True
"""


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


@pytest.mark.parametrize(("directive", "method"), [("conda", "conda"), ("container", "apptainer")])
def test_another_python_for_our_rules_is_refused(metered, directive, method):
    (metered.folder / "Snakefile").write_text(OWN_SNAKEFILE.format(directive=f'{directive}: "cfd"'))
    said = metered.run("snakemake", "--cores", 1, "--sdm", method, expect=2)
    assert f"The rule wing_simulate cannot use `{directive}:`" in said


def test_a_module_reaches_the_simulator_and_snakemake_s_report_holds_ours(metered, needs):
    study = metered.folder / "study.yaml"
    study.write_text(study.read_text().partition("    train:")[0] + SMALL_FIT)
    (modules := metered.folder.with_name("modules")).mkdir()
    (modules / "cfd").write_text("#%Module\nsetenv CFD_VERSION 12\n")
    metered.env["MODULEPATH"] = str(modules)
    script = metered.folder / "simulate"
    script.write_text(
        script.read_text().replace("sleep 0.03", 'echo "$CFD_VERSION" >>versions.log')
    )
    (metered.folder / "Snakefile").write_text(OWN_SNAKEFILE.format(directive='envmodules: "cfd"'))
    run = f'eval "$({needs("modulecmd")} bash autoinit)"; snakemake --cores 1 --sdm env-modules'
    metered.run("bash", "-c", run)
    assert set(metered.lines("versions.log")) == {"12"}

    metered.run("snakemake", "--report", "all.zip")
    with zipfile.ZipFile(metered.folder / "all.zip") as archive:
        packed = {archive.read(name) for name in archive.namelist()}
    assert (metered.folder / "results/study/report.html").read_bytes() in packed
