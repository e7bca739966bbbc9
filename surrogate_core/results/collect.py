"""Collecting the records of a plan's tasks into a tree of results."""

import json
import os
import platform
from importlib.metadata import version
from typing import Any

import xarray as xr

from surrogate_core.journal.journal import Journal
from surrogate_core.journal.machines import stored_machines
from surrogate_core.journal.status_counts import count_method_statuses
from surrogate_core.results.fit_results import fit_attributes, fit_facts, fit_groups
from surrogate_core.results.grid import problem_coordinates
from surrogate_core.results.run_results import RunScorer, run_attributes, run_groups
from surrogate_core.results.variables import described, dimension_names
from surrogate_core.sources.facts import facts_of
from surrogate_core.study.planning.plan import ExperimentPlan, Plan
from surrogate_core.study.study import ConfiguredMethod, FitExperiment

PACKAGES = ("surrogate-core", "numpy", "scipy", "scikit-learn", "numba", "xarray", "zarr", "dask")


def collect_tree(plan: Plan, journal: Journal, score: RunScorer) -> xr.DataTree:
    """Return the results, in which trials without a record are pending. `view.py` reads them."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
    libraries = [block.origin.code.libraries for block in plan.work]
    libraries += [p.source.packages for e in plan.study.experiments for p in e.problems.values()]
    versions |= {
        name: found.split()[0]
        for each in libraries
        for name, found in each.items()
        if found and name not in (*versions, "sklearn")
    }
    children = {p.experiment.name: _experiment(p, journal, score) for p in plan.experiments}
    attributes = {
        "name": plan.study.path.stem,
        "study": plan.study.text,
        "versions": json.dumps(versions),
        "machines": json.dumps(stored_machines(journal.folder)),
        # From the output folder, so that the two can move together.
        "study_folder": os.path.relpath(plan.study.folder, journal.folder.parent.resolve()),
        "experiments": list(children),
    }
    return xr.DataTree(xr.Dataset(attrs=attributes), children)


def _experiment(plan: ExperimentPlan, journal: Journal, score: RunScorer) -> xr.DataTree:
    experiment = plan.experiment
    facts = {label: facts_of(problem) for label, problem in experiment.problems.items()}
    if isinstance(experiment, FitExperiment):
        attributes, groups = fit_attributes(experiment), fit_groups(experiment, plan, journal)
        facts = {k: facts[k] | fit_facts(experiment, p) for k, p in experiment.problems.items()}
    else:
        attributes, groups = (
            run_attributes(experiment),
            run_groups(experiment, plan, journal, score),
        )
    attributes |= {"methods": list(experiment.methods), "noise": json.dumps(experiment.noise)}
    attributes["problems"] = json.dumps(facts)

    for label, method in experiment.methods.items():
        counts = count_method_statuses(plan, label, journal)
        groups[label].attrs.update(
            statuses=json.dumps(counts.statuses),
            causes=json.dumps(counts.causes),
            use=method.use,
            target=method.method.target,
            sweep=json.dumps(_sweep(method)),
            params=json.dumps(method.params),
            swept=dimension_names(list(method.sweep)),
        )
    coordinates = problem_coordinates(experiment)
    groups = {label: group.assign_coords(coordinates) for label, group in groups.items()}
    for group in groups.values():
        for name, variable in group.variables.items():
            variable.attrs = described(str(name)) | variable.attrs
    children = {label: xr.DataTree(group) for label, group in groups.items()}
    return xr.DataTree(xr.Dataset(attrs=attributes), children)


def _sweep(method: ConfiguredMethod) -> dict[str, Any]:
    """Return each swept list, since a coordinate may hold it only as text. A range is None."""
    return {
        name: list(values) if isinstance(values, tuple) else None
        for name, values in method.sweep.items()
    }
