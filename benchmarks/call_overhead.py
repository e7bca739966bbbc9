"""What one call of a simulator costs beyond the simulator itself, and the files that calls leave.

    python benchmarks/call_overhead.py [CALLS]

The times are this process's CPU time, beside that of starting the same program bare.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from surrogate_core.sources.simulator.caller import Caller, end_sessions
from surrogate_core.study.load import load_study

SIMULATORS = {
    "function": {"use": "echoing:echo"},
    "function, max_parallel": {"use": "echoing:echo", "max_parallel": 4},
    "command": {"command": ["echo", "{a}"]},
}


def seconds_each(call: Callable[[np.ndarray], object], calls: int) -> float:
    call(np.array([2.0]))
    started = time.process_time()
    for x in np.linspace([0], [1], calls):
        call(x)
    return (time.process_time() - started) / calls


def main(folder: Path, calls: int) -> None:
    (folder / "echoing.py").write_text("def echo(a):\n    return a\n")
    bare = seconds_each(lambda x: subprocess.run(["echo", str(x)], capture_output=True), 500)
    print(f"bare program: {1000 * bare:.2f} ms")
    for name, entry in SIMULATORS.items():
        experiment = {"problems": {"p": entry | {"bounds": {"a": [0, 1]}}}, "models": ["svr"]}
        (study := folder / "study.yaml").write_text(json.dumps({"experiments": {"e": experiment}}))
        (simulator,) = load_study(study, out := folder / "results" / name).simulators
        seconds = seconds_each(Caller(simulator, [None], lambda: None).next_call, calls)
        end_sessions()
        files = sum(1 for _ in out.rglob("*"))
        print(f"{name}: {1000 * seconds:.2f} ms, {seconds / bare:.1f} times that; {files:,} files")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        (own := Path(temporary, "study")).mkdir()
        main(own, int(sys.argv[1]) if sys.argv[1:] else 3000)
