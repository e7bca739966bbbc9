"""Py-BOBYQA, as a baseline."""

import warnings
from contextlib import suppress

import numpy as np
import pybobyqa

from surrogate_core.optimize.baselines.driver import Descent, Function, custom_method
from surrogate_core.optimize.baselines.driver import check_settings as check_settings


@custom_method("constraints", "projection", "noisy")
def py_bobyqa(fun: Function, descent: Descent, *, noisy: bool = False) -> None:
    """Minimise with Py-BOBYQA, which gets a convex set as the projection that our solver uses."""
    feasible, free, filled = descent.feasible, descent.free, descent.filled
    with suppress(np.linalg.LinAlgError), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "maxfun <= npt")  # the last restart is often short
        pybobyqa.solve(
            lambda z: fun(filled(z)),
            descent.start[free],
            bounds=(feasible.lower[free].clip(min=-1e20), feasible.upper[free].clip(max=1e20)),
            projections=None if feasible.is_box else [lambda z: feasible.project(filled(z))[free]],
            rhobeg=descent.radius,
            rhoend=min(descent.final_radius, descent.radius / 2),
            maxfun=descent.maxfev,
            objfun_has_noise=noisy,
            do_logging=False,
        )
