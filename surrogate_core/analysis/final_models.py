"""The models of an output folder: those that a run has stored, and any other, fitted on request.

A stored model needs neither results.zarr nor xarray, which takes a second to import.
"""

from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError, one_problem
from surrogate_core.core.targets import is_ours
from surrogate_core.final_model.surrogate import Surrogate
from surrogate_core.results.fitted_models import StoredModel, read_models
from surrogate_core.results.folder import OutputFolder
from surrogate_core.results.store import open_tree, stored_stamp
from surrogate_core.sources.facts import ProblemFacts

if TYPE_CHECKING:
    from surrogate_core.analysis.model_selection import ModelSelector
    from surrogate_core.results.view import StoredStudy

WITH_MODELS = "experiment with models"


class FinalModels:
    """The models of one output folder. `study` is its results, if those are open already.

    `plugin_folder` is where a user's own models are, by default the folder's own record of that.
    """

    def __init__(
        self,
        folder: OutputFolder,
        study: "StoredStudy | None" = None,
        plugin_folder: Path | None = None,
    ) -> None:
        self.folder, self._plugin_folder, self._opened = folder, plugin_folder, study
        self._selector: Callable[[str], ModelSelector] = cache(self._new_selector)
        stamp = study.stamp if study else stored_stamp(folder.store)
        file = read_models(folder.models)
        self._file = file if file and stamp in (None, file.stamp) else None

    @cached_property
    def facts(self) -> dict[str, dict[str, ProblemFacts]]:
        """The problems of each experiment that compares models."""
        if self._file:
            return self._file.facts
        return {
            name: each.problems for name, each in self._study.experiments.items() if each.is_fit
        }

    def named(self, experiment: str | None, problem: str | None) -> tuple[str, str]:
        """Return the experiment and the problem that a user means."""
        return one_problem(WITH_MODELS, self.facts, experiment, problem)

    def stored(self, experiment: str) -> dict[str, StoredModel]:
        """Return an experiment's stored models, by problem."""
        return self._file.models.get(experiment, {}) if self._file else {}

    def model(self, experiment: str, problem: str, label: str | None = None) -> Surrogate:
        """Return the model that leads on a problem, or the one with this label."""
        stored = self.stored(experiment).get(problem)
        if stored is None or label not in (None, stored.recipe.label):
            stored = StoredModel(self._selector(experiment).recipe(problem, label))
        if stored.failure:
            raise InputError(
                f"'{stored.recipe.label}' could not be fitted to all {len(stored.recipe.y):,} "
                f"points of '{problem}'. {stored.failure} Name another model, or mend the cause "
                "and run the study with --retry-failed."
            )
        folder = None if is_ours(stored.recipe.target) else self._plugins()
        return Surrogate(stored.recipe, stored.fit, stored.effects, folder)

    def known_points(self, experiment: str, problem: str) -> tuple[Array, Array]:
        """Return all the points that are known of a problem."""
        stored = self.stored(experiment).get(problem)
        if stored and stored.recipe.available == len(stored.recipe.y):
            return stored.recipe.x, stored.recipe.y
        return self._selector(experiment).known_points(problem)

    def _plugins(self) -> Path:
        """Return the plug-ins' folder. The output folder's record is newer than the store's."""
        if self._plugin_folder:
            return self._plugin_folder
        if owner := self.folder.owner:
            return owner.parent
        has_store = self._opened or self.folder.store.exists()
        return (self.folder.root / (self._study.study_folder if has_store else "")).resolve()

    @cached_property
    def _study(self) -> "StoredStudy":
        from surrogate_core.results.view import StoredStudy

        return self._opened or StoredStudy(open_tree(self.folder.store))

    def _new_selector(self, experiment: str) -> "ModelSelector":
        from surrogate_core.analysis.model_selection import ModelSelector

        return ModelSelector(self._study.experiments[experiment])
