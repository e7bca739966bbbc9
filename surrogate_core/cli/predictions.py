"""Filling a table of new points with predictions."""

import csv
import io
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from surrogate_core.analysis.contenders import problem_facts
from surrogate_core.analysis.model_selection import ChosenModel, ModelChooser
from surrogate_core.core.errors import InputError
from surrogate_core.notebook import open_results
from surrogate_core.pipeline.staleness import StudyNow
from surrogate_core.report.spreadsheet import as_text
from surrogate_core.results.folder import OutputFolder
from surrogate_core.sources.table.artefacts import refuse_totals
from surrogate_core.sources.table.columns import Columns
from surrogate_core.sources.table.files import read_sheet
from surrogate_core.sources.table.numbers import number
from surrogate_core.study.study import plugin_folder

FARTHEST = 1e12  # from the data, in widths of its range; further out, models overflow


def chosen_models(
    study: Path, out: Path | None, experiment: str | None, problem: str | None, model: str | None
) -> list[ChosenModel]:
    """For one problem or, unless one is named, for all the outputs of one table or simulator."""
    folder = OutputFolder.for_study(study, out)
    now = StudyNow(study, folder.root)
    folder.require_free_for(study)
    results = open_results(folder.root)
    fits = [name for name, part in results.children.items() if part.attrs["kind"] == "fit"]
    problems = []
    if problem is None and (name := experiment or (len(fits) == 1 and fits[0])) in fits:
        facts = problem_facts(results.children[str(name)])
        inputs, outputs = (
            {str(each[key]) for each in facts.values()} for key in ("inputs", "output")
        )
        problems = list(facts) if len(inputs) == 1 and len(outputs) == len(facts) else []
    part, first = results.problem_named(experiment, problems[0] if problems else problem, "fit")
    chooser = ModelChooser(part, Path(plugin_folder(study)))
    now.require_current(chooser, problems or [first])
    return [chooser.model(each, model) for each in problems or [first]]


def filled_table(path: Path, models: Sequence[ChosenModel], decimal: str | None) -> str:
    """CSV, in the file's own separator and decimal mark: its columns, then each model's."""
    inputs = models[0].inputs
    sheet = read_sheet(path, inputs)
    if not sheet.rows:
        raise InputError(f"{sheet.name}: There are no rows under the header.")
    columns = Columns(sheet, inputs, decimal)
    points = {name: columns.values(name) for name in inputs}
    refuse_totals(sheet, np.column_stack(list(points.values())), has_outputs=False)
    for (name, values), origin, side in zip(
        points.items(), models[0].origin, models[0].sides, strict=True
    ):
        columns.require(name, (~np.isnan(values)).tolist())
        for row in compress(sheet.rows, np.abs(values - origin) > FARTHEST * side):
            raise sheet.error(row, name, "This is too far outside the data to predict for.")

    def written(values: Sequence[float]) -> list[str]:
        return [f"{value:.10g}".replace(".", columns.decimal) for value in values]

    added = {}
    for model in models:
        try:
            values, deviations = model.predict(points, return_std=True)
        except Exception as error:  # a plug-in may raise anything
            raise InputError(
                f"{sheet.name}: '{model.label}' cannot predict here. {error}"
            ) from None
        added[f"{model.output}_predicted"] = written(values)
        added[f"{model.output}_std"] = written(deviations)
    is_outside = np.any([model.is_outside(points) for model in models], axis=0)
    added["outside_data"] = ["true" if each else "false" for each in is_outside]
    # An earlier prediction's columns are replaced.
    kept = [index for index, name in enumerate(sheet.header) if name not in added]

    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=(sheet.separator or ",").replace(" ", "\t"), lineterminator="\n"
    )
    writer.writerow(map(as_text, [*(sheet.header[index] for index in kept), *added]))
    for cells, *new in zip(sheet.rows.values(), *added.values(), strict=True):
        old = (cells[index] if index < len(cells) else "" for index in kept)
        writer.writerow(
            [*(as_text(c) if number(c, columns.decimal) is None else c for c in old), *new]
        )
    return text.getvalue()
