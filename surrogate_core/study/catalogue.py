"""The models and solvers that a study can name."""

from typing import NamedTuple


class Item(NamedTuple):
    target: str  # module:attribute
    description: str


MODELS = {
    "svr": Item("surrogate_core.models.svr:SVR", "support vector regression, solved exactly"),
    "kriging": Item("surrogate_core.models.kriging:Kriging", "ordinary kriging"),
    "svr_gp": Item("surrogate_core.models.svr_gp:SVRGP", "SVR plus kriging on its errors"),
}

SOLVERS = {
    "svr_trust_region": Item(
        "surrogate_core.optimize.trust_region:svr_trust_region", "a trust region with SVR models"
    ),
    "cobyqa": Item("surrogate_core.optimize.peers:cobyqa", "SciPy's COBYQA"),
    "nelder_mead": Item("surrogate_core.optimize.peers:nelder_mead", "SciPy's Nelder–Mead"),
}
