"""Importing the code that a target names. A target is a text of the form `module:attribute`."""

import pkgutil
import sys
from functools import cache
from typing import Any


def look_beside(folder: str) -> None:
    """Let modules in the study's folder be imported."""
    if folder not in sys.path:
        # Last, so that a stray random.py there cannot replace a library's import.
        sys.path.append(folder)


def module_of(target: str) -> str:
    return target.partition(":")[0]


def is_ours(name: str) -> bool:
    """Return whether a module or a target is in this package, and so is none of the user's code."""
    return name.startswith("surrogate_core.")


@cache
def load(target: str) -> Any:
    # Python trusts bytecode when the source has the same size and second, so it can miss an edit.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return pkgutil.resolve_name(target)
    finally:
        sys.dont_write_bytecode = writing
