"""Hashes of plain data and of files."""

import ast
import hashlib
import json
import os
import stat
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
            return source_digest(path.read_bytes())
        return _data_digest(path, found) if (found := signature(path)) else ABSENT
    except OSError:
        return ABSENT


@cache
def syntax_tree(content: bytes) -> ast.Module | None:
    try:
        return ast.parse(content)
    except (SyntaxError, ValueError):  # a helper that is half written
        return None


@cache
def source_digest(content: bytes) -> str:
    tree = syntax_tree(content)
    return hashlib.sha256(ast.dump(tree).encode() if tree else content).hexdigest()


@cache
def _data_digest(path: Path, _: Signature) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
