"""Which suites get COCO's figures."""

import json

import pytest
import xarray as xr

from surrogate_core.analysis import testbeds
from surrogate_core.results.view import StoredExperiment


def found(*problems, noise=None, known=True):
    """The testbeds among problems with these coordinates, in the suite `s` unless they name one."""
    common = {"kind": "suite", "inputs": ["x"], "has_known_minimum": known}
    facts = {
        f"p{number}": common | {"coordinates": {"suite": "s"} | each}
        for number, each in enumerate(problems)
    }
    stored = {"kind": "run", "problems": json.dumps(facts), "noise": json.dumps(noise or {})}
    experiment = StoredExperiment(xr.DataTree(xr.Dataset(attrs=stored)))
    return {each.name: each.problems["title"].tolist() for each in testbeds.testbeds_of(experiment)}


def sized(*pairs, **further):
    return [{"function": name, "dimension": size} | further for name, size in pairs]


GRID = [("a", 5), ("a", 2), ("b", 2), ("b", 5)]


@pytest.mark.parametrize(
    ("problems", "expected"),
    [
        (sized(*GRID), {"": ["a", "b", "a", "b"]}),
        (sized(*GRID[:3]), {}),
        (sized(("a", 2), ("b", 2)), {}),
        (sized(("a", "small"), ("a", "large")), {}),
        (sized(("a", 2), function_group="easy", function_id=7), {"": ["f7"]}),
        (sized(*GRID[:2], mach=0.5) + sized(("c", 3), suite="t"), {"": ["a (mach=0.5)"] * 2}),
        (sized(*GRID[:2]) + sized(*GRID[2:], suite="t"), {"s": ["a"] * 2, "t": ["b"] * 2}),
    ],
)
def test_a_testbed_has_groups_or_every_function_in_the_same_sizes(problems, expected):
    assert found(*problems) == expected
    assert found(*problems, known=False) == {}


def test_levels_of_noise_are_never_pooled():
    problems = [
        each
        for level in (0, 0.1)
        for each in sized(*GRID[:2], noise_relative=level, noise_failures=0.5)
    ]
    assert found(*problems, noise={"relative": [0, 0.1], "failures": [0.5], "absolute": 1}) == {
        f"s, relative noise {level}, failures noise 0.5": ["a", "a"] for level in (0, 0.1)
    }
