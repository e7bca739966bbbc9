import sys

import numpy as np
import pytest

from surrogate_core.sources.table.artefacts import suspected_code

NARROW, WIDE = np.linspace(0.6, 0.85, 20), np.geomspace(0.01, 60, 40)
RAMP = np.linspace(-3, 3, 41)


def suspect(*parts):
    y = np.hstack(parts).astype(float)
    return suspected_code(np.arange(len(y))[:, None], y)


@pytest.mark.parametrize("others", [NARROW, WIDE])
@pytest.mark.parametrize("code", [-1, -2, -99.9, -999.25, -9999, 999, 1e6, sys.float_info.max])
def test_a_repeated_code_is_found(others, code):
    assert suspect(others, [code] * 2) == suspect(others, [code] * 100) == code


def test_codes_do_not_hide_each_other():
    assert suspect(RAMP, [-9999, -9999, 9999, 9999]) == -9999
    assert suspect(NARROW, [-1, -1, -9999]) == -9999


@pytest.mark.parametrize(
    "y",
    [
        [*NARROW, *[0] * 30],
        [*NARROW, *[1e-12] * 30],
        [*NARROW, *[5] * 30],
        [*NARROW, -1],
        [*(RAMP - 40), *[-120] * 5],
        RAMP.clip(-1, 1),
        RAMP.clip(0),
        np.sign(RAMP),
        np.round(RAMP),
        (RAMP * 500).clip(-999, 999),
        np.repeat(np.exp([0, 7, 14, 21]), 2),
        np.repeat(10.0 ** np.arange(8), 2),
        [-1, -1, 1, 1],
    ],
)
def test_zeros_floors_caps_and_levels_are_data(y):
    assert suspect(y) is None


def test_replicates_of_one_run_are_no_repeated_code():
    x, y = np.array([[0], [0], [1], [2], [3]]), np.array([-1, -1, 0.6, 0.7, 0.8])
    assert suspected_code(x, y) is None
