"""How time and memory grow with the number of trials.

    python benchmarks/scale.py [stay|Mean] [SEEDS]

The study sweeps a trivial solver (stay) or model (Mean) over SEEDS seeds, 100 by default.
"Resume" adds one setting to the finished study, and so plans, reads the journal, runs a few
trials, collects and reports.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import surrogate, write_study

SIZES = (10_000, 100_000, 1_000_000)
STEPS = ("plan", "run", "rerun", "collect and report", "resume")


def main(scratch: Path, plugin: str = "stay", seeds: str = "100") -> None:
    print(f"| Trials | {' | '.join(STEPS)} | Largest process |\n|{'---|' * (len(STEPS) + 2)}")
    for trials in SIZES:
        levels = trials // int(seeds)
        folder = write_study(scratch / "study", plugin, int(seeds), levels)
        costs = [surrogate(folder, command) for command in ("plan", "run", "run")]
        shutil.rmtree(folder / "results" / "study" / "results.zarr")
        costs.append(surrogate(folder, "report"))
        costs.append(surrogate(write_study(folder, plugin, int(seeds), levels + 1), "run"))
        times = " | ".join(f"{cost.seconds:.1f} s" for cost in costs)
        print(f"| {trials:,} | {times} | {max(c.peak for c in costs) / 1e9:.2f} GB |", flush=True)
        shutil.rmtree(folder)

    folder = write_study(scratch / "study", plugin, 1_000_000, 1_000_000)
    print(f"A study of 10¹² trials is refused in {surrogate(folder, 'run', 2).seconds:.1f} s.")
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else '0'] * 10)}]" for n in range(12)]
    (folder / "study.yaml").write_text("\n".join(lines))
    print(f"An alias bomb is refused in {surrogate(folder, 'run', 2).seconds:.1f} s.")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary), *sys.argv[1:])
