"""Fair, resumable comparisons of surrogate models and derivative-free optimisers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from surrogate_core.system.caches import ensure_writable_caches

if TYPE_CHECKING:
    from surrogate_core.analysis.best_design import BestDesign as BestDesign
    from surrogate_core.analysis.ranking import Ranking as Ranking
    from surrogate_core.analysis.ranking import rank_methods as rank_methods
    from surrogate_core.analysis.verdict import Verdict as Verdict
    from surrogate_core.core.constraints import Ball as Ball
    from surrogate_core.core.constraints import Simplex as Simplex
    from surrogate_core.core.errors import InputError as InputError
    from surrogate_core.core.space import Space as Space
    from surrogate_core.core.suite_problem import SuiteProblem as SuiteProblem
    from surrogate_core.final_model.propagation import OutputDistribution as OutputDistribution
    from surrogate_core.final_model.surrogate import Surrogate as Surrogate
    from surrogate_core.models.auto.estimator import AutoSurrogate as AutoSurrogate
    from surrogate_core.models.gp.kriging import Kriging as Kriging
    from surrogate_core.models.svr.estimator import SVR as SVR
    from surrogate_core.models.svr_gp import SVRGP as SVRGP
    from surrogate_core.notebook import Results as Results
    from surrogate_core.notebook import open_results as open_results
    from surrogate_core.optimize.search.by_name import SurrogateSearch as SurrogateSearch
    from surrogate_core.optimize.solver import svr_trust_region as svr_trust_region
    from surrogate_core.optimize.tuning import Tuning as Tuning

# Loaded on first use, so that importing the package costs nothing.
_MODULES = {
    "BestDesign": "analysis.best_design",
    "InputError": "core.errors",
    "OutputDistribution": "final_model.propagation",
    "Ranking": "analysis.ranking",
    "Results": "notebook",
    "Space": "core.space",
    "SuiteProblem": "core.suite_problem",
    "Surrogate": "final_model.surrogate",
    "SurrogateSearch": "optimize.search.by_name",
    "Verdict": "analysis.verdict",
    "SVR": "models.svr.estimator",
    "SVRGP": "models.svr_gp",
    "AutoSurrogate": "models.auto.estimator",
    "Kriging": "models.gp.kriging",
    "Ball": "core.constraints",
    "Simplex": "core.constraints",
    "open_results": "notebook",
    "rank_methods": "analysis.ranking",
    "svr_trust_region": "optimize.solver",
    "Tuning": "optimize.tuning",
}
__all__ = list(_MODULES)

ensure_writable_caches()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
