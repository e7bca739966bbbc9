"""The models and solvers that a study can name: ours, their peers, and those of entry points."""

from functools import cache, partial
from importlib.metadata import entry_points

from surrogate_core.core.method import Kind, Method

# A kernel method holds a few matrices with a row and a column for each point.
_kernel_model = partial(Method, most_rows=10_000)

BUILT_IN = {
    "auto": _kernel_model(
        "surrogate_core.models.auto.estimator:AutoSurrogate",
        "model",
        "an average of GPs, with no settings",
    ),
    "svr": _kernel_model(
        "surrogate_core.models.svr.estimator:SVR",
        "model",
        "support vector regression, solved exactly",
    ),
    "kriging": _kernel_model(
        "surrogate_core.models.gp.kriging:Kriging", "model", "ordinary kriging"
    ),
    "svr_gp": _kernel_model(
        "surrogate_core.models.svr_gp:SVRGP", "model", "SVR plus kriging on its errors"
    ),
    "smt_kriging": _kernel_model(
        "surrogate_core.models.baselines.smt:SMTKriging", "model", "SMT's KRG", needs="smt"
    ),
    "sklearn_gp": _kernel_model(
        "surrogate_core.models.baselines.scikit_learn:ScikitGP",
        "model",
        "scikit-learn's Gaussian process",
    ),
    "rbf": _kernel_model(
        "surrogate_core.models.baselines.scipy:RadialBasis",
        "model",
        "SciPy's radial basis functions",
    ),
    "quadratic": Method(
        "surrogate_core.models.baselines.scikit_learn:response_surface",
        "model",
        "a response surface",
    ),
    "boosting": Method(
        "surrogate_core.models.baselines.scikit_learn:boosting",
        "model",
        "scikit-learn's gradient boosting",
    ),
    "svr_trust_region": Method(
        "surrogate_core.optimize.trust_region:svr_trust_region",
        "solver",
        "a trust region with SVR models",
    ),
    "cobyqa": Method("surrogate_core.optimize.peers:cobyqa", "solver", "SciPy's COBYQA"),
    "nelder_mead": Method(
        "surrogate_core.optimize.peers:nelder_mead", "solver", "SciPy's Nelder–Mead"
    ),
    "bobyqa": Method(
        "surrogate_core.optimize.peers:bobyqa", "solver", "NLopt's BOBYQA", needs="nlopt"
    ),
    "py_bobyqa": Method(
        "surrogate_core.optimize.peers:py_bobyqa", "solver", "Py-BOBYQA", needs="pybobyqa"
    ),
    "cma_es": Method("surrogate_core.optimize.peers:cma_es", "solver", "CMA-ES", needs="cma"),
}


@cache
def registered(kind: Kind) -> dict[str, Method]:
    """Return the methods of one kind by name. An entry point cannot replace a built-in method."""
    found = {name: method for name, method in BUILT_IN.items() if method.kind == kind}
    for entry in sorted(entry_points(group=f"surrogate_core.{kind}s"), key=lambda each: each.value):
        description = f"{entry.name} from {entry.dist.name}" if entry.dist else entry.name
        found.setdefault(entry.name, Method(f"{entry.module}:{entry.attr}", kind, description))
    return found


def method_named(use: str, kind: Kind) -> Method:
    """Return the method that a study's `use` names: a registered one, or `module:attribute`."""
    if use in BUILT_IN and BUILT_IN[use].kind == kind:  # reading entry points takes time
        return BUILT_IN[use]
    same = (method for method in BUILT_IN.values() if (method.target, method.kind) == (use, kind))
    return next(same, Method(use, kind, use)) if ":" in use else registered(kind)[use]
