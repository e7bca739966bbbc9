"""The version of one function of ours, which nothing else in its module can change."""

import ast
import inspect
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from surrogate_core.core.digests import digest, outline, syntax_tree
from surrogate_core.core.targets import is_ours


@cache
def definition_digest(function: Any) -> bytes:
    """Return a digest of a function's source, and of the functions and constants that it names."""
    found: dict[str, str] = {}
    waiting = [(sys.modules[function.__module__], function.__name__)]
    while waiting:
        module, name = waiting.pop()
        if inspect.isfunction(value := getattr(module, name, None)):
            module, name = sys.modules[value.__module__], value.__name__
        if (place := f"{module.__name__}.{name}") in found or name not in _definitions(module):
            continue
        found[place] = " ".join(outline(node := _definitions(module)[name], docstrings=False))
        for each in ast.walk(node):
            if isinstance(each, ast.Name):
                waiting.append((module, each.id))
            elif isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name):
                owner = getattr(module, each.value.id, None)
                waiting += [(owner, each.attr)] if isinstance(owner, ModuleType) else []
    return digest(found)


@cache
def _definitions(module: ModuleType) -> dict[str, ast.stmt]:
    """Return the top-level functions and assignments of a module by name; of a library, none."""
    if not is_ours(module.__name__):
        return {}
    found: dict[str, ast.stmt] = {}
    for node in getattr(syntax_tree(Path(inspect.getfile(module)).read_bytes()), "body", []):
        stored = (n for n in ast.walk(node) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
        names = [node.name] if isinstance(node, ast.FunctionDef) else [each.id for each in stored]
        found |= dict.fromkeys(names, node)
    return found
