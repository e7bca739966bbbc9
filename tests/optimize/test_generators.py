"""Classes with `suggest` and `ingest` as solvers."""

import inspect
import math

import numpy as np
import pytest

from surrogate_core import InputError, SurrogateSearch
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.study.load import load_study
from surrogate_core.trials.run import run_solver

PLUGINS = """
import math
made = []

def beam(width, ribs, material, load):
    if ribs == 5:
        raise ValueError("The mesh is tangled.")
    return {"stiffness": width * ribs * (2 if material == "steel" else 1), "mass": width + load}

def bowl(a, b):
    return {"f": -((a - 0.3) ** 2) - math.log10(b) ** 2, "g": a + 1}

class Listed:
    points = [(1.0, 2, "steel"), (50.0, 4, "steel"), (2.0, 5, "wood"), (3.0, 3, "wood")]

    def __init__(self, bounds, output, goal, constraints, seed, step=1):
        self.given, self.results, self.asked = (bounds, output, goal, constraints), [], []
        self.left = [dict(zip(bounds, p), _id=-k) for k, p in enumerate(self.points)]
        made.append(self)

    def suggest(self, count):
        self.asked.append(count)
        taken, self.left = self.left[:count], self.left[count:]
        return taken

    def ingest(self, results):
        self.results += results

class Standard(Listed):
    points = [(math.log(2), 3, 1), (math.log(100), 2, 0)]

    def __init__(self, vocs):
        super().__init__(vocs.variable_names, None, None, None, None)
        self.vocs, self.is_final = vocs, False

    def finalize(self):
        self.is_final = True

class InTurn(Listed):
    def suggest(self, count):
        if count > 1 or len(self.left) + len(self.results) < 4:
            raise ValueError("One point at a time.")
        return super().suggest(count)

class Generous(Listed):
    def suggest(self, count):
        return super().suggest(4)

class Forgetful(Listed):
    def suggest(self, count):
        return [{"width": 1}]

class Unlimited(Listed):
    def __init__(self, bounds): ...
"""
BEAM = """
        use: "plugins:beam"
        bounds:
          width: {range: [0.1, 100], log: true}
          ribs: {range: [2, 5], integer: true}
          material: {choices: [steel, wood]}
          load: 7.0
        derived: {twice: 2 * mass}
        output: stiffness
        goal: max
        constraints: {outputs: {twice: {min: 1, max: 30}}}"""
BOWL = """
        use: "plugins:bowl"
        bounds: {a: [0, 1], b: {range: [0.01, 10], log: true}}
        output: f
        goal: max"""
LIMIT = "\n        constraints: {outputs: {g: {min: 1.5}}}"


@pytest.fixture
def study(rig, write):
    def study(use, problem=BEAM, params="{}"):
        rig.write("plugins.py", PLUGINS)
        solvers = f"    solvers: {{s: {{use: '{use}', params: {params}}}}}"
        text = f"experiments:\n  e:\n    problems:\n      p:{problem}\n{solvers}\n"
        return rig.write("s.yaml", text)

    return study


@pytest.fixture
def run(study, rig):
    def run(use, problem=BEAM, budget=10, parallel=1, noise=None, **settings):
        (pipeline := Pipeline(study(use, problem, settings), rig.out)).begin()
        problem = pipeline.plan.study.experiments[0].problems["p"]
        return run_solver(problem, 0, use, settings, noise or {}, budget, lambda: None, parallel)

    return run


def generator():
    import plugins

    return plugins.made[-1]


def test_a_generator_gets_the_problem_as_a_study_states_it_and_is_scored_at_its_best_call(run):
    result = run("plugins:Listed", parallel=3)
    bounds, *rest = generator().given
    assert bounds == {
        "width": {"range": [0.1, 100], "log": True},
        "ribs": {"range": [2, 5], "integer": True},
        "material": {"choices": ["steel", "wood"]},
        "load": [7, 7],
    }
    assert rest == ["stiffness", "max", {"twice": {"min": 1, "max": 30}}]
    first, _, failed, _ = generator().results
    inputs = {"width": 1, "ribs": 2, "material": "steel", "load": 7}
    assert first == inputs | {"_id": 0, "stiffness": 4, "twice": 16}
    assert np.isnan([failed["stiffness"], failed["twice"]]).all()
    assert generator().asked[0] == 3
    assert (result["evaluations"], result["x_final"].tolist()) == (4, [3, 3, 1, 7])


def test_noise_reaches_the_output_and_leaves_the_limited_ones(run):
    run("plugins:Listed", noise={"relative": 0.1})
    first = generator().results[0]
    assert first["twice"] == pytest.approx(16)
    assert 0 < abs(first["stiffness"] - 4) < 2


def test_a_vocs_has_logs_levels_and_constants(run, library):
    library("gest_api")
    result = run("plugins:Standard")
    vocs = generator().vocs
    assert vocs.variables["width"].domain == [math.log(0.1), math.log(100)]
    assert [vocs.variables[name].values for name in ("ribs", "material")] == [{2, 3, 4, 5}, {0, 1}]
    assert (vocs.constants["load"].value, vocs.constraints["twice"].range) == (7, [1, 30])
    assert type(vocs.objectives["stiffness"]).__name__ == "MaximizeObjective"
    assert [each["stiffness"] for each in generator().results] == pytest.approx([6, 400])
    assert result["x_final"] == pytest.approx([2, 3, 1, 7])
    assert generator().is_final


@pytest.mark.parametrize("name", ["InTurn", "Generous"])
def test_a_generator_may_give_another_number_of_points_than_was_asked(run, name):
    assert run(f"plugins:{name}", parallel=2, budget=3)["evaluations"] == 3
    assert [each["_id"] for each in generator().results] == [0, -1, -2]


def test_initial_points_are_ingested_before_the_generator_is_asked(run):
    run("plugins:Listed", parallel=4, initial_points=5)
    assert ["_id" in each for each in generator().results] == [False] * 5 + [True] * 4
    assert generator().asked[0] == 4


def test_a_point_without_an_input_is_explained(run):
    with pytest.raises(ValueError, match="no value for the input 'ribs'"):
        run("plugins:Forgetful")


@pytest.mark.parametrize(
    ("use", "params", "message"),
    [
        ("Unlimited", {}, "cannot keep to the output limits"),
        ("Listed", {"stepp": 2}, "Did you mean 'step'"),
        ("Listed", {"goal": "min"}, "gives every solver its 'goal'"),
        ("Listed", {"initial_points": -1}, "initial_points must be a whole number"),
    ],
)
def test_mistakes_are_found_before_any_call(study, use, params, message):
    with pytest.raises(InputError, match=message):
        load_study(study(f"plugins:{use}", params=params))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_xopt_s_generators(run, study):
    pytest.importorskip("xopt")  # with PyTorch, it is too large for the extra `dev`
    bayesian = "xopt.generators.bayesian:ExpectedImprovementGenerator"
    result = run(bayesian, BOWL + LIMIT, budget=18, initial_points=8)
    assert (result["evaluations"], result["violation"]) == (18, 0)
    assert result["x_final"] == pytest.approx([0.5, 1], rel=0.25)

    simplex = "xopt.generators.sequential:NelderMeadGenerator"
    result = run(simplex, BOWL, budget=70, parallel=4, initial_points=1)
    assert result["x_final"] == pytest.approx([0.3, 1], rel=0.02)
    with pytest.raises(InputError, match="cannot keep to the output limits"):
        load_study(study(simplex, BOWL + LIMIT))


@pytest.mark.slow
def test_our_own_search_is_a_generator_too(run):
    result = run("surrogate_core:SurrogateSearch", BOWL + LIMIT, budget=24, parallel=2)
    assert (result["evaluations"], result["violation"]) == (24, 0)
    assert result["x_final"] == pytest.approx([0.5, 1], rel=0.05)


def test_our_own_search_has_the_methods_of_gest_api(library):
    library("gest_api")
    from gest_api.generator import Generator

    for name in ("suggest", "ingest", "finalize"):
        _, *arguments = inspect.signature(getattr(Generator, name)).parameters
        inspect.signature(getattr(SurrogateSearch, name)).bind(None, **dict.fromkeys(arguments))
