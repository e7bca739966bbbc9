"""The file fitted-models.npz, which holds the chosen models as plain arrays.

It is a zip of NumPy arrays, with no pickle. The array `index` is JSON in UTF-8, in which
{"$array": name} stands for another of the arrays. docs/models.md describes that JSON.
"""

import io
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from surrogate_core.core.errors import InputError
from surrogate_core.final_model.recipe import Effects, FinalFit, Recipe
from surrogate_core.models.portable.trees import from_tree
from surrogate_core.sources.facts import ProblemFacts
from surrogate_core.system.atomic import write_atomically

FORMAT_VERSION = 1
_ARRAY = "$array"


class DamagedModels(InputError):
    """The file cannot be read, and a run may write it again."""


class StoredModel(NamedTuple):
    """One problem's chosen model: its fit and its description, or else why the fit failed."""

    recipe: Recipe
    fit: FinalFit | None = None
    effects: Effects | None = None
    failure: str = ""


Models = Mapping[str, StoredModel]  # of one experiment, by problem
NO_MODELS: Models = MappingProxyType({})


class FittedModels(NamedTuple):
    """The file's contents, by experiment and then by problem."""

    stamp: str  # of the results that the models were chosen from
    facts: dict[str, dict[str, ProblemFacts]]  # of every problem that models were compared on
    models: dict[str, dict[str, StoredModel]]  # of the user's own problems

    @property
    def has_failures(self) -> bool:
        return any(each.failure for part in self.models.values() for each in part.values())


def write_models(path: Path, contents: FittedModels) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(array: Any) -> dict[str, str]:
        arrays[name := str(len(arrays))] = np.asarray(array, float)
        return {_ARRAY: name}

    # Lists of entries, since a user's label as a key could pass for an array.
    problems = [
        {"experiment": experiment, "problem": problem, "facts": asdict(facts)}
        | _entry(contents.models[experiment].get(problem))
        for experiment, part in contents.facts.items()
        for problem, facts in part.items()
    ]
    index = {"format_version": FORMAT_VERSION, "stamp": contents.stamp, "problems": problems}
    text = json.dumps(index, default=set_aside).encode()
    np.savez(file := io.BytesIO(), index=np.frombuffer(text, np.uint8), **arrays)
    write_atomically(path, file.getvalue())


def read_models(path: Path) -> FittedModels | None:
    """Return the file's contents, or None if it is not there."""
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            index = json.loads(
                arrays["index"].tobytes(),
                object_hook=lambda each: arrays[each[_ARRAY]] if [*each] == [_ARRAY] else each,
            )
        if index["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {index['format_version']}, which is newer than this "
                "surrogate-core reads. Upgrade it."
            )
        contents = FittedModels(index["stamp"], {}, {})
        for entry in index["problems"]:
            facts = ProblemFacts(**entry["facts"])
            contents.facts.setdefault(entry["experiment"], {})[entry["problem"]] = facts
            models = contents.models.setdefault(entry["experiment"], {})
            if "recipe" in entry:
                models[entry["problem"]] = _model(entry, facts)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        raise
    except _DAMAGE:
        raise DamagedModels(f"{path} is damaged. `surrogate report` writes it again.") from None
    return contents


_DAMAGE = (
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


def _entry(model: StoredModel | None) -> dict[str, Any]:
    if model is None:
        return {}
    recipe = {name: value for name, value in vars(model.recipe).items() if name != "facts"}
    if model.fit and model.effects:
        return {"recipe": recipe, "fit": model.fit._asdict(), "effects": model.effects._asdict()}
    return {"recipe": recipe, "failure": model.failure}


def _model(entry: dict[str, Any], facts: ProblemFacts) -> StoredModel:
    recipe = Recipe(facts=facts, **entry["recipe"])
    if "failure" in entry:
        return StoredModel(recipe, failure=entry["failure"])
    fit = FinalFit(**entry["fit"])
    from_tree([fit.tree, fit.empty_regions])  # refuses an unknown part now, and not on first use
    return StoredModel(recipe, fit, Effects(**entry["effects"]))
