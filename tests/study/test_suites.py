"""Suites, problems with settings, and lists of noise levels, as a study resolves them."""

import math
from importlib.metadata import version

import numpy as np
import pytest

from surrogate_core import InputError
from surrogate_core.study import registry
from surrogate_core.study.load import load_study
from surrogate_core.study.planning.plan import make_plan
from surrogate_core.trials.design import make_design
from surrogate_core.trials.run import run_solver

BOWLS = """
import numpy as np
from surrogate_core.core.suite_problem import SuiteProblem

def spoiler(x):
    x *= 2
    return x @ x

def bowls(dimension=2, shift=0.0, only=None):
    box = np.tile([-5, 5], (dimension, 1))
    found = {
        "sphere": SuiteProblem(lambda x: x @ x + shift, box, minimum=shift),
        "spoiler": lambda: SuiteProblem(spoiler, x0=[1] * dimension),
    }
    return {name: each for name, each in found.items() if only in (None, name)}

bowls.selectors = {"only"}
def any_settings(**_): return {"p": SuiteProblem(sum, [(0, 1)])}
def listing(): return [1]
def plain(): return {"p": 3}
def startless(): return {"p": SuiteProblem(sum, [(0, np.inf)])}
def solver(fun, x0, noisy=False, **_):
    seen[:] = [noisy, *(fun(x0) for _ in range(400))]
    return type("Result", (), {"x": x0})
seen = []
"""


@pytest.fixture
def load(write):
    write(BOWLS, "bowls.py")

    def load(problems, rest="solvers: [nelder_mead]"):
        return load_study(write(f"experiments: {{e: {{problems: {{{problems}}}, {rest}}}}}"))

    return load


def problems_of(study):
    return study.experiments[0].problems


def keys_of(study):
    return set(make_plan(study).work[0].keys.tolist())


def seen_by_a_solver(problem):
    import bowls

    result = run_solver(problem, 0, "bowls:solver", {}, problem.noise, 400, lambda: None)
    return result, bowls.seen[0], np.array(bowls.seen[1:])


def test_sweeps_and_noise_levels_become_labels_and_coordinates(load):
    entry = 'b: {suite: "bowls:bowls", params: {shift: 1}, sweep: {dimension: [2, 3]}}'
    found = problems_of(load(entry, "noise: {relative: [0, 0.1], failures: 0.2}, solvers: cobyqa"))
    problem, about = found["sphere (dimension=3, noise=0.1)"], {"suite": "b", "function": "sphere"}
    assert (len(found), problem.space.inputs, problem.minimum) == (8, 3, 1)
    assert problem.coordinates == about | {"dimension": 3, "noise": 0.1}
    assert problem.noise == {"relative": 0.1, "failures": 0.2}
    both = load("branin: ", "noise: {relative: [0, 1], failures: [0.5]}, solvers: cobyqa")
    assert list(problems_of(both))[1] == "branin (noise_relative=1, noise_failures=0.5)"


def test_each_distinct_noise_is_one_problem(load):
    def noises(levels):
        found = problems_of(load("branin: ", f"noise: {levels}, solvers: cobyqa"))
        return [each.noise for each in found.values()]

    rippled = [{"ripple": 0.1, "ripple_wavelength": each} for each in (0.01, 0.5)]
    assert noises("{ripple: [0, 0.1], ripple_wavelength: [0.01, 0.5]}") == [{}, *rippled]
    assert len(noises("{relative: [0.3, 0.30000000000000004]}")) == 2


def test_keys_hold_what_defines_a_problem_and_not_what_selects_it(load, write):
    def keys(settings="", noise="{}"):
        entry = f'b: {{suite: "bowls:bowls", {settings}}}'
        return keys_of(load(entry, f"noise: {noise}, solvers: cobyqa"))

    plain = keys()
    assert keys("params: {only: sphere}") < plain < keys("sweep: {dimension: [2, 3]}")
    assert plain < keys(noise="{relative: [0, 1]}") > keys(noise="{relative: 1}")
    assert not plain & keys("params: {shift: 2}")
    write(BOWLS.replace("x *= 2", "x *= 3"), "bowls.py")
    assert not plain & keys()


def test_keys_hold_the_version_of_the_suites_package(load, monkeypatch):
    from surrogate_core.study import fingerprint

    study, real = load("bbob: {params: {function: 1}}"), fingerprint._version
    source = problems_of(study)["bbob_f001_i01_d02"].source
    assert source.packages == {"cocoex": version("coco-experiment")}
    before = keys_of(study)
    monkeypatch.setattr(fingerprint, "_version", lambda name: real(name) + "1" * (name == "cocoex"))
    assert not before & keys_of(load("bbob: {params: {function: 1}}"))


def test_a_function_that_changes_its_argument_spoils_nothing(load):
    result, _, seen = seen_by_a_solver(problems_of(load('b: {suite: "bowls:bowls"}'))["spoiler"])
    assert (set(seen), result["x_final"].tolist(), result["f_final"]) == ({8}, [1, 1], 8)


def test_relative_noise_leaves_out_the_offset_of_a_suite(load):
    study = load("bbob: {params: {function: 1}}", "noise: {relative: 0.1}, solvers: cobyqa")
    (problem,) = problems_of(study).values()
    result, _, seen = seen_by_a_solver(problem)
    assert problem.minimum == 79.48
    assert seen.std() == pytest.approx(0.1 * (result["f_final"] - 79.48), rel=0.15)


def test_a_suites_own_noise_reaches_methods_and_never_scores(load):
    found = problems_of(
        load("bbob: {params: {function: 1}}, bbob_noisy: {params: {function: 107}}")
    )
    (clean, _, _), (noisy, is_told, seen) = map(seen_by_a_solver, found.values())
    assert is_told
    assert np.log(seen - 79.48).std() == pytest.approx(1, rel=0.15)
    assert [noisy["f_final"], *noisy["improved_to"]] == pytest.approx([clean["f_final"]] * 2)
    train, test = (
        make_design(found["bbob_noisy_f107_i01_d02"], 0, purpose, "lhs", 5, {}, lambda: None)
        for purpose in ("train", "test")
    )
    assert (train["y"] != train["clean"]).all()
    assert test["y"] == pytest.approx(
        [found["bbob_f001_i01_d02"].source(10 * u - 5) for u in test["unit"]]
    )


def test_a_bound_of_1e20_is_none_unless_the_input_is_of_that_size(load):
    def problem(entry):
        return problems_of(load(f"branin: {{{entry}}}"))["branin"]

    space = problem("bounds: {a: [-1e20, 1e20], b: [0, 1e20]}, x0: [-1.2, 1]").space
    assert space.bounds == ((-math.inf, math.inf), (0, math.inf))
    assert problem("bounds: {a: [1e18, 1e20], b: [0, 1e20]}").space.is_bounded
    assert problem("bounds: {a: [0, 1], b: [0, 1e20]}, x0: [0, 1e18]").space.is_bounded
    with pytest.raises(InputError, match="Give 'x0'"):
        problem("bounds: {a: [-1e20, 1e20], b: [0, 1]}")


@pytest.mark.parametrize("kind", ["by name", "array", "command"])
def test_each_setting_of_a_simulator_has_its_own_calls(rig, kind):
    from surrogate_core.sources.simulator.versions import earlier_version, open_ledger

    if kind == "command":
        rig.script('echo "$2"')
        rig.entry = 'command: [./sim, "{a}", "{mach:.2f}"]'
    else:
        rig.function("return mach", "a, mach" if kind == "by name" else "x, mach")
    entry = rig.entry
    rig.entry = f"{entry}, params: {{mach: 0.5}}"
    assert (rig.values(1), rig.paid()) == ([0.5], 1)
    rig.entry = f"{entry}, params: {{mach: 0.7}}"
    assert earlier_version(open_ledger(rig.begin().source.simulator), []) is None
    rig.entry = f"{entry}, sweep: {{mach: [0.5, 0.8]}}"
    (pipeline := rig.pipeline()).begin()
    values = {k: rig.objective(each)(1) for k, each in problems_of(pipeline.plan.study).items()}
    assert values == {"p (mach=0.5)": 0.5, "p (mach=0.8)": 0.8}


@pytest.mark.parametrize("word", ["{mesh}", "--mesh={mesh}"])
def test_a_file_that_a_setting_names_is_given_and_tracked(rig, word):
    rig.script('cat "${2#--mesh=}"')
    rig.entry = f'command: [./sim, "{{a}}", "{word}"], params: {{mesh: fine.dat}}'
    rig.write("fine.dat", "1")
    assert (rig.values(1), rig.values(1), rig.paid()) == ([1], [1], 1)
    rig.write("fine.dat", "22")
    assert rig.values(1) == [22]


def test_a_setting_called_function_does_not_split_a_function(load):
    found = problems_of(load('b: {suite: "bowls:any_settings", sweep: {function: [u, v]}}'))
    about = [
        (each.coordinates["function"], each.coordinates["function_"]) for each in found.values()
    ]
    assert about == [("p", "u"), ("p", "v")]


def test_a_problem_that_two_selections_hold_is_taken_once(load):
    entry = 'b: {suite: "bowls:bowls", sweep: {only: [sphere, null]}}'
    assert list(problems_of(load(entry))) == ["sphere", "spoiler"]


def test_an_entry_point_names_a_suite(load, write):
    write("Name: bowls\nVersion: 1", "bowls-1.dist-info/METADATA")
    write("[surrogate_core.suites]\nbowls = bowls:bowls", "bowls-1.dist-info/entry_points.txt")
    registry.registered_suites.cache_clear()
    try:
        assert list(problems_of(load("bowls: {params: {dimension: 4}}"))) == ["sphere", "spoiler"]
    finally:
        registry.registered_suites.cache_clear()


def test_a_missing_package_is_named_with_its_extra(load, monkeypatch):
    absent = registry.OUR_SUITES["cutest"]._replace(needs="absent")
    monkeypatch.setitem(registry.OUR_SUITES, "cutest", absent)
    with pytest.raises(InputError, match=r"package absent.*pip install \"\.\[cutest\]"):
        load("cutest: ")


@pytest.mark.parametrize(
    ("problems", "words"),
    [
        ("bbob: {sweep: {dimensions: [2]}}", "sweep.dimensions: .* Did you mean 'dimension'"),
        ("bbob: {params: {dimension: [2, 3]}}", "params.dimension: .* under sweep"),
        ("bbob: {sweep: {function: [1, 25]}}", "sweep.function: .* from 1 to 24, not 25"),
        ("bbob_mixint: {params: {dimension: 6}}", "one of .5, 10"),
        ("bbob: {x0: [1, 1]}", "come as they are"),
        ("bbob: {sweep: {instance: [1, '1']}}", "in this sweep twice"),
        ("bbob: , again: {use: bbob}", "twice"),
        ("bbob: {sweep: {instance: {from: 1, to: 200000, step: 1}}}", "the limit is 100,000"),
        ("bbob: {params: {function: []}}", "no problem that fits"),
        ("branin: {params: {a: 1}}", "'branin' has no settings"),
        ('b: {suite: "bowls:listing"}', "by name, not a list"),
        ('b: {suite: "bowls:plain"}', "problem 'p' of 'b' .* must be a SuiteProblem"),
        ('b: {suite: "bowls:startless"}', "finite bounds or an x0"),
        ('b: {use: "bowls:spoiler", bounds: {a: [0, 1]}, params: {k: 1}}', r"f\(x, k\)"),
        ('b: {use: "bowls:spoiler", bounds: {a: [0, 1]}, params: {a: 1}}', "'a' is an input"),
        ('b: {command: [echo, "{a}"], bounds: {a: [0, 1]}, sweep: {k: [1]}}', "sweep.k: No arg"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, problems, words):
    with pytest.raises(InputError, match=words):
        load(problems)
