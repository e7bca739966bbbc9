"""The models and solvers that a study can name."""

from typing import NamedTuple


class Item(NamedTuple):
    target: str  # module:attribute
    description: str
    needs: str | None = None  # a module of the extra `peers`
    most_rows: int | None = None  # that a model can be fitted to


KERNEL_ROWS = 10_000  # a kernel method holds a few matrices with a row and a column for each


MODELS = {
    "auto": Item(
        "surrogate_core.models.auto:AutoSurrogate",
        "an average of GPs, with no settings",
        most_rows=KERNEL_ROWS,
    ),
    "svr": Item(
        "surrogate_core.models.svr:SVR",
        "support vector regression, solved exactly",
        most_rows=KERNEL_ROWS,
    ),
    "kriging": Item(
        "surrogate_core.models.kriging:Kriging", "ordinary kriging", most_rows=KERNEL_ROWS
    ),
    "svr_gp": Item(
        "surrogate_core.models.svr_gp:SVRGP",
        "SVR plus kriging on its errors",
        most_rows=KERNEL_ROWS,
    ),
    "smt_kriging": Item(
        "surrogate_core.models.smt_peer:SMTKriging", "SMT's KRG", needs="smt", most_rows=KERNEL_ROWS
    ),
    "sklearn_gp": Item(
        "surrogate_core.models.peers:ScikitGP",
        "scikit-learn's Gaussian process",
        most_rows=KERNEL_ROWS,
    ),
    "rbf": Item(
        "surrogate_core.models.peers:RadialBasis",
        "SciPy's radial basis functions",
        most_rows=KERNEL_ROWS,
    ),
    "quadratic": Item("surrogate_core.models.peers:response_surface", "a response surface"),
    "boosting": Item("surrogate_core.models.peers:boosting", "scikit-learn's gradient boosting"),
}

SOLVERS = {
    "svr_trust_region": Item(
        "surrogate_core.optimize.trust_region:svr_trust_region", "a trust region with SVR models"
    ),
    "cobyqa": Item("surrogate_core.optimize.peers:cobyqa", "SciPy's COBYQA"),
    "nelder_mead": Item("surrogate_core.optimize.peers:nelder_mead", "SciPy's Nelder–Mead"),
    "bobyqa": Item("surrogate_core.optimize.peers:bobyqa", "NLopt's BOBYQA", needs="nlopt"),
    "py_bobyqa": Item("surrogate_core.optimize.peers:py_bobyqa", "Py-BOBYQA", needs="pybobyqa"),
    "cma_es": Item("surrogate_core.optimize.peers:cma_es", "CMA-ES", needs="cma"),
}


def most_rows(target: str) -> int | None:
    """The most rows that the model `module:attribute` can be fitted to, if it is known."""
    return next((item.most_rows for item in MODELS.values() if item.target == target), None)
