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

from surrogate_core.core.file_attributes import Settling, refresh

KEY_BYTES = 12
ABSENT = "absent"


def _as_text(value: Any) -> str:
    """Return bytes, or an object's `identity`, as text for JSON."""
    return (value if isinstance(value, bytes) else value.identity).hex()


_canonical = json.JSONEncoder(sort_keys=True, default=_as_text).encode


def digest(*facts: Any) -> bytes:
    """Return a hash of plain data. The order of a mapping's keys does not count."""
    return hashlib.blake2b(_canonical(facts).encode(), digest_size=KEY_BYTES).digest()


class Signature(NamedTuple):
    """A file's size and times, which change when the file does and cost no reading."""

    size: int
    changed_ns: int
    modified_ns: int


def signature(path: str | Path) -> Signature | None:
    """Return the signature of a regular file, or None if `path` is not one."""
    try:
        refresh(path)
        found = os.stat(path)  # noqa: PTH116 - runs for every file that a trial opens
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(found.st_mode):
        return None
    return Signature(found.st_size, found.st_ctime_ns, found.st_mtime_ns)


def file_digest(path: Path, docstrings: bool = True) -> str:
    """Return a digest of a file's contents. Python source counts by its syntax tree.

    So comments do not count. A user's docstrings do, since a program can read its own.
    """
    try:
        if not (found := signature(path)):
            return ABSENT
        if path.suffix == ".py" and not docstrings:
            return source_digest(path.read_bytes(), docstrings=False)
        if path.suffix == ".py":
            return _script_digest(path.read_bytes())
        return _data_file(path, found).digest()
    except OSError:
        return ABSENT


def _script_digest(content: bytes) -> str:
    """Return a digest of a script with its `#!` line, which says which Python runs, and how."""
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
def source_digest(content: bytes, docstrings: bool = True) -> str:
    """Return a digest of Python source that is the same under every version of Python.

    It keys the ledgers, whose calls must outlast an upgrade. `ast.dump` would not do.
    """
    tree = syntax_tree(content)
    text = " ".join(outline(tree, docstrings)).encode() if tree else content
    return hashlib.sha256(text).hexdigest()


def outline(tree: ast.AST, docstrings: bool) -> Iterator[str]:
    """Yield the nodes of a syntax tree as words, without the empty fields that each Python adds."""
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
            part = part if docstrings else [each for each in part if not _is_docstring(each)]
            yield f"[{len(part)}]"
            waiting += part
        else:
            yield ascii(part)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


class _DataFile:
    """A data file with one signature, whose contents are hashed as seldom as is safe."""

    def __init__(self, path: Path, found: Signature) -> None:
        self._path, self._settling, self._digest = path, Settling(found.changed_ns), ""

    def digest(self) -> str:
        if self._settling.must_read() or not self._digest:
            self._digest = ""  # in case it cannot be read
            with self._path.open("rb") as stream:
                self._digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return self._digest


_data_file = cache(_DataFile)
