"""The testbeds of an experiment: its suites that come in several sizes, as COCO's do."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from surrogate_core.results.view import StoredExperiment
from surrogate_core.study.resolving.variants import labelled

_STANDARD = ["suite", "function", "function_id", "function_group", "dimension", "instance"]


class Testbed(NamedTuple):
    """A testbed is one suite at one level of noise. Runtimes are never pooled across testbeds."""

    name: str  # empty if the experiment has only one
    problems: pd.DataFrame  # their coordinates by label, and the `title` that instances share

    @property
    def suite(self) -> str:
        return self.problems["suite"].iloc[0]

    def by(self, *columns: str) -> Iterator[tuple[tuple[Any, ...], list[str]]]:
        """Yield each combination of values in these columns, with the labels of its problems."""
        for key, rows in self.problems.groupby(list(columns), sort=False):
            yield key, rows.index.tolist()


def testbeds_of(experiment: StoredExperiment) -> list[Testbed]:
    """Return the suites with known minima whose functions have groups, or share several sizes."""
    problems, levels, found = experiment.coordinates, experiment.noise_levels, []
    if experiment.is_fit or not {"suite", "dimension"} <= set(problems):
        return []
    others = problems.columns.difference(
        [*_STANDARD, *experiment.noise_coordinates.values()], sort=False
    )
    problems = problems.reindex(columns=[*_STANDARD, *others])
    keys = [problems["suite"], *(levels[kind] for kind in levels)]
    for (suite, *noise), rows in problems.groupby(keys, sort=False):
        sizes = pd.to_numeric(rows["dimension"], errors="coerce")
        facts = [experiment.problems[name] for name in rows.index]
        is_scored = all(each.has_known_minimum and not each.is_own for each in facts)
        if not (is_scored and ((sizes >= 1) & (sizes % 1 == 0)).all()):
            continue
        titles = [_title(row, others) for row in rows.to_dict("records")]
        rows = rows.assign(dimension=sizes.astype(int), title=titles)
        is_grid = 1 < sizes.nunique() == rows.groupby("title")["dimension"].nunique().min()
        if is_grid or rows["function_group"].notna().all():
            words = (f"{kind} noise {level:g}" for kind, level in zip(levels, noise, strict=True))
            rows = rows.sort_values("dimension", kind="stable")
            found.append(Testbed(", ".join([suite, *words]), rows))
    return found if len(found) > 1 else [each._replace(name="") for each in found]


def _title(problem: dict[str, object], settings: pd.Index) -> str:
    """Return COCO's name for a problem's function, such as f12, or else the suite's own."""
    number = problem["function_id"]
    is_numbered = isinstance(number, int | float) and pd.notna(number)
    name = f"f{number:g}" if is_numbered else str(problem["function"])
    return labelled(name, {each: problem[each] for each in settings if pd.notna(problem[each])})
