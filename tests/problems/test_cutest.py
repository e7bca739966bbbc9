"""CUTEst and UQTestFuns, against their packages' own values and published optima."""

import numpy as np
import pytest
import uqtestfuns as library
from optiprofiler.problem_libs.s2mpj import s2mpj_load, s2mpj_select

from surrogate_core.core.errors import SettingError
from surrogate_core.problems.suites.cutest import EQUALITY_TOLERANCE, TYPES, cutest
from surrogate_core.problems.suites.uqtestfuns import uqtestfuns
from surrogate_core.study.load import load_study
from surrogate_core.study.registry import BUILT_IN
from surrogate_core.trials.run import run_solver


def test_a_selection_is_optiprofilers():
    theirs = s2mpj_select({"ptype": "ul", "mindim": 3, "maxdim": 6})
    assert sorted(cutest(["unconstrained", "linear"], 3, 6)) == sorted(theirs)
    with pytest.raises(SettingError, match="Did you mean 'ROSENBR'"):
        cutest(names="rosenbr")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_values_are_those_of_s2mpj_to_the_last_bit():
    rng = np.random.default_rng(0)
    for name, build in list(cutest([*TYPES.values()], max_inputs=6).items())[::3]:
        ours, theirs = build(), s2mpj_load(name)
        x = theirs.x0 + 0.01 * rng.random(theirs.n)
        np.testing.assert_equal(ours.objective(x), theirs.fun(x), name)
        if theirs.mnlcon:
            equalities = np.append(theirs.ceq(x), -theirs.ceq(x)) - EQUALITY_TOLERANCE
            np.testing.assert_equal(ours.inequalities(x), np.append(theirs.cub(x), equalities))


@pytest.mark.parametrize("solver", ["cobyqa", "cobyla"])
def test_peers_find_the_optima_of_hock_and_schittkowski(write, solver):
    # A half-open box, a linear equality, a fixed input, and nonlinear constraints of both kinds.
    optima = {"HS4": 8 / 3, "HS28": 0, "HS35MOD": 0.25, "HS71": 17.0140173, "ARWHEAD_100": None}
    entry = f"{{cutest: {{params: {{names: {list(optima)}}}}}}}"
    study = load_study(write(f"experiments: {{e: {{problems: {entry}, solvers: cobyqa}}}}"))
    *problems, sized = study.experiments[0].problems.items()
    assert (sized[1].space.inputs, sized[1].coordinates["function"]) == (100, "ARWHEAD")
    for name, problem in problems:
        result = run_solver(problem, 0, BUILT_IN[solver].target, {}, {}, 120, lambda: None)
        assert result["f_final"] == pytest.approx(optima[name], abs=1e-4)
        assert np.isnan(problem.minimum)


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_uqtestfuns_are_posed_on_a_box_with_their_own_values():
    members = uqtestfuns(names=["Borehole", "SobolG"], dimension=3)
    assert list(members) == ["Borehole", "SobolG_3"]
    box = np.array((borehole := members["Borehole"]()).bounds)
    assert box[0] == pytest.approx([0.05, 0.15], abs=1e-4)  # the usual range of the radius
    assert borehole.objective(box.mean(axis=1)) == library.Borehole()(box.mean(axis=1)[None])[0]
    for build in uqtestfuns(max_inputs=4, dimension=3).values():
        assert np.isfinite([*map((each := build()).objective, np.transpose(each.bounds))]).all()
