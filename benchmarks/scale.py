"""How the time and memory of resuming a study grow with its number of trials.

    python benchmarks/scale.py [TRIALS...]

The study sweeps a trivial solver over 100 seeds. Its journal is filled with copies of one real
trial's record, which spares running them all. "Resume" adds one setting, and so plans, reads the
journal, runs 100 trials, collects and reports. "Rerun" then finds nothing to do.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import surrogate, write_sweep

from surrogate_core.execution.isolation.runner import run_task
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.record import Dependencies, Record, Status
from surrogate_core.pipeline.pipeline import Pipeline

SIZES, SEEDS = (10_000, 100_000, 1_000_000), 100


def fill_journal(folder: Path) -> None:
    pipeline = Pipeline(folder / "study.yaml", folder / "results" / "study")
    (block,) = pipeline.plan.work
    result = run_task(block.origin, next(block.tasks([0])), {}, lambda: None)
    record, code = Record.of(Status.ok, 1e-4, **result, warnings=""), Dependencies(block.origin, {})
    with (writer := JournalWriter(pipeline.journal.folder)).opened():
        for index in range(len(block)):
            writer.append(block.key(index), record, code)


def main(sizes: tuple[int, ...] = SIZES) -> None:
    print("| Trials | Resume | Its CPU time | Rerun | Largest process |\n" + "|---" * 5 + "|")
    for trials in sizes:
        with TemporaryDirectory() as scratch:
            folder = write_sweep(Path(scratch), "stay", SEEDS, trials // SEEDS)
            with ProcessPoolExecutor(1) as apart:  # a process can load only one study's plug-ins
                apart.submit(fill_journal, folder).result()
            write_sweep(folder, "stay", SEEDS, trials // SEEDS + 1)
            resume = surrogate(folder, "run")
            assert f"{SEEDS}/{SEEDS} tasks" in (folder / "output.log").read_text()
            rerun = surrogate(folder, "run")
        times = " | ".join(f"{each:.1f} s" for each in (resume.seconds, resume.cpu, rerun.seconds))
        print(f"| {trials:,} | {times} | {resume.peak / 1e9:.2f} GB |", flush=True)


if __name__ == "__main__":
    main(tuple(map(int, sys.argv[1:])) or SIZES)
