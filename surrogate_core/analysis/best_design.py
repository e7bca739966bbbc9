"""The best point that a study has found for a problem."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from surrogate_core.analysis.contenders import setting_label
from surrogate_core.analysis.model_selection import ModelSelector
from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError
from surrogate_core.results.view import StoredExperiment, swept
from surrogate_core.sources.facts import ProblemFacts


class BestDesign(dict[str, float]):
    """The inputs of the best point, by name.

    Attributes
    ----------
    value : float
        The value there.
    found_by : str
        The solver that returned it, with its swept settings, or "the design".
    outputs : dict
        All the simulator's named outputs there, where a solver returned it.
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
        names: list[str],
        x: Array,
        value: float,
        found_by: str,
        outputs: dict[str, float] | None = None,
        seed: int | None = None,
        calls: int | None = None,
    ) -> None:
        super().__init__(zip(names, x.tolist(), strict=False))
        self.value, self.found_by, self.outputs = float(value), found_by, outputs or {}
        self.seed, self.calls = seed, calls

    def __repr__(self) -> str:
        return f"{super().__repr__()} gives {self.value:.6g} (found by {self.found_by})"


def best_design(experiment: StoredExperiment, problem: str) -> BestDesign:
    """Return the lowest point that any run returned or, for fits, the lowest in the data."""
    if experiment.is_fit:
        names = experiment.problems[problem].inputs
        x, y = ModelSelector(experiment).known_points(problem)
        found = BestDesign(names, x[y.argmin()], y.min(), "the design") if len(y) else None
    else:
        found = best_returned(experiment, [problem]).get(problem)
    if found is None:
        raise InputError(f"Nothing has finished on '{problem}' yet.")
    return found


def best_returned(experiment: StoredExperiment, problems: list[str]) -> dict[str, BestDesign]:
    """Return the lowest point that any run returned, for each of `problems` that has one."""
    facts, best = experiment.problems, dict[str, BestDesign]()
    for label, group in experiment.trials.items():
        for problem, design in _lowest_runs(label, group.sel(problem=problems), facts):
            if problem not in best or design.value < best[problem].value:
                best[problem] = design
    return {problem: best[problem] for problem in problems if problem in best}


def _lowest_runs(
    label: str, group: xr.Dataset, facts: dict[str, ProblemFacts]
) -> Iterator[tuple[str, BestDesign]]:
    """Yield one solver's best design on each problem, from a single read of the store."""
    dimensions = swept(group)
    kept = {"f_final", "x_final", "evaluations", "outputs_final"}.intersection(map(str, group))
    runs = group[sorted(kept)].load()
    runs = runs.isel(runs.f_final.fillna(np.inf).argmin(["seed", *dimensions]))
    names = runs.output.values.tolist() if "outputs_final" in runs else []
    for row in np.flatnonzero(np.isfinite(runs.f_final.values)):
        run = runs.isel(problem=row)
        values = run.outputs_final.values.tolist() if names else []
        yield (
            problem := run.problem.item(),
            BestDesign(
                facts[problem].inputs,
                run.x_final.values,
                run.f_final.item(),
                setting_label(label, dimensions, (run[name].values[()] for name in dimensions)),
                {name: v for name, v in zip(names, values, strict=True) if not np.isnan(v)},
                int(run.seed),
                int(run.evaluations),
            ),
        )
