"""Writes the runs on COCO's suites as its logger would have, so that cocopp reads them.

The format is COCO's "bbob-new2". A `.info` file lists the runs of one function. For each dimension,
a `.dat` file has a line for each call that improved on the best, and a `.tdat` file has the best
after set numbers of calls. The store holds thinned curves, so the lines come from the journal.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from surrogate_core.analysis.contenders import contenders
from surrogate_core.analysis.run_scores import round_budgets
from surrogate_core.analysis.testbeds import Testbed, testbeds_of
from surrogate_core.analysis.wording import counted
from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError, one_of
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Status
from surrogate_core.results.variables import free_names
from surrogate_core.results.view import StoredExperiment, StoredStudy
from surrogate_core.study.planning.block import KEY

SUITES = ("bbob", "bbob_noisy", "bbob_constrained", "bbob_mixint")  # COCO spells them with a dash
NO_VALUE = 3e21  # what COCO writes for an infinite value
LINES_PER_DECADE = 20  # of calls, in a .tdat file


class CocoExport(NamedTuple):
    """The outcome of an export."""

    folders: list[list[Path]]  # the solvers' folders, in lists that cocopp can compare
    notes: list[str]


class _Run(NamedTuple):
    """One run's history: the calls that improved, from the first, and the gaps that they left."""

    instance: int
    minimum: float
    calls: int
    improved_at: Array
    gaps: Array

    def lines(self, at: Any, has_constraints: bool) -> Iterator[str]:
        """Yield the header, and the best so far after each of these calls and after the last."""
        yield (
            "% f evaluations | g evaluations | best noise-free fitness - Fopt "
            f"({self.minimum:.12e}) | best noise-free fitness | best noise-free fitness"
        )
        calls = np.unique([*at[at < self.calls], self.calls]).astype(int)
        gaps = self.gaps[self.improved_at.searchsorted(calls, side="right") - 1]
        for call, gap in zip(calls.tolist(), gaps.tolist(), strict=True):
            value = f"{gap + self.minimum:+.9e}"
            yield f"{call} {call * has_constraints} {gap:+.9e} {value} {value}"


def coco_experiment(study: StoredStudy, name: str | None) -> StoredExperiment:
    """Return the experiment that is named, or else the only one that has runs on COCO's suites."""
    parts = study.experiments
    fitting = [each for each, part in parts.items() if _coco_testbeds(part)]
    if name and one_of("experiment", name, list(parts)) not in fitting:
        raise InputError(f"The experiment {name!r} runs no solver on COCO's suites, such as bbob.")
    if not fitting:
        raise InputError("No experiment runs solvers on COCO's suites, such as bbob.")
    return parts[one_of("experiment", name, fitting)]


def write_coco(experiment: StoredExperiment, journal: Journal, folder: Path) -> CocoExport:
    """Write a folder for each solver into `folder`, which appears whole or not at all.

    cocopp would pool different suites and noise levels, so each testbed gets a folder.
    """
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists, and is left as it is. Give a new or an empty folder.")
    testbeds, solvers = _coco_testbeds(experiment), dict(_solvers(experiment))
    problems = [name for each in testbeds for name in each.problems.index]
    statuses = pd.concat(each.status.sel(problem=problems).to_series() for each in solvers.values())
    if not len(finished := statuses[statuses != "pending"]):
        raise InputError("No run on COCO's suites has finished. Run the study first.")
    parents = _folder_names([each.name for each in testbeds]) if len(testbeds) > 1 else [""]
    names = _folder_names(list(solvers))

    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=folder.absolute().parent) as drafts:
        draft = Path(drafts, "coco")
        for parent, testbed in zip(parents, testbeds, strict=True):
            for name, runs in zip(names, solvers.values(), strict=True):
                _write_solver(draft / parent / name, runs, testbed.problems, journal)
        draft.replace(folder.resolve())

    notes = [f"Wrote {counted(len(finished), 'run')} to {folder}."]
    if failed := int((finished != "ok").sum()):
        notes.append(f"{failed:,} of them failed, and count as spending the budget to no avail.")
    if pending := len(statuses) - len(finished):
        notes.append(
            f"Left out, so that solvers may differ in their instances: {pending:,} pending."
        )
    if others := len(experiment.problems) - len(problems):
        notes.append(f"Left out, as no part of COCO's suites: {counted(others, 'problem')}.")
    written = ([*filter(Path.exists, (folder / each / name for name in names))] for each in parents)
    return CocoExport(list(filter(None, written)), notes)


def _coco_testbeds(experiment: StoredExperiment) -> list[Testbed]:
    return [each for each in testbeds_of(experiment) if each.suite in SUITES]


def _solvers(experiment: StoredExperiment) -> Iterator[tuple[str, xr.Dataset]]:
    """Yield the label and the runs of each solver, and of each setting of a swept one."""
    variables = ["trial", "f_reference", "budget"]
    for settings in contenders(experiment, variables).values():
        for position, label in enumerate(settings.label.values.tolist()):
            runs = settings.isel(label=position).reset_coords(drop=True)
            yield label, runs.transpose("problem", "seed")


def _folder_names(labels: list[str]) -> list[str]:
    """Return distinct names that are safe as folders, and in the LaTeX that cocopp writes."""
    words = ("-".join(re.findall(r"[A-Za-z0-9][\w.]*", each, re.ASCII))[:100] for each in labels)
    return free_names([each or "solver" for each in words], ())


def _write_solver(folder: Path, runs: xr.Dataset, problems: pd.DataFrame, journal: Journal) -> None:
    suite = problems["suite"].iloc[0].replace("_", "-")
    for function, of_function in problems.groupby("function_id"):
        index, number = [], int(function)
        for inputs, instances in of_function.groupby("dimension"):
            if not (
                histories := list(_runs(runs.sel(problem=instances.index), instances, journal))
            ):
                continue
            stem = f"data_f{number}/bbobexp_f{number}_DIM{inputs}"
            _write_data(folder / stem, histories, inputs, suite == "bbob-constrained")
            ends = (f"{run.instance}:{run.calls}|{run.gaps[-1]:.1e}" for run in histories)
            index += [
                f"suite = '{suite}', funcId = {number}, DIM = {inputs}, Precision = 1.000e-08, "
                f"algId = '{folder.name}', logger = 'bbob', data_format = 'bbob-new2'",
                "% Exported by surrogate-core",
                ", ".join([f"{stem}.dat", *ends]),
            ]
        if index:
            (folder / f"bbobexp_f{number}.info").write_text("\n".join(index) + "\n")


def _write_data(stem: Path, runs: list[_Run], inputs: int, has_constraints: bool) -> None:
    """Write the .dat and the .tdat file of one function in one dimension."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    most = max(run.calls for run in runs)
    evenly = np.floor(10 ** np.arange(0, np.log10(most), 1 / LINES_PER_DECADE))
    set_calls = np.append(evenly, inputs * round_budgets(most / inputs))
    for suffix, calls in ((".dat", None), (".tdat", set_calls)):
        with stem.with_suffix(suffix).open("w") as stream:
            for run in runs:
                lines = run.lines(run.improved_at if calls is None else calls, has_constraints)
                stream.writelines(f"{line}\n" for line in lines)


def _runs(runs: xr.Dataset, problems: pd.DataFrame, journal: Journal) -> Iterator[_Run]:
    """Yield the finished runs' histories. One that failed spends its budget to no avail."""
    keys = np.array(list(map(bytes.fromhex, runs.trial.values.ravel())), KEY)
    records = dict(journal.records(journal.ever_found(keys)))
    instances, minima, budgets = (
        problems["instance"].values,
        runs.f_reference.values,
        runs.budget.values,
    )
    for position, status in enumerate(runs.status.values.ravel()):
        if status == "pending":
            continue
        row = position // runs.sizes["seed"]
        run = {"evaluations": budgets[row], "improved_at": np.empty(0), "improved_to": np.empty(0)}
        if status == "ok":
            if position not in records or records[position].status is not Status.ok:
                raise InputError(
                    f"{journal.folder} lacks runs of the results. Run the study again."
                )
            run = records[position].result()
        at, gaps = run["improved_at"], (run["improved_to"] - minima[row]).clip(0, NO_VALUE)
        if 1 not in at[:1]:  # cocopp needs a line for the first call
            at, gaps = np.append(1, at), np.append(NO_VALUE, gaps)
        yield _Run(int(instances[row]), minima[row], max(int(run["evaluations"]), 1), at, gaps)
