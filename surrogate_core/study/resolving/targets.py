"""Finding the code and the files that a study names."""

import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir
from functools import cache
from glob import glob, has_magic
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import takewhile
from os.path import normpath
from pathlib import Path
from typing import Any

from surrogate_core.core.errors import suggest
from surrogate_core.core.targets import load
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.fingerprint import OURS, fingerprint
from surrogate_core.system.file_tracking import remove_stale_bytecode
from surrogate_core.system.own_files import is_generated

TARGET = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


def matching_files(patterns: tuple[str, ...], folder: str) -> tuple[str, ...]:
    """Return the files that names, wildcards and folders stand for.

    A wildcard or a folder takes in no study's output and no cache, which every run would change.
    """
    files: set[Path] = set()
    for index, pattern in enumerate(patterns):
        path = Path(folder, pattern)
        matches = [path] if path.exists() else list(_wildcard_matches(pattern, folder))
        if not matches:
            raise Mistake(f"There is no file {pattern!r} in {folder}.", "depends", index)
        files.update(file for match in matches for file in _files_under(match))
    return tuple(sorted({normpath(file).removeprefix(f"{folder}/") for file in files}))


def _wildcard_matches(pattern: str, folder: str) -> Iterator[Path]:
    named = len(list(takewhile(lambda part: not has_magic(part), Path(folder, pattern).parts)))
    is_ours = cache(is_generated)
    # Path.glob takes no absolute pattern.
    for name in glob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207
        path = Path(folder, name)
        if not any(is_ours(each) for each in (path, *path.parents) if len(each.parts) > named):
            yield path


def _files_under(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for parent, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not is_generated(Path(parent, name))]
        files = (Path(parent, name) for name in names)
        yield from (file for file in files if file.is_file() and not is_generated(file))


def require_extra(use: str, modules: str, extra: str) -> None:
    """Raise a Mistake unless the modules, which are named between spaces, are installed."""
    if absent := [name for name in modules.split() if not find_spec(name)]:
        raise Mistake(
            f"'{use}' needs the package {absent[0]}, from the extra '{extra}'. "
            f'In the clone: pip install ".[{extra}]"'
        )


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
    # A study in a clone lies beside our own source, though an installed copy may be running.
    if (package := module.partition(".")[0]) != OURS:
        _check_not_shadowed(package, folder)
        for name, path in fingerprint(module).paths.items():
            if not name.startswith(OURS):
                remove_stale_bytecode(Path(path))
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
