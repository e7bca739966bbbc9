"""An adaptive design on a command, with real processes."""

import os
import signal
import textwrap

import numpy as np

from surrogate_core import open_results

STUDY = """
experiments:
  e:
    problems:
      p:
        command: [./sim, "{a}", "{b}"]
        bounds: {a: [0, 1], b: {range: [1, 100], log: true}}
        output: [kink, plane]
    design: adaptive
    train: {until: 0.001, max: 36}
    parallel: 2
    models: [auto]
"""
# After the first batch, each call waits for its partner, so the run ends only if both are made at
# once. While the file `hold` exists, none gets past the 24th.
SIMULATOR = """\
    #!/bin/sh
    echo "$1 $2" >> "$FOLDER/paid.log"
    count() { wc -l < "$FOLDER/paid.log"; }
    own=$(grep -n -x "$1 $2" "$FOLDER/paid.log" | cut -d: -f1 | tail -n 1)
    while [ -e "$FOLDER/hold" ] && [ $own -gt 16 ] &&
        { [ $own -gt 24 ] || [ $(count) -lt $((own + own % 2)) ]; }; do sleep 0.05; done
    awk -v a=$1 -v b=$2 'BEGIN { if (a > 0.9) exit 1
        print "kink=" sqrt((a - log(b) / 5) ^ 2), "plane=" a + log(b) }'
"""


def test_snakemake_makes_a_batch_at_once_and_a_killed_run_goes_on_from_its_calls(lab):
    (lab.folder / "study.yaml").write_text(STUDY)
    (script := lab.folder / "sim").write_text(textwrap.dedent(SIMULATOR))
    script.chmod(0o755)
    lab.env["FOLDER"] = str(lab.folder)
    lab.hold()
    run = lab.start(*lab.SNAKEMAKE, "--cores", 2)
    lab.wait_until(lambda: len(lab.lines("paid.log")) == 26 or run.poll(), seconds=300)
    assert run.poll() is None, run.output()
    os.killpg(run.pid, signal.SIGKILL)
    lab.close()
    lab.release()

    said = " ".join(lab.run(*lab.RUN, "--workers", 1).split())
    assert (
        "up to 13 calls to come" in said and "The goal of 0.1% was NOT met: with 36 points" in said
    )
    paid = lab.lines("paid.log")
    assert len(set(paid)) == 36 and len(paid) == 36 + 2 + 1  # those in flight, and a spot check
    designs = open_results(lab.folder / "results/study").tree["e/designs"].to_dataset().squeeze()
    a, b = designs.x.values[0].T
    expected = np.where(a > 0.9, np.nan, [abs(a - np.log(b) / 5), a + np.log(b)])
    np.testing.assert_allclose(designs.y, expected, rtol=1e-5)
