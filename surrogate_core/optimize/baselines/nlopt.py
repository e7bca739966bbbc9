"""NLopt's BOBYQA, as a baseline."""

from contextlib import suppress

import nlopt

from surrogate_core.optimize.baselines.driver import Descent, Function, custom_method
from surrogate_core.optimize.baselines.driver import check_settings as check_settings


@custom_method()
def bobyqa(fun: Function, descent: Descent) -> None:
    """Minimise with NLopt's BOBYQA."""
    solver = nlopt.opt(nlopt.LN_BOBYQA, len(descent.start))
    solver.set_lower_bounds(descent.box.lb)
    solver.set_upper_bounds(descent.box.ub)
    solver.set_min_objective(lambda z, _gradient: fun(z))
    solver.set_initial_step(descent.radius)
    solver.set_xtol_abs(descent.final_radius)
    solver.set_maxeval(descent.maxfev)
    with suppress(nlopt.RoundoffLimited, nlopt.runtime_error):
        solver.optimize(descent.start)
