"""Hashes of plain data and of files."""

import ast
import hashlib
import json
import os
import stat
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

KEY_BYTES = 12
ABSENT = "absent"


def _as_text(value: Any) -> str:
    """An object other than plain data stands for its `identity`."""
    return (value if isinstance(value, bytes) else value.identity).hex()


_canonical = json.JSONEncoder(sort_keys=True, default=_as_text).encode


def digest(*facts: Any) -> bytes:
    """The order of a mapping's keys does not count."""
    return hashlib.blake2b(_canonical(facts).encode(), digest_size=KEY_BYTES).digest()


class Signature(NamedTuple):
    """Changes when a file does, and costs no reading."""

    size: int
    changed_ns: int


def signature(path: str | Path) -> Signature | None:
    """None unless `path` is a regular file."""
    try:
        found = os.stat(path)  # noqa: PTH116 - runs for every file that a trial opens
    except (OSError, ValueError):
        return None
    return Signature(found.st_size, found.st_ctime_ns) if stat.S_ISREG(found.st_mode) else None


def file_digest(path: Path) -> str:
    """Of the contents; for Python source, of the syntax tree, so that comments do not count."""
    try:
        if path.suffix == ".py":
            return _script_digest(path.read_bytes())
        return _data_digest(path, found) if (found := signature(path)) else ABSENT
    except OSError:
        return ABSENT


def _script_digest(content: bytes) -> str:
    """A `#!` line is a comment to Python, but it says which Python runs, and how."""
    if not content.startswith(b"#!"):
        return source_digest(content)
    return digest(source_digest(content), content.partition(b"\n")[0].strip()).hex()


@cache
def syntax_tree(content: bytes) -> ast.Module | None:
    try:
        return ast.parse(content)
    except (SyntaxError, ValueError):  # a helper that is half written
        return None


@cache
def source_digest(content: bytes) -> str:
    """The same under every Python, as `ast.dump` is not: calls must outlast an upgrade."""
    tree = syntax_tree(content)
    return hashlib.sha256(" ".join(_outline(tree)).encode() if tree else content).hexdigest()


def _outline(tree: ast.AST) -> Iterator[str]:
    """Empty fields are left out, since each Python adds some."""
    waiting: list[object] = [tree]
    while waiting:
        part = waiting.pop()
        if isinstance(part, ast.JoinedStr):  # some versions pad an f-string with empty text
            part = ["f", *(each for each in part.values if getattr(each, "value", None) != "")]
        if isinstance(part, ast.AST):
            fields = {name: each for name, each in ast.iter_fields(part) if each not in (None, [])}
            yield f"{type(part).__name__}({','.join(fields)})"
            waiting += fields.values()
        elif isinstance(part, list):
            yield f"[{len(part)}]"
            waiting += part
        else:
            yield ascii(part)


@cache
def _data_digest(path: Path, _: Signature) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
