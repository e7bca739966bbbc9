"""Finding the models that `predict` and `export` are asked for."""

import sys
from pathlib import Path

from surrogate_core.analysis.final_models import FinalModels
from surrogate_core.core.errors import InputError, printable
from surrogate_core.final_model.surrogate import Surrogate
from surrogate_core.results.folder import OutputFolder


def chosen_models(
    study: Path,
    out: Path | None,
    experiment: str | None,
    problem: str | None,
    model: str | None,
    takes_several: bool = False,
) -> list[Surrogate]:
    """Return the model of one problem or, with `takes_several`, of each output of one source.

    `study` is a study file, whose results must be current, or else an output folder.
    """
    models = _models_of(study, out)
    problems = _outputs_of_one_source(models, experiment) if takes_several and not problem else []
    name, first = models.named(experiment, problems[0] if problems else problem)
    if study.is_file():
        from surrogate_core.pipeline.staleness import StudyNow

        StudyNow(study, models.folder.root).require_current(models, name, problems or [first])
    return [models.model(name, each, model) for each in problems or [first]]


def _models_of(study: Path, out: Path | None) -> FinalModels:
    if study.is_dir():
        if out:
            raise InputError(f"{study} is taken for the output folder, so leave out --out.")
        return FinalModels(OutputFolder(study))
    folder = OutputFolder.for_study(study, out)
    if not (study.is_file() or folder.store.exists() or folder.models.exists()):
        raise InputError(f"There is no study file or output folder {study}.")
    folder.require_free_for(study)
    if study.is_file():
        from surrogate_core.study.study import plugin_folder

        return FinalModels(folder, plugin_folder=Path(plugin_folder(study)))
    note = f"There is no {study}, so the results in {folder.root} are used as they are."
    print(printable(note), file=sys.stderr)
    return FinalModels(folder)


def _outputs_of_one_source(models: FinalModels, experiment: str | None) -> list[str]:
    """Return an experiment's problems, if they have the same inputs and different outputs."""
    only = next(iter(models.facts)) if len(models.facts) == 1 else ""
    facts = models.facts.get(experiment or only, {})
    inputs, outputs = {(*f.inputs,) for f in facts.values()}, {f.output for f in facts.values()}
    return list(facts) if len(inputs) == 1 and len(outputs) == len(facts) else []
