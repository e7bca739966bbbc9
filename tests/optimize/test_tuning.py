"""The solver's constants, as settings."""

import re
from dataclasses import FrozenInstanceError, fields
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import rosen

import surrogate_core.optimize
from surrogate_core import InputError, Tuning, open_results, svr_trust_region
from surrogate_core.optimize.solver import check_settings
from surrogate_core.problems.more_wild import MORE_WILD
from surrogate_core.study.load import load_study


def calls(**options):
    return svr_trust_region(rosen, [-1.2, 1], maxfev=60, **options).history_x.tolist()


def test_three_ways_to_set_a_constant_agree_and_change_the_run():
    changed = calls(tuning=Tuning(shaping=0.4))
    assert changed == calls(tuning={"shaping": 0.4}) == calls(tuning__shaping=0.4)
    assert changed != calls() == calls(tuning=Tuning())
    assert calls(tuning={"shaping": 0.1}, tuning__shaping=0.4) == changed
    assert calls(variant="paper", tuning__paper_grow=3) != calls(variant="paper")


def test_every_field_is_documented_and_read():
    folder = Path(surrogate_core.optimize.__file__).parent
    source = "".join(path.read_text(encoding="utf-8") for path in folder.rglob("*.py"))
    for name in (field.name for field in fields(Tuning)):
        assert re.search(rf'\n    {name}: .*\n    """', source), name
        assert re.search(rf"tuning\.{name.removeprefix('rough_')}\b", source), name


def test_rough_fields_replace_their_namesakes_near_a_kink():
    tuning = Tuning(shrink=0.6, rough_shrink=0.9, grow=3)
    assert (tuning.shrink, tuning.near_kink.shrink, tuning.near_kink.grow) == (0.6, 0.9, 3)
    with pytest.raises(FrozenInstanceError):
        tuning.grow = 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tuning__shrnk": 0.5}, "Did you mean 'shrink'"),
        ({"tuning": {"shrnk": 0.5}}, "Did you mean 'shrink'"),
        ({"tuning": 3}, "must map names"),
        ({"tuning__grow": 0}, "grow must be a number above 0"),
        ({"tuning__grow": np.nan}, "grow must be a number above 0"),
        ({"tuning__extra_points": 2.5}, "must be a whole number"),
    ],
)
def test_a_wrong_name_or_value_is_refused(settings, message):
    for check in (check_settings, calls):
        with pytest.raises(ValueError, match=message):
            check(**settings)


STUDY = """
seeds: 1
experiments:
  shapes:
    problems: [mw07_rosenbrock]
    budget: 40
    solvers:
      svr_trust_region:
        params: {tuning: {grow: 3}}
        sweep: {tuning__shaping: [0.1, 0.4]}
"""


@pytest.mark.slow
def test_a_study_sweeps_a_constant(surrogate, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    surrogate("run", "study.yaml", "--workers", 1, cwd=tmp_path)
    runs = open_results(tmp_path / "results" / "study")["shapes/svr_trust_region"]
    problem = MORE_WILD["mw07_rosenbrock"]
    for shaping in (0.1, 0.4):
        tuning = Tuning(grow=3, shaping=shaping)
        alone = svr_trust_region(problem, problem.start, maxfev=40, tuning=tuning)
        assert runs.f_final.sel(tuning__shaping=shaping).item() == alone.fun
    assert len(np.unique(runs.f_final)) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tuning__shaping", "tuning__shapin", "Did you mean 'shaping'"),
        ("tuning__shaping", "raduis", "Did you mean 'radius'"),
        ("tuning__shaping", "colour", "colour is not a setting"),
        ("grow: 3", "gorw: 3", "Did you mean 'grow'"),
        ("0.4]", "-0.4]", "shaping must be a number above 0"),
    ],
)
def test_a_study_refuses_a_wrong_constant(write, old, new, message):
    with pytest.raises(InputError, match=message):
        load_study(write(STUDY.replace(old, new)))
