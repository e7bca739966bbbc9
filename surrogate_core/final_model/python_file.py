"""A portable model as one Python file that needs only NumPy.

The file is the source of the parts that the model uses, so it predicts with the package's own code.
The user's texts reach it only through `repr`.
"""

import ast
import inspect
import math
import sys
import textwrap
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from surrogate_core.final_model.recipe import Recipe
from surrogate_core.models.portable.named import NamedModel
from surrogate_core.models.portable.trees import PART, PARTS, to_tree

FIRST_LINE = '"""A surrogate model that surrogate-core has exported.'
WIDTH = 100
_OURS = "surrogate_core."
_OPENING = f'''{FIRST_LINE} It needs Python 3.10 and NumPy.

    values = predict(points)
    values, deviations = predict(points, return_std=True)

`points` holds a column or one value under each name in INPUTS, as a dict or a DataFrame does, or
else rows in the order of INPUTS. All values are in the study's own units. The fitted numbers are at
the end of the file.
"""
'''
_FUNCTIONS = '''
def predict(points, return_std=False):
    """Return the predicted OUTPUT and, on request, the standard deviation of a new observation."""
    return MODEL.predict(points, return_std)


def predict_gradient(points):
    """Return the derivatives of the prediction, in a column for each input. A category's is NaN."""
    return MODEL.predict_gradient(points)


def is_outside(points):
    """Return, for each point, whether the model's data do not cover it. Do not trust those."""
    return MODEL.is_outside(points)
'''


def python_file(recipe: Recipe, model: NamedModel) -> str:
    """Return the text of the file."""
    tree = to_tree(model)
    imports, definitions = _source_of(set(_part_names(tree)))
    about = {
        "model": recipe.label,
        "settings": repr(recipe.settings),
        "training_points": len(recipe.y),
        "rmse": model.rmse,
        "surrogate_core": version("surrogate-core"),
    }
    facts = [
        f"INPUTS = {_literal([each.name for each in model.inputs])}",
        f"OUTPUT = {recipe.output!r}",
        "ABOUT = {",
        *(f"    {name!r}: {_literal(value)}," for name, value in about.items()),
        "}",
    ]
    head = "\n".join([_OPENING, *imports, "", *facts])
    return "\n\n\n".join([head, _FUNCTIONS.strip(), *definitions, f"MODEL = {_literal(tree)}\n"])


def _part_names(tree: Any) -> Iterator[str]:
    if isinstance(tree, dict):
        yield tree[PART]
    for each in tree.values() if isinstance(tree, dict) else tree if type(tree) is list else ():
        yield from _part_names(each)


def _literal(tree: Any, indent: str = "") -> str:
    """Return an expression that builds a tree's parts, with every number exact."""
    inner = indent + "    "
    if isinstance(tree, dict):
        given = (f"{inner}{k}={_literal(v, inner)},\n" for k, v in tree.items() if k != PART)
        return f"{tree[PART]}(\n{''.join(given)}{indent})"
    if isinstance(tree, np.ndarray):
        return (
            f"np.array({_literal(tree.tolist(), indent)})"
            if tree.size
            else f"np.empty({tree.shape})"
        )
    if isinstance(tree, float) and not math.isfinite(tree):
        return f"float('{tree}')"
    if not isinstance(tree, list):
        return repr(tree)
    items = [_literal(each, inner) for each in tree]
    if len(line := ", ".join(items)) < WIDTH - 30 - len(indent) and "\n" not in line:
        return f"[{line}]"
    if all(isinstance(each, int | float) for each in tree):
        items = textwrap.wrap(line, WIDTH - len(inner), break_on_hyphens=False)
    return "[\n" + "".join(f"{inner}{each.rstrip(',')},\n" for each in items) + f"{indent}]"


def _source_of(parts: set[str]) -> tuple[list[str], list[str]]:
    """Return the imports of other packages, and the definitions of ours, that some parts need."""
    imports: set[tuple[bool, bool, str]] = set()
    found: dict[tuple[str, int], str] = {}  # by module and line, with each after those that it uses
    seen: set[tuple[str, int]] = set()

    def add(module: str, name: str) -> None:
        lines, statements = _parsed(module)
        for node in statements:
            if name not in _bound_by(node) or (module, node.lineno) in seen:
                continue
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith(_OURS):
                add(str(node.module), name)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                is_from = isinstance(node, ast.ImportFrom)
                line = f"from {getattr(node, 'module', '')} import {name}"
                line = line if is_from else ast.unparse(node)
                imports.add(("numpy" in line, is_from, line))
            else:
                seen.add((module, node.lineno))
                for used in (each.id for each in ast.walk(node) if isinstance(each, ast.Name)):
                    add(module, used)
                found[module, node.lineno] = _with_comments(node, lines)

    for name in filter(parts.__contains__, PARTS):
        add(PARTS[name].__module__, name)
    is_code = [text.lstrip().startswith(("def ", "class ", "@")) for text in found.values()]
    constants = [text for text, code in zip(found.values(), is_code, strict=True) if not code]
    code = [text for text, code in zip(found.values(), is_code, strict=True) if code]
    return [line for *_, line in sorted(imports)], ["\n".join(constants), *code]


@cache
def _parsed(module: str) -> tuple[list[str], list[ast.stmt]]:
    """Return the lines of a module's source, and its statements."""
    source = inspect.getsource(sys.modules[module])
    return source.splitlines(), ast.parse(source).body


def _bound_by(node: ast.stmt) -> list[str]:
    """Return the names that a statement at the top of a module defines."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in node.names]
    if isinstance(node, ast.Assign):
        return [each.id for each in ast.walk(node.targets[0]) if isinstance(each, ast.Name)]
    return [node.name] if isinstance(node, ast.FunctionDef | ast.ClassDef) else []


def _with_comments(node: ast.stmt, lines: list[str]) -> str:
    """Return a statement's source, with its decorators and the comment above it."""
    first = node.lineno - 1
    while lines[first - 1].startswith(("#", "@")):
        first -= 1
    return "\n".join(lines[first : node.end_lineno])
