"""Fair, resumable comparisons of surrogate models and derivative-free optimisers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surrogate_core.analysis.best_design import BestDesign
    from surrogate_core.analysis.ranking import Ranking, rank_methods
    from surrogate_core.analysis.verdict import Verdict
    from surrogate_core.core.constraints import Ball, Simplex
    from surrogate_core.core.errors import InputError
    from surrogate_core.core.evaluation import Evaluation
    from surrogate_core.core.optimizer import Optimizer
    from surrogate_core.core.space import Space
    from surrogate_core.models.auto import AutoSurrogate
    from surrogate_core.models.kriging import Kriging
    from surrogate_core.models.svr import SVR
    from surrogate_core.models.svr_gp import SVRGP
    from surrogate_core.notebook import Results, open_results
    from surrogate_core.optimize.trust_region import svr_trust_region
    from surrogate_core.trials.final_model import Surrogate

__all__ = [
    "SVR",
    "SVRGP",
    "AutoSurrogate",
    "Ball",
    "BestDesign",
    "Evaluation",
    "InputError",
    "Kriging",
    "Optimizer",
    "Ranking",
    "Results",
    "Simplex",
    "Space",
    "Surrogate",
    "Verdict",
    "open_results",
    "rank_methods",
    "svr_trust_region",
]

# Loaded on first use, so that importing the package costs nothing.
_MODULES = {
    "BestDesign": "analysis.best_design",
    "Evaluation": "core.evaluation",
    "InputError": "core.errors",
    "Optimizer": "core.optimizer",
    "Ranking": "analysis.ranking",
    "Results": "notebook",
    "Space": "core.space",
    "Surrogate": "trials.final_model",
    "Verdict": "analysis.verdict",
    "SVR": "models.svr",
    "SVRGP": "models.svr_gp",
    "AutoSurrogate": "models.auto",
    "Kriging": "models.kriging",
    "Ball": "core.constraints",
    "Simplex": "core.constraints",
    "open_results": "notebook",
    "rank_methods": "analysis.ranking",
    "svr_trust_region": "optimize.trust_region",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
