"""Writes docs/api.md from the docstrings of the names that surrogate_core exports.

Run it with `make docs`. The docstrings follow numpydoc.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import surrogate_core

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# API reference

<!-- `make docs` writes this page from the docstrings. Edit those, not the page. -->

Import these names from `surrogate_core`, as the examples assume. Everything else in the package is
internal, apart from the [rules for your own Snakefile](clusters.md#in-your-own-snakefile)."""
LONGEST_SIGNATURE = 300  # past this, the list of parameters or fields says it better

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_EXAMPLE = re.compile(r"^>>>.*(?:\n.+)*", re.MULTILINE)
_LISTS = {"Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"}


def exported() -> dict[str, Any]:
    """Return the exported classes and functions by name, in alphabetical order."""
    names = sorted(surrogate_core.__all__, key=str.casefold)
    return {name: getattr(surrogate_core, name) for name in names}


def members(owner: Any) -> dict[str, Any]:
    """Return the public methods and properties that a class has from our own code."""
    found = {}
    for base in reversed(_own_bases(owner)):
        for name, member in vars(base).items():
            is_code = isinstance(member, property | cached_property) or inspect.isroutine(member)
            # scikit-learn adds methods such as set_fit_request to its subclasses.
            if is_code and not name.startswith("_") and not name.endswith("_request"):
                found[name] = getattr(owner, name)
    return {name: member for name, member in found.items() if docstring(member)}


def docstring(item: Any) -> str:
    """Return an item's own docstring, since one that is inherited may be another library's."""
    return inspect.cleandoc(item.__doc__ or "")


def page() -> str:
    """Return the whole reference as Markdown."""
    index = ["| Name | Summary |", "|---|---|"]
    parts = []
    for name, item in exported().items():
        summary = " ".join(docstring(item).partition("\n\n")[0].split()).replace("|", r"\|")
        index.append(f"| [`{name}`](#{name.lower()}) | {summary} |")
        parts += [f"## `{name}`", *_signature(name, item), *_markdown(docstring(item))]
        if fields := "\n".join(_documented_fields(item)):
            parts += ["**Fields**", fields]
        for own_name, member in members(item).items():
            parts += [f"### `{name}.{own_name}`", *_signature(own_name, member)]
            parts += _markdown(docstring(member))
    return "\n\n".join([INTRODUCTION, "\n".join(index), *parts]) + "\n"


def _own_bases(item: Any) -> list[type]:
    bases = getattr(item, "__mro__", ())
    return [base for base in bases if base.__module__.startswith("surrogate_core.")]


def _signature(name: str, item: Any) -> Iterator[str]:
    """Yield how an item is called. Annotations are left out, as they name internal types."""
    if not callable(item) or Exception in getattr(item, "__mro__", ()):
        return
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(item).parameters.values()
        if each.name != "self"
    ]
    if len(text := f"{name}{inspect.Signature(parameters)}") <= LONGEST_SIGNATURE:
        yield f"```text\n{textwrap.fill(text, 100, subsequent_indent='    ')}\n```"


def _markdown(text: str) -> Iterator[str]:
    """Yield the blocks of a numpydoc docstring as Markdown."""
    opening, *sections = _HEADING.split(text + "\n")
    yield _fenced(opening)
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        yield f"**{heading}**"
        yield "\n".join(_bullets(body)) if heading in _LISTS else _fenced(body)


def _fenced(text: str) -> str:
    return _EXAMPLE.sub(r"```pycon\n\g<0>\n```", text.strip())


def _bullets(body: str) -> Iterator[str]:
    """Yield a bullet for each entry `name : type`, with the indented text under it."""
    for entry in re.split(r"\n+(?=\S)", body.strip()):
        head, _, description = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        yield _bullet(f"`{name}`" + f" ({kind})" * bool(kind), description)


def _documented_fields(item: Any) -> Iterator[str]:
    """Yield a bullet for each field of a class that has a docstring under it."""
    for base in reversed(_own_bases(item)):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
        for field, below in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                default = f" (default {ast.unparse(field.value)})" if field.value else ""
                yield _bullet(f"`{field.target.id}`{default}", below.value.value)


def _bullet(head: str, description: str) -> str:
    text = ": ".join(filter(None, [head, " ".join(description.split())]))
    return textwrap.fill(f"- {text}", 100, subsequent_indent="  ", break_on_hyphens=False)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
