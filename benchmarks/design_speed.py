"""Prints the CPU time that `surrogate_search` takes for a call, on large problems.

OMP_NUM_THREADS=1 python benchmarks/design_speed.py
"""

import time

import numpy as np

from surrogate_core import SurrogateSearch

TIMED = 30


def seconds_a_call(inputs: int, outputs: int, calls: int, given: int) -> list[float]:
    """Return the times of a run's last calls. The first `given` are random, and none is timed."""
    rng, names = np.random.default_rng(0), [f"x{k}" for k in range(inputs)]
    waves, centres = rng.normal(size=(outputs, inputs)), rng.random((outputs, inputs))
    limits = {f"y{k}": {"max": inputs / 8} for k in range(1, outputs)}
    search = SurrogateSearch(dict.fromkeys(names, (0, 1)), "y0", constraints=limits)

    def result(design: dict[str, float]) -> dict[str, float]:
        x = np.array([*design.values()])
        values = ((x - centres) ** 2).sum(axis=1) + 0.3 * np.sin(2 * waves @ x)
        return design | {f"y{k}": value for k, value in enumerate(values)}

    search.ingest(result(dict(zip(names, x, strict=True))) for x in rng.random((given, inputs)))
    ends = []
    for _ in range(calls - given):
        search.ingest(map(result, search.suggest(1)))
        ends.append(time.process_time())
    return np.diff(ends)[-TIMED:].tolist()


if __name__ == "__main__":
    for size in [(10, 9, 300, 0), (30, 1, 2000, 1950)]:
        times = seconds_a_call(*size)
        label = "{} inputs, {} outputs, {} calls".format(*size)
        print(f"{label}: mean {np.mean(times):.3f} s, most {max(times):.3f} s", flush=True)
