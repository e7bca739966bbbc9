"""How methods are found, and what they declare."""

import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.study import registry
from surrogate_core.study.load import load_study

STUDY = "experiments: {{e: {{problems: [{}], solvers: {{s: {{use: '{}', params: {{{}}}}}}}}}}}"


@pytest.fixture
def load(write):
    def load(code, problem="branin", params="", use="mine:solve"):
        write(code, "mine.py")
        return load_study(write(STUDY.format(problem, use, params))).experiments[0].methods["s"]

    yield load
    registry.registered.cache_clear()


def test_an_entry_point_adds_a_name_but_replaces_none(load, write):
    write("Metadata-Version: 2.1\nName: lab\nVersion: 1", "lab-1.dist-info/METADATA")
    points = "[surrogate_core.solvers]\nwalk = mine:solve\ncobyqa = mine:solve"
    write(points, "lab-1.dist-info/entry_points.txt")
    registry.registered.cache_clear()
    method = load("def solve(fun, x0, **_): pass", use="walk").method
    assert (method.target, method.description) == ("mine:solve", "walk from lab")
    assert registry.registered("solver")["cobyqa"] == registry.BUILT_IN["cobyqa"]
    assert "walk" not in registry.registered("model")


@pytest.mark.parametrize(
    ("code", "is_taken"),
    [
        ("def solve(fun, x0, **_): pass", False),
        ("def solve(fun, x0, constraints, **_): pass", True),
        ("def solve(fun, x0, **options): pass", True),
        ("def solve(fun, x0, constraints, **options): pass\nsolve.supports = set()", False),
        ("def solve(fun, x0, **_): pass\nsolve.supports = {'constraints'}", True),
    ],
)
def test_a_solver_gets_a_constrained_problem_only_if_it_declares_constraints(load, code, is_taken):
    if is_taken:
        assert "constraints" in load(code, "mw07_rosenbrock_in_ball").method.interface.supports
    else:
        with pytest.raises(InputError, match="cannot keep to the constraints"):
            load(code, "mw07_rosenbrock_in_ball")


def test_a_misspelt_ability_is_refused(load):
    with pytest.raises(InputError, match=r"must be a set out of: constraints, .*noisy"):
        load("def solve(fun, x0, **_): pass\nsolve.supports = {'constraint'}")


def test_a_setting_like_a_named_one_is_taken_only_beside_that_one(load):
    code = "def solve(fun, x0, step=1, **options): pass"
    assert load(code, params="step: 1, steps: 2, other: 3").params["steps"] == 2
    with pytest.raises(InputError, match="Did you mean 'step'"):
        load(code, params="steps: 2")


def test_a_function_s_settings_may_have_the_names_of_abilities(load):
    code = "def solve(fun, x0, space=1, limits=2, parallel=3, **_): pass"
    assert not load(code, params="space: 2, limits: 3, parallel: 4").method.interface.supports
