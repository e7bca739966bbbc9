"""The best point that a study has found for a problem."""

import xarray as xr

from surrogate_core.analysis.chosen_model import known_points
from surrogate_core.analysis.contenders import method_groups, problem_facts
from surrogate_core.arrays import Array
from surrogate_core.errors import InputError


class BestDesign(dict[str, float]):
    """The inputs by name, with the `value` there and who it was `found_by`."""

    def __init__(self, names: list[str], x: Array, value: float, found_by: str) -> None:
        super().__init__(zip(names, x.tolist(), strict=False))
        self.value, self.found_by = float(value), found_by

    def __repr__(self) -> str:
        return f"{super().__repr__()} gives {self.value:.6g} (found by {self.found_by})"


def best_design(experiment: xr.DataTree, problem: str) -> BestDesign:
    """The lowest returned point of any run or, where models were fitted, the lowest in the data."""
    names, found = problem_facts(experiment)[problem]["inputs"], []
    if experiment.attrs["kind"] == "fit":
        x, y = known_points(experiment, problem)
        found = [BestDesign(names, x[y.argmin()], y.min(), "the design")] if len(y) else []
    else:
        for label, group in method_groups(experiment).items():
            runs = group.sel(problem=problem)
            if runs.f_final.notnull().any():
                run = runs.isel(runs.f_final.argmin(...))
                found.append(BestDesign(names, run.x_final.values, run.f_final.item(), label))
    if not found:
        raise InputError(f"Nothing has finished on '{problem}' yet.")
    return min(found, key=lambda design: design.value)
