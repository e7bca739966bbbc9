"""The time to a finished report on CUTEst, beside OptiProfiler's, with the same solvers and cores.

    pip install ".[cutest]"
    python benchmarks/against_optiprofiler.py [MOST_INPUTS] [--without-histories]

Both take the unconstrained problems of up to MOST_INPUTS inputs, by default 2 as in OptiProfiler.
Both plot each problem's history, unless the option stops OptiProfiler from doing so.
docs/performance.md has the results.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from scipy_solvers import CALLS_PER_INPUT
from timing import WORKERS, measure, surrogate

SOLVERS = ["cobyqa", "nelder_mead", "powell"]
THEIRS = """
import os
os.environ["PATH"] = ""  # or it sets its labels with any LaTeX that it finds, which is slow
import optiprofiler, scipy_solvers
if __name__ == "__main__":
    optiprofiler.benchmark([getattr(scipy_solvers, name) for name in {solvers}], **{options})
"""


def main(most_inputs: int, has_histories: bool) -> None:
    options = {"plibs": ["s2mpj"], "ptype": "u", "mindim": 1, "maxdim": most_inputs}
    options |= {"n_jobs": WORKERS, "max_eval_factor": CALLS_PER_INPUT, "silent": True}
    options |= {} if has_histories else {"draw_hist_plots": "none"}
    runs = {
        "problems": {"cutest": {"params": {"types": "unconstrained", "max_inputs": most_inputs}}},
        "budget": {"gradients": CALLS_PER_INPUT},  # the solvers stop a little earlier by themselves
        "solvers": {n: {"use": "scipy_solvers:in_a_study", "params": {"name": n}} for n in SOLVERS},
    }
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(Path(__file__).with_name("scipy_solvers.py"), folder := Path(name))
        (folder / "study.yaml").write_text(json.dumps({"seeds": 1, "experiments": {"e": runs}}))
        (folder / "theirs.py").write_text(THEIRS.format(solvers=SOLVERS, options=options))
        ours = surrogate(folder, "run").seconds
        theirs = measure(folder, sys.executable, "theirs.py").seconds
    print(f"surrogate-core {ours:.1f} s, OptiProfiler {theirs:.1f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    main(sizes[0] if sizes else 2, "--without-histories" not in sys.argv)
