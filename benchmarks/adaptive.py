"""The calls that an adaptive design needs to match a Latin hypercube, and how honestly it stops.

    pip install egobox cantera neuralfoil    # and CalculiX's ccx
    python benchmarks/adaptive.py rough simulators engineering

The model is `auto` throughout, and errors are geometric means over the seeds. Neither SMT nor
egobox samples adaptively for accuracy, so egobox's optimised Latin hypercube stands beside ours.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import NamedTuple
from zlib import crc32

import egobox
import numpy as np
import pandas as pd
from accuracy_cases import HELD_BACK
from real_simulators import SIMULATIONS
from scipy.stats import gmean

from surrogate_core import AutoSurrogate
from surrogate_core.core.arrays import Array
from surrogate_core.core.space import Space
from surrogate_core.core.streams import stream
from surrogate_core.designs.adaptive.batches import DEFAULT_PARALLEL, first_batch, next_batch
from surrogate_core.designs.adaptive.design import AdaptiveDesign
from surrogate_core.designs.fixed import maximin_lhs, sobol
from surrogate_core.designs.growing import GROWING_DESIGNS
from surrogate_core.problems.registry import SUITES

CALLS, MOST_CALLS = 96, 148  # of the Latin hypercube, and of an adaptive design that lags it
SEEDS, LHS_SEEDS = 3, 5
TEST_POINTS = {"simulators": 512, "rough": 2048, "engineering": 2048}
GOALS = (0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
FLOOR = 1e-6  # of the NRMSE; below it, rounding decides


class Function(NamedTuple):
    name: str
    inputs: int
    run: Callable[[Array], dict[str, float]]  # from a point of the unit cube

    def at(self, points: Array) -> pd.DataFrame:
        return pd.DataFrame(map(self.run, points))


def functions(group: str) -> Iterator[Function]:
    for name, each in SIMULATIONS.items() if group == "simulators" else ():
        box = Space(tuple(map(str, range(len(each.bounds)))), tuple(each.bounds))
        yield Function(name, box.inputs, lambda u, f=each.run, s=box: f(*s.from_unit_cube(u)))
    for name, each in SUITES.get(group, {}).items():
        yield Function(name, each.inputs, lambda u, f=each: {"": f(f.space.from_unit_cube(u))})


def designs(function: Function, seed: int) -> Iterator[AdaptiveDesign]:
    """Yield an adaptive design after each batch, as a study with no goal would make it."""
    name, d = function.name, function.inputs
    batch = GROWING_DESIGNS["maximin_lhs"](first_batch(d), d, stream(name, seed, "train points"))
    values, cube = function.at(batch).values, Space(tuple(map(str, range(d))), ((0.0, 1.0),) * d)
    design = AdaptiveDesign(
        cube, values.shape[1], lambda n: stream(name, seed, f"batch {n}"), lambda: None
    )
    while True:
        design.ingest(batch, values)
        yield design
        batch = design.suggest(next_batch(len(design.x), DEFAULT_PARALLEL), batch[:0])
        values = function.at(batch).values


def calls_to_reach(sizes: list[int], errors: Array, target: float) -> float:
    """Return the size from which the errors stay below the target, interpolated in logarithms."""
    if not len(above := np.flatnonzero(errors > target)):
        return sizes[0]
    if (last := above[-1]) == len(sizes) - 1:
        return np.inf
    pair = [last + 1, last]
    return np.exp(np.interp(np.log(target), np.log(errors[pair]), np.log(sizes)[pair]))


def measure(function: Function, test_points: int) -> tuple[pd.DataFrame, list[dict[str, float]]]:
    """Return a row for each output, and one for each seed and goal at which the design stops."""
    rng, d = np.random.default_rng(crc32(function.name.encode())), function.inputs
    truth = function.at(points := sobol(test_points, d, rng))

    def errors_of(models: list[AutoSurrogate]) -> Array:
        misses = np.transpose([model.predict(points) for model in models]) - truth.values
        return np.maximum(np.sqrt((misses**2).mean(axis=0)) / truth.values.std(axis=0), FLOOR)

    def fixed(X: Array) -> Array:
        return errors_of([AutoSurrogate().fit(X, y) for y in function.at(X).values.T])

    ours = gmean([fixed(maximin_lhs(CALLS, d, rng)) for _ in range(LHS_SEEDS)])
    theirs = gmean([fixed(egobox.lhs([[0.0, 1.0]] * d, CALLS, seed=k)) for k in range(SEEDS)])
    sizes, true, estimated = [], [], []
    for seeds in zip(*(designs(function, seed) for seed in range(SEEDS)), strict=True):
        sizes.append(len(seeds[0].x))
        true.append([errors_of([each.model for each in design.models]) for design in seeds])
        estimated.append([design.errors.max() for design in seeds])
        if sizes[-1] >= (CALLS if (gmean(true[-1]) <= ours).all() else MOST_CALLS):
            break

    curves, worst = gmean(true, axis=1).T, np.max(true, axis=2)
    rows = {
        "lhs": ours,
        "egobox_lhs": theirs,
        "adaptive": [np.exp(np.interp(np.log(CALLS), np.log(sizes), np.log(c))) for c in curves],
        "calls": [calls_to_reach(sizes, *pair) / CALLS for pair in zip(curves, ours, strict=True)],
        "held_back": function.name in HELD_BACK,
    }
    stops = [
        {
            "name": function.name,
            "held_back": function.name in HELD_BACK,
            "over_goal": worst[met[0], seed] / goal,
            "over_needed": sizes[met[0]]
            / sizes[np.append(worst[: met[0], seed] <= goal, True).argmax()],
        }
        for seed in range(SEEDS)
        for goal in GOALS
        if len(met := np.flatnonzero(np.array(estimated)[:, seed] <= goal))
    ]
    return pd.DataFrame(rows, [f"{function.name} {each}".strip() for each in truth]), stops


def summary(cases: pd.DataFrame, stops: pd.DataFrame) -> str:
    calls = cases.calls.clip(upper=MOST_CALLS / CALLS)
    missed = stops.name[stops.over_goal > 1.5].value_counts().to_dict()
    return (
        f"{len(cases)} cases: {gmean(calls):.2f} of the calls, at worst {cases.calls.max():.2f}, "
        f"{(calls > 1.2).sum()} over 1.2, {np.isinf(cases.calls).sum()} never. Error over ours "
        f"{gmean(cases.adaptive / cases.lhs):.2f}, over egobox's "
        f"{gmean(cases.adaptive / cases.egobox_lhs):.2f}.\n  {len(stops)} stops: "
        f"{(stops.over_goal <= 1.5).mean():.1%} within 1.5 goals, median "
        f"{stops.over_goal.median():.2f} goals, {gmean(stops.over_needed):.2f} times the calls "
        f"that met the goal. Missed: {missed}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", choices=TEST_POINTS)
    for group in parser.parse_args().groups:
        tables, lists = zip(
            *(measure(f, TEST_POINTS[group]) for f in functions(group)), strict=True
        )
        cases, stops = pd.concat(tables), pd.DataFrame([row for each in lists for row in each])
        print(cases.to_string(float_format="{:.3g}".format))
        print(f"{group}, {summary(cases, stops)}")
        print(f"Held back, {summary(cases[cases.held_back], stops[stops.held_back])}", flush=True)


if __name__ == "__main__":
    main()
