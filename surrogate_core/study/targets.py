"""Finding the code and the files that a study names."""

import pkgutil
import re
import sys
import traceback
from contextlib import chdir
from glob import glob
from importlib.machinery import PathFinder
from importlib.util import find_spec
from os.path import normpath
from pathlib import Path
from typing import Any

from surrogate_core.errors import suggest
from surrogate_core.study.source import Mistake
from surrogate_core.trials.plugins import load

TARGET = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


def matching_files(patterns: tuple[str, ...], folder: str) -> tuple[str, ...]:
    """The files that names, wildcards and folders stand for."""
    files: set[Path] = set()
    for index, pattern in enumerate(patterns):
        path = Path(folder, pattern)
        # Path.glob takes no absolute pattern.
        found = glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        matches = [path] if path.exists() else [Path(folder, name) for name in found]
        if not matches:
            raise Mistake(f"There is no file {pattern!r} in {folder}.", "depends", index)
        files.update(file for match in matches for file in (match, *match.rglob("*")))
    names = (normpath(file) for file in files if file.is_file())
    return tuple(sorted({name.removeprefix(f"{folder}/") for name in names}))


def refuse_file_name(target: str) -> None:
    if ".py:" in target:
        raise Mistake(f"Name the module, not its file: '{target.replace('.py:', ':')}'.")


def imported_function(target: str, folder: str, *place: str) -> Any:
    try:
        refuse_file_name(target)
        if not TARGET.fullmatch(target):
            raise Mistake(f'Write "module:function", not {target!r}.')
        with chdir(folder):  # it finds its files there, as it does in a trial
            function = imported(target, folder)
        if not callable(function):
            raise Mistake(f"'{target}' is not a function.")
    except Mistake as mistake:
        raise mistake.under(*place) from None
    return function


def imported(target: str, folder: str) -> Any:
    module, _, attribute = target.partition(":")
    _check_not_shadowed(module.partition(".")[0], folder)
    try:
        loaded = load(f"{module}:")
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise Mistake(_no_such_module(str(error.name), folder)) from None
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = (
            "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
        )
        raise Mistake(
            f"Importing '{module}' failed with {type(error).__name__}: {error}{where}."
        ) from None
    try:
        return load(target)
    except (AttributeError, ImportError):
        public = [name for name in dir(loaded) if not name.startswith("_")]
        raise Mistake(f"'{module}' has no '{attribute}'. {suggest(attribute, public)}") from None


def _no_such_module(name: str, folder: str) -> str:
    parent, _, last = name.rpartition(".")
    search = getattr(sys.modules[parent], "__path__", []) if parent else None
    known = [found.name for found in pkgutil.iter_modules(search)]
    return f"There is no module '{name}', in {folder} or installed. {suggest(last, known)}"


def _check_not_shadowed(module: str, folder: str) -> None:
    local = PathFinder.find_spec(module, [folder])
    if local and local.origin and (used := find_spec(module)) and used.origin != local.origin:
        raise Mistake(
            f"Python has another module '{module}' ({used.origin}). Rename {local.origin}."
        )
