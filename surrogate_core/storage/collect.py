"""From a plan and its journal to a tree of results."""

import json
import platform
from importlib.metadata import version

import xarray as xr

from surrogate_core.storage.fates import method_fates
from surrogate_core.storage.fit_results import fit_attributes, fit_groups
from surrogate_core.storage.journal import Journal
from surrogate_core.storage.run_results import run_attributes, run_groups
from surrogate_core.storage.variables import LONG_NAMES, dimension_names
from surrogate_core.study.plan import ExperimentPlan, Plan
from surrogate_core.study.study import FitExperiment

PACKAGES = ("surrogate-core", "numpy", "scipy", "scikit-learn", "numba", "xarray", "zarr", "dask")


def collect_tree(plan: Plan, journal: Journal) -> xr.DataTree:
    """Trials without a record are pending. Attributes keep the study's order; zarr does not."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
    children = {part.experiment.name: _experiment(part, journal) for part in plan.experiments}
    attributes = {
        "name": plan.study.path.stem,
        "study": plan.study.text,
        "versions": json.dumps(versions),
        "experiments": list(children),
    }
    return xr.DataTree(xr.Dataset(attrs=attributes), children)


def _experiment(plan: ExperimentPlan, journal: Journal) -> xr.DataTree:
    experiment = plan.experiment
    if isinstance(experiment, FitExperiment):
        attributes, groups = fit_attributes(experiment), fit_groups(experiment, plan, journal)
    else:
        attributes, groups = run_attributes(experiment), run_groups(experiment, plan, journal)
    attributes |= {"methods": list(experiment.methods), "noise": json.dumps(experiment.noise)}

    for label, method in experiment.methods.items():
        fates = method_fates(plan, label, journal)
        groups[label].attrs.update(
            statuses=json.dumps(fates.statuses),
            causes=json.dumps(fates.causes),
            use=method.use,
            params=json.dumps(method.params),
            swept=dimension_names(list(method.sweep)),
        )
    for group in groups.values():
        for name in LONG_NAMES.keys() & group.variables.keys():
            group[name].attrs["long_name"] = LONG_NAMES[name]
    children = {label: xr.DataTree(group) for label, group in groups.items()}
    return xr.DataTree(xr.Dataset(attrs=attributes), children)
