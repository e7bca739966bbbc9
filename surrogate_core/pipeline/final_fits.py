"""Fitting the chosen model of each of the user's own problems, and storing it.

The choice follows from the finished results, so these tasks have a journal apart: a record in the
study's own would outdate the results that it was chosen from.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from surrogate_core.core.errors import InputError
from surrogate_core.execution.scheduling.backlog import Shard, find_backlogs
from surrogate_core.execution.scheduling.stage import ClusterOptions, Stage, Watcher
from surrogate_core.final_model.recipe import Effects, FinalFit, Recipe
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Status
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.pipeline.stages import trial_policy
from surrogate_core.results.fitted_models import (
    DamagedModels,
    FittedModels,
    StoredModel,
    read_models,
    write_models,
)
from surrogate_core.sources.facts import ProblemFacts, facts_of
from surrogate_core.study.planning.block import Block, Case, Product
from surrogate_core.study.planning.plan import final_fit_origin
from surrogate_core.study.study import FitExperiment

if TYPE_CHECKING:
    from surrogate_core.results.view import StoredStudy

FITS_FOR_A_WORKER = 4  # fewer seldom repay the start of a cluster


def are_stored(pipeline: Pipeline, stamp: str | None) -> bool:
    """Return whether the results with this stamp have their models, with none to try again."""
    if not _experiments(pipeline):
        return True
    with suppress(DamagedModels):
        if stored := read_models(pipeline.folder.models):
            return stored.stamp == stamp and not (
                pipeline.options.retry_failed and stored.has_failures
            )
    return False


def store(pipeline: Pipeline, study: "StoredStudy", watcher: Watcher, workers: int) -> None:
    """Run the fits that have no record yet, on at most so many workers, and write their file."""
    if not (experiments := _experiments(pipeline)):
        pipeline.folder.models.unlink(missing_ok=True)
    if are_stored(pipeline, study.stamp):
        return
    journal = Journal(pipeline.folder.scratch / "final-fits", pipeline.plan.study.folder)
    chosen = list(_chosen(pipeline, experiments, study))
    policy, blocks = trial_policy(pipeline), [block for _, _, block in chosen]
    if backlogs := find_backlogs(blocks, journal, policy, Shard()):
        from surrogate_core.execution.back_ends import compute

        journal.folder.mkdir(exist_ok=True)
        most = -(-sum(each.total for each in backlogs) // FITS_FOR_A_WORKER)
        where = ClusterOptions(workers, most_workers=most)
        stage = Stage("Models", backlogs, policy.limits)
        compute(pipeline.plan, journal, [stage], where, watcher, pipeline.fork_server)

    facts = {name: study.experiments[name].problems for name in experiments}
    contents = FittedModels(study.stamp, facts, {name: {} for name in experiments})
    for name, recipes, block in chosen:
        problems = list(recipes)
        for index, record in journal.records(journal.find(block.keys)):
            recipe, result = recipes[problems[index]], record.result()
            contents.models[name][problems[index]] = (
                StoredModel(recipe, FinalFit(**result["fit"]), Effects(**result["effects"]))
                if record.status is Status.ok
                else StoredModel(recipe, failure=result["message"].partition("\n")[0])
            )
    write_models(pipeline.folder.models, contents)


def _experiments(pipeline: Pipeline) -> dict[str, FitExperiment]:
    """Return the experiments with models, or none if they have only benchmarks for problems."""
    fits = [each for each in pipeline.plan.study.experiments if isinstance(each, FitExperiment)]
    facts = (facts_of(problem) for each in fits for problem in each.problems.values())
    has_own = any(ProblemFacts(**each, test_points=0).is_own for each in facts)
    return {each.name: each for each in fits if has_own}


def _chosen(
    pipeline: Pipeline, experiments: dict[str, FitExperiment], study: "StoredStudy"
) -> Iterator[tuple[str, dict[str, Recipe], Block]]:
    """Yield, for each leading model, its experiment's name, its recipes by problem, and a block."""
    from surrogate_core.analysis.model_selection import ModelSelector

    for name, experiment in experiments.items():
        part, by_label = study.experiments[name], dict[str, dict[str, Recipe]]()
        selector = ModelSelector(part)
        for problem in (label for label, facts in part.problems.items() if facts.is_own):
            with suppress(InputError):  # none has a successful fit, or its code was not merged
                recipe = selector.recipe(problem)
                by_label.setdefault(recipe.label, {})[problem] = recipe
        for label, recipes in by_label.items():
            target = next(iter(recipes.values())).target
            origin = final_fit_origin(experiment, label, target, pipeline.plan.study.folder)
            yield name, recipes, Block(origin, Product(_case, [*recipes.values()]), Product(dict))


def _case(recipe: Recipe) -> Case:
    # A runner looks in `settings` for files that native code may read.
    return Case({"recipe": recipe, "settings": recipe.settings}, {})
