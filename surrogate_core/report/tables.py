"""The report's tables, as text."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from surrogate_core.analysis.contenders import leading_contenders, method_groups
from surrogate_core.analysis.scores import FLOOR, failures_last, gap_left, quantile
from surrogate_core.report.figures import PROFILE_TAUS
from surrogate_core.storage.fates import Fates


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    text_columns: int  # the leading columns; the others hold numbers


def fit_medians(experiment: xr.DataTree) -> Table:
    measures = {"rmse": "RMSE", "nrmse": "NRMSE", "max_error": "Max error", "seconds": "Seconds"}
    models, groups = leading_contenders(experiment, list(measures), 1), method_groups(experiment)
    any_model = next(iter(models.values()))
    places = ["problem", "train"] if "train" in any_model.dims else ["problem"]

    rows = []
    for position in np.ndindex(*(any_model.sizes[name] for name in places)):
        for label, model in models.items():
            fits = model.isel(dict(zip(places, position, strict=True)))
            medians = [_median(failures_last(fits[name], fits.status)) for name in measures]
            rows.append(
                [
                    *(str(fits[name].item()) for name in places),
                    label,
                    _usual_setting(fits, groups[label].attrs["swept"]),
                    *medians,
                    _unfinished(fits.status),
                ]
            )
    texts = [*(name.capitalize() for name in places), "Model", "Setting picked most often"]
    return Table([*texts, *measures.values(), "Failed"], rows, len(texts))


def run_medians(solvers: dict[str, xr.Dataset]) -> Table:
    rows = []
    for label, runs in solvers.items():
        gaps, ended = gap_left(runs), runs.status != "pending"
        solved = [
            f"{float((gaps <= tau).sum() / ended.sum()):.0%}" if ended.any() else "pending"
            for tau in PROFILE_TAUS
        ]
        costs = [
            _median(failures_last(runs[name], runs.status)) for name in ("evaluations", "seconds")
        ]
        rows.append([label, *solved, _median(gaps, FLOOR), *costs, _unfinished(runs.status)])
    shares = [f"Solved to {written}" for written in PROFILE_TAUS.values()]
    return Table(["Solver", *shares, "Gap left", "Calls", "Seconds", "Failed"], rows, 1)


def gaps_by_problem(solvers: dict[str, xr.Dataset]) -> Table:
    gaps = [gap_left(runs) for runs in solvers.values()]
    rows = [
        [str(problem), *(_median(gap.sel(problem=problem), FLOOR) for gap in gaps)]
        for problem in gaps[0].problem.values
    ]
    return Table(["Problem", *solvers], rows, 1)


def status_counts(fates: Sequence[Fates]) -> Table:
    rows = [
        [each.experiment, each.label, *(f"{count:,}" for count in each.statuses.values())]
        for each in fates
    ]
    return Table(["Experiment", "Method", *fates[0].statuses], rows, 2)


def failure_causes(fates: Sequence[Fates]) -> Table:
    rows = [
        [each.experiment, each.label, cause.text, cause.short_example, f"{cause.failures:,}"]
        for each in fates
        for cause in each.causes
    ]
    return Table(["Experiment", "Method", "Cause", "One such trial", "Count"], rows, 4)


def _median(values: xr.DataArray, floor: float = 0.0) -> str:
    median = float(quantile(values, 0.5, [str(name) for name in values.dims]))
    if np.isnan(median):
        return "pending"
    if np.isinf(median):
        return "failed"
    if median < floor:
        return f"< {floor:.0e}"
    return f"{median:,.0f}" if 100 <= median < 1e6 else f"{median:.3g}"


def _usual_setting(fits: xr.Dataset, swept: list[str]) -> str:
    ok = (fits.status == "ok").values
    if not swept or not ok.any():
        return ""
    columns = [np.broadcast_to(fits[name].values, ok.shape)[ok].tolist() for name in swept]
    values, count = Counter(zip(*columns, strict=True)).most_common(1)[0]
    described = ", ".join(f"{name} = {value}" for name, value in zip(swept, values, strict=True))
    return f"{described} ({count} of {ok.size} seeds)"


def _unfinished(status: xr.DataArray) -> str:
    pending = int((status == "pending").sum())
    failed = int((status != "ok").sum()) - pending
    return f"{failed:,} of {status.size:,}" + (f"; {pending:,} pending" if pending else "")
