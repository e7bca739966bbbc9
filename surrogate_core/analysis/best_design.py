"""The best point that a study has found for a problem."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from surrogate_core.analysis.contenders import setting_label
from surrogate_core.analysis.model_selection import ModelSelector
from surrogate_core.core.errors import InputError
from surrogate_core.core.inputs import Value
from surrogate_core.results.view import StoredExperiment, swept
from surrogate_core.sources.facts import ProblemFacts


class BestDesign(dict[str, Value]):
    """The inputs of the best point, by name. An integer is an int, and a category is its text.

    Attributes
    ----------
    value : float
        The value there.
    found_by : str
        The solver that returned it, with its swept settings, or "the design".
    outputs : dict
        All the simulator's named and derived outputs there, where a solver returned it.
    feasible : bool
        Whether it keeps the limits on the outputs. If no run found a point that does, this is the
        point with the least violation.
    violation : float
        The largest excess over a limit, as a share of that limit.
    seed, calls : int or None
        The seed of that run, and the number of calls that it made.

    Examples
    --------
    >>> best = open_results("results/spring").best_design()
    >>> list(best)
    ['wire_mm', 'coil_mm', 'turns']
    >>> best.found_by in ("svr_trust_region", "cobyqa")
    True
    """

    def __init__(
        self,
        inputs: dict[str, Value],
        value: float,
        found_by: str,
        outputs: dict[str, float] | None = None,
        seed: int | None = None,
        calls: int | None = None,
        violation: float = 0.0,
    ) -> None:
        super().__init__(inputs)
        self.value, self.found_by, self.outputs = float(value), found_by, outputs or {}
        self.seed, self.calls, self.violation, self.feasible = seed, calls, violation, not violation

    def __repr__(self) -> str:
        broken = ", but breaks a limit" * (not self.feasible)
        return f"{super().__repr__()} gives {self.value:.6g}{broken} (found by {self.found_by})"


def best_design(experiment: StoredExperiment, problem: str) -> BestDesign:
    """Return the best point that any run returned or, for fits, the best in the data."""
    facts, found = experiment.problems[problem], None
    if not experiment.is_fit:
        found = best_returned(experiment, [problem]).get(problem)
    elif len((known := ModelSelector(experiment).known_points(problem))[1]):
        x, y = (each[(facts.sign * known[1]).argmin()] for each in known)
        found = BestDesign(facts.space.named(x), y, "the design")
    if found is None:
        raise InputError(f"Nothing has finished on '{problem}' yet.")
    return found


def best_returned(experiment: StoredExperiment, problems: list[str]) -> dict[str, BestDesign]:
    """Return the best point that any run returned, for each of `problems` that has one."""
    facts, found = experiment.problems, {name: list[BestDesign]() for name in problems}
    for label, group in experiment.minimised.items():
        for problem, design in _best_runs(label, group.sel(problem=problems), facts):
            found[problem].append(design)
    return {
        name: min(designs, key=lambda each: (each.violation, facts[name].sign * each.value))
        for name, designs in found.items()
        if designs
    }


def _best_runs(
    label: str, group: xr.Dataset, facts: dict[str, ProblemFacts]
) -> Iterator[tuple[str, BestDesign]]:
    """Yield one solver's best design on each problem, from a single read of the store."""
    dimensions, wanted = swept(group), ["f_final", "x_final", "evaluations", "outputs_final"]
    runs = group[[name for name in (*wanted, "violation") if name in group]].load()
    violation = runs.violation if "violation" in runs else runs.f_final * np.nan
    has_feasible = runs.f_final.notnull().any(places := ["seed", *dimensions])
    loss = runs.f_final.where(has_feasible, violation).fillna(np.inf)
    runs = runs.assign(loss=loss, violation=violation.fillna(0)).isel(loss.argmin(places))
    names = runs.output.values.tolist() if "outputs_final" in runs else []
    for row in np.flatnonzero(np.isfinite(runs.loss.values)):
        run = runs.isel(problem=row)
        own, values = facts[run.problem.item()], run.outputs_final.values.tolist() if names else []
        outputs = {name: v for name, v in zip(names, values, strict=True) if not np.isnan(v)}
        value = outputs.get(own.output, np.nan) if run.violation else own.sign * run.f_final.item()
        found_by = setting_label(label, dimensions, (run[name].values[()] for name in dimensions))
        spent = int(run.seed), int(run.evaluations), float(run.violation)
        inputs = own.space.named(run.x_final.values)
        yield run.problem.item(), BestDesign(inputs, value, found_by, outputs, *spent)
