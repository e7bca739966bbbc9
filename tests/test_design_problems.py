"""Studies with typed inputs, a goal, limits and derived outputs, against closed forms."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from surrogate_core import InputError, open_results
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.study.load import load_study
from surrogate_core.study.registry import BUILT_IN
from surrogate_core.trials.run import run_solver

BEAM = """
STRENGTH = {"steel": 4.0, "wood": 1.0}
def beam(depth, ribs, material, load):
    assert type(ribs) is int
    area, strength = depth * ribs, STRENGTH[material]
    return {"mass": area * strength**0.5, "stress": load / area / strength}
"""
SCAN = """
import itertools, numpy as np
class Scan:
    def __init__(self, x0, space, limits):
        self.points = itertools.product([0.5, 1, 2], [1, 2], [0, 1], [8])
    def suggest(self, count):
        return [np.array(x, float) for x in itertools.islice(self.points, count)]
    def ingest(self, evaluations): pass
    def recommend(self):
        return np.array([0.5, 1, 1, 8])  # the lightest, which breaks the limit
"""
BOUNDS = """{depth: {range: [0.1, 10], log: true}, ribs: {range: [1, 3], integer: true},
          material: {choices: [steel, wood]}, load: 8}"""
STUDY = f"""
experiments:
  sizing:
    problems:
      light: &beam
        use: "beam:beam"
        bounds: {BOUNDS}
        output: mass
        constraints: {{outputs: {{stress: {{max: 1.5}}}}}}
      strong:
        <<: *beam
        derived: {{safety: "3 / stress", slender: "depth / ribs"}}
        output: safety
        goal: max
        constraints: {{outputs: {{mass: {{max: 2.5}}, slender: {{min: 0.75}}}}}}
      hopeless: {{<<: *beam, constraints: {{outputs: {{stress: {{max: 0.25}}}}}}}}
    budget: 12
    solvers: {{scan: {{use: "scan:Scan"}}}}
  fit:
    problems:
      p: {{use: "beam:beam", bounds: {BOUNDS}, output: mass, goal: max}}
    train: 40
    models: [kriging]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, surrogate):
    folder = tmp_path_factory.mktemp("beam")
    for name, text in {"beam.py": BEAM, "scan.py": SCAN, "s.yaml": STUDY}.items():
        (folder / name).write_text(text)
    (folder / "printed").write_text(surrogate("run", "s.yaml", "--workers", 1, cwd=folder))
    return folder


@pytest.mark.slow
def test_the_best_feasible_design_is_found_and_shown_with_its_margins(folder):
    results, printed = open_results(folder / "results/s"), (folder / "printed").read_text()
    light = results.best_design("sizing", "light")
    assert light == {"depth": 1, "ribs": 2, "material": "steel", "load": 8}
    assert (light.value, light.feasible, light.outputs["stress"]) == (4, True, 1)
    assert "stress = 1 (at most 1.5, margin 0.5)" in printed
    strong = results.best_design("sizing", "strong")
    assert (strong.value, strong["depth"], strong["ribs"], strong["material"]) == (
        1.5,
        1,
        1,
        "steel",
    )
    assert "has safety = 1.5" in printed
    best = results["sizing/scan"].best.sel(problem="strong", seed=0).values
    assert np.isnan(best[:4]).all()
    assert (best[4:] == 1.5).all()
    trials = pd.read_csv(folder / "results/s/report-files/trials.csv").set_index("problem")
    assert trials.loc["strong", ["material", "f_final"]].tolist() == ["steel", 1.5]


@pytest.mark.slow
def test_a_run_without_a_feasible_point_says_so_and_has_no_score(folder):
    results, printed = open_results(folder / "results/s"), (folder / "printed").read_text()
    nearest = results.best_design("sizing", "hopeless")
    assert (nearest.feasible, nearest.violation, nearest["depth"]) == (False, 1, 2)
    assert "No design found for hopeless keeps the limits" in printed
    assert "BROKEN by 0.25" in printed
    assert results["sizing/summary"].score.sel(problem="hopeless").item() == np.inf


@pytest.mark.slow
def test_goals_and_limits_share_their_calls_and_one_repeat_scores_each(folder):
    lines = "".join(map(Path.read_text, folder.glob("results/s/ledger/*/*.jsonl"))).splitlines()
    repeats = [json.loads(line)["repeat"] for line in lines]
    assert (repeats.count(0), repeats.count(1), len(repeats)) == (12 + 40, 3, 55)


@pytest.mark.slow
def test_a_model_predicts_by_category_and_refuses_an_unknown_one(folder, surrogate):
    results = open_results(folder / "results/s")
    model = results.best_model()
    points = {"depth": 2, "ribs": 2, "material": ["steel", "wood"], "load": 8}
    assert model.predict(points) == pytest.approx([8, 4], rel=0.15)
    assert results.best_design("fit").value == model.data.mass.max()
    assert set(model.data.material) == {"steel", "wood"}
    (folder / "new.csv").write_text("depth,ribs,material,load\n2,2,wood,8\n2,2,stel,8\n")
    output = surrogate("predict", "s.yaml", "new.csv", cwd=folder, expect=2)
    assert "row 3, column 'material': There is no choice 'stel'. Did you mean 'steel'" in output


def test_a_limit_that_was_kept_by_luck_gives_way_to_a_call_that_is_well_inside(rig):
    rig.function(  # whose noise is there only when a point is called again
        "seen = globals().setdefault('seen', set())\n"
        "noise, _ = 1e-3 * (a in seen), seen.add(a)\n"
        "return {'y': -a, 'c': a + noise}"
    )
    rig.entry += ", output: y, constraints: {outputs: {c: {max: 0.5}}}"
    rig.bounds, rig.rest = "{a: [0, 1]}", "solvers: [surrogate_search]"
    run = run_solver(rig.begin(), 0, BUILT_IN["surrogate_search"].target, {}, {}, 15, lambda: None)
    assert run["violation"] == 0
    assert 0.3 < -run["f_final"] < 0.499
    assert "noisy limit" in run["message"]


@pytest.mark.slow
def test_a_printed_design_keeps_a_limit_of_zero_and_a_linear_constraint(tmp_path, surrogate):
    (tmp_path / "f.py").write_text("def f(t): return {'y': -t, 'c': 1e8 * (3 * t - 2)}")
    problem = 'use: "f:f", output: y, bounds: {t: [0, 1]}, constraints'
    (tmp_path / "s.yaml").write_text(
        "experiments: {e: {budget: 15, solvers: [surrogate_search], problems: {\n"
        f"  p: {{{problem}: {{outputs: {{c: {{max: 0}}}}}}}},\n"
        f"  q: {{{problem}: {{linear: {{coefficients: {{t: 3}}, max: 2}}}}}}}}}}}}"
    )
    printed = re.findall(r"\bt = (\S+)", surrogate("run", "s.yaml", "--workers", 1, cwd=tmp_path))
    assert [2 - 1e-3 < 3 * float(each) <= 2 + 1e-12 for each in printed] == [True, True]


def test_a_call_keeps_its_choice_when_the_choices_are_reordered(rig):
    rig.function("return len(a)")
    rig.bounds = "{a: {choices: [x, yy]}}"
    assert (rig.values(0, 1), rig.paid()) == ([1, 2], 2)
    rig.bounds = "{a: {choices: [yy, x]}}"
    assert (rig.values(0, 1), rig.paid()) == ([2, 1], 0)


def test_fields_take_formats_and_a_deck_s_own_braces_stay(rig):
    rig.script('cat deck > "$PAID.deck"; echo 1')
    rig.write("deck", "{a:5.1}|{a:9.2e}|{n:>3}|{n}|{m}|{a:1}|{other:5d}")
    rig.entry = "command: [./sim], template: deck"
    rig.bounds = "{a: [0, 1], n: {range: [1, 9], integer: true}, m: {choices: [it's, b]}}"
    rig.values([0.25, 4, 0])
    assert (rig.root / "paid.log.deck").read_text() == "  0.2| 2.50e-01|  4|4|it's|{a:1}|{other:5d}"
    rig.write("deck", "{a:5d}{n}{m}")
    with pytest.raises(InputError, match=re.escape("{a:5d} does not suit")):
        rig.begin()


@pytest.mark.parametrize("solver", ["svr_trust_region", "cobyqa"])
def test_continuous_solvers_work_in_logs_and_round_integers(rig, solver):
    rig.function("import math\nreturn math.log10(a / 3e-5) ** 2 + (n - 4) ** 2 / 9", "a, n, c")
    rig.bounds = "{a: {range: [1e-9, 1e3], log: true}, n: {range: [1, 5], integer: true}, c: 2}"
    rig.rest = f"solvers: [{solver}]"
    target = rig.pipeline().plan.study.experiments[0].methods[solver].method.target
    run = run_solver(rig.begin(), 0, target, {}, {}, 100, lambda: None)
    assert run["x_final"] == pytest.approx([3e-5, 4, 2], rel=0.05)


@pytest.mark.parametrize(
    ("keys", "rest", "words"),
    [
        ("bounds: {a: {choices: [x, y]}}", "solvers: [cobyqa]", "cannot choose the categories"),
        ("constraints: {outputs: {s: {max: 1}}}", "solvers: [nelder_mead]", "limits.*These can: "),
        ("constraints: {outputs: {s: {max: 1}}}", "models: [svr]", "suit solvers only"),
        ("constraints: {outputs: {s: 1}}", "solvers: [cobyqa]", "A limit is {min"),
        ("constraints: {outputs: {a: {max: 1}}}", "solvers: [cobyqa]", "'a' is an input"),
        ("derived: {u: 'v + 1', v: a}", "solvers: [cobyqa]", "only those above it, not 'v'"),
        ("derived: {u: 'open(a)'}", "solvers: [cobyqa]", "no function 'open'"),
        ("goal: max, minimum: 0", "solvers: [cobyqa]", "its 'maximum'"),
        ("bounds: {a: [0, .inf]}", "solvers: [cobyqa]", "Give 'x0'"),
        ("bounds: {a: [0, .inf]}, x0: [1]", "models: [svr]", "lacks finite bounds"),
    ],
)
def test_a_problem_that_cannot_be_solved_so_is_refused(write, keys, rest, words):
    write("def f(a): return a", "fn.py")
    keys += ", bounds: {a: [0, 1]}" * ("bounds" not in keys)
    with pytest.raises(InputError, match=f"line 1.*{words}"):
        load_study(
            write(f"experiments: {{e: {{problems: {{p: {{use: 'fn:f', {keys}}}}}, {rest}}}}}")
        )


def test_cobyqa_gets_limits_as_constraints_at_one_call_a_point(rig):
    rig.function("return {'gain': a * b, 'cost': a + 2 * b}", "a, b")
    rig.entry += ", output: gain, goal: max, constraints: {outputs: {cost: {max: 4}}}"
    rig.bounds = "{a: [0.1, .inf], b: {range: [0.01, 10], log: true}}, x0: [3, 3]"
    rig.rest, target = "solvers: [cobyqa]", BUILT_IN["cobyqa"].target
    run = run_solver(rig.begin(), 0, target, {"restarts": False}, {}, 60, lambda: None)
    assert run["x_final"] == pytest.approx([2, 1], rel=1e-2)
    assert -2 <= run["f_final"] < -2 + 1e-4
    assert rig.paid() == run["evaluations"] + 1


def test_a_solver_of_one_call_at_a_time_is_the_same_under_parallel():
    arguments = PROBLEMS["branin"].problem, 0, BUILT_IN["cma_es"].target, {}, {}, 30, lambda: None
    alone, beside = (run_solver(*arguments, parallel=count) for count in (1, 4))
    assert (beside["parallel"], beside["f_final"]) == (1, alone["f_final"])
