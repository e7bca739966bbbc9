"""The models, solvers and plug-in suites that a study can name: ours, and those of entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import NamedTuple

from surrogate_core.core.method import Kind, Method

KERNEL_ROWS = 10_000  # a kernel method holds a few matrices with a row and a column for each


def _model(target: str, about: str, needs: str = "", most_rows: int | None = KERNEL_ROWS) -> Method:
    return Method(f"surrogate_core.models.{target}", "model", about, needs, most_rows)


BUILT_IN = {
    "auto": _model("auto.estimator:AutoSurrogate", "an average of GPs, with no settings"),
    "svr": _model("svr.estimator:SVR", "support vector regression, solved exactly"),
    "kriging": _model("gp.kriging:Kriging", "ordinary kriging"),
    "svr_gp": _model("svr_gp:SVRGP", "SVR plus kriging on its errors"),
    "smt_kriging": _model("baselines.smt:SMTKriging", "SMT's KRG", needs="smt"),
    "sklearn_gp": _model("baselines.scikit_learn:ScikitGP", "scikit-learn's Gaussian process"),
    "rbf": _model("baselines.scipy:RadialBasis", "SciPy's radial basis functions"),
    "quadratic": _model(
        "baselines.scikit_learn:response_surface", "a response surface", most_rows=None
    ),
    "boosting": _model(
        "baselines.scikit_learn:boosting", "scikit-learn's gradient boosting", most_rows=None
    ),
    "svr_trust_region": Method(
        "surrogate_core.optimize.solver:svr_trust_region",
        "solver",
        "a trust region with SVR models",
    ),
    "surrogate_search": Method(
        "surrogate_core.optimize.search.optimizer:GlobalSearch",
        "solver",
        "a global search with Gaussian processes",
    ),
    "cobyqa": Method("surrogate_core.optimize.baselines.scipy:cobyqa", "solver", "SciPy's COBYQA"),
    "nelder_mead": Method(
        "surrogate_core.optimize.baselines.scipy:nelder_mead", "solver", "SciPy's Nelder–Mead"
    ),
    "cobyla": Method("surrogate_core.optimize.baselines.scipy:cobyla", "solver", "SciPy's COBYLA"),
    "bobyqa": Method(
        "surrogate_core.optimize.baselines.nlopt:bobyqa", "solver", "NLopt's BOBYQA", needs="nlopt"
    ),
    "py_bobyqa": Method(
        "surrogate_core.optimize.baselines.pybobyqa:py_bobyqa",
        "solver",
        "Py-BOBYQA",
        needs="pybobyqa",
    ),
    "cma_es": Method(
        "surrogate_core.optimize.baselines.cma:CMAES", "solver", "CMA-ES", needs="cma"
    ),
    "cobyqa_multistart": Method(
        "surrogate_core.optimize.baselines.multistart:cobyqa_multistart",
        "solver",
        "SciPy's COBYQA, restarted from anywhere in the box",
    ),
    "direct": Method(
        "surrogate_core.optimize.baselines.scipy_global:direct", "solver", "SciPy's DIRECT"
    ),
    "differential_evolution": Method(
        "surrogate_core.optimize.baselines.scipy_global:differential_evolution",
        "solver",
        "SciPy's differential evolution",
    ),
    "random_search": Method(
        "surrogate_core.optimize.baselines.random_search:RandomSearch",
        "solver",
        "uniform random points",
    ),
    "ngopt": Method(
        "surrogate_core.optimize.baselines.nevergrad:NGOpt",
        "solver",
        "Nevergrad's NGOpt",
        needs="nevergrad",
        extra="nevergrad",
    ),
    "optuna_gp": Method(
        "surrogate_core.optimize.baselines.optuna:OptunaGP",
        "solver",
        "Optuna's GP sampler",
        needs="optuna torch",
        extra="optuna-gp",
    ),
    "optuna_tpe": Method(
        "surrogate_core.optimize.baselines.optuna:OptunaTPE",
        "solver",
        "Optuna's TPE sampler",
        needs="optuna",
    ),
    "egobox": Method(
        "surrogate_core.optimize.baselines.egobox:egobox",
        "solver",
        "egobox's EGO with TREGO",
        needs="egobox",
    ),
    "nomad": Method(
        "surrogate_core.optimize.baselines.nomad:nomad",
        "solver",
        "NOMAD's mesh adaptive direct search",
        needs="PyNomad",
    ),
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


class Suite(NamedTuple):
    """A suite that a function builds. Naming one imports nothing."""

    target: str  # module:attribute
    description: str = ""
    needs: str = ""  # the module that it imports from an extra
    extra: str = ""


def _bbob(name: str, description: str) -> Suite:
    return Suite(f"surrogate_core.problems.suites.bbob:{name}", description, "cocoex", "bbob")


OUR_SUITES = {
    "bbob": _bbob("bbob", "COCO's 24 noiseless functions"),
    "bbob_noisy": _bbob("bbob_noisy", "COCO's 30 noisy functions"),
    "bbob_constrained": _bbob("bbob_constrained", "COCO's 54 constrained functions"),
    "bbob_mixint": _bbob("bbob_mixint", "COCO's 24 mixed-integer functions"),
    "cutest": Suite(
        "surrogate_core.problems.suites.cutest:cutest",
        "CUTEst's problems, from S2MPJ",
        "optiprofiler",
        "cutest",
    ),
    "uqtestfuns": Suite(
        "surrogate_core.problems.suites.uqtestfuns:uqtestfuns",
        "UQTestFuns' functions, for models",
        "uqtestfuns",
        "uqtestfuns",
    ),
}


@cache
def registered_suites() -> dict[str, Suite]:
    """Return the plug-in suites by name. An entry point cannot replace one of ours."""
    found = dict(OUR_SUITES)
    for entry in sorted(entry_points(group="surrogate_core.suites"), key=lambda each: each.value):
        description = f"from {entry.dist.name}" if entry.dist else ""
        found.setdefault(entry.name, Suite(f"{entry.module}:{entry.attr}", description))
    return found
