"""What code a module stands on: its source, all the source it imports, and library versions."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

OURS = "surrogate_core"


class Fingerprint(NamedTuple):
    sources: dict[str, str]  # module -> hash of its syntax tree, so comments do not count
    libraries: dict[str, str]  # package -> version


def fingerprint(module: str) -> Fingerprint:
    """Follows import statements, also inside functions, without running any code."""
    found = Fingerprint({}, {"python": f"{sys.version_info.major}.{sys.version_info.minor}"})
    waiting, seen = [module], {module}
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if package in sys.stdlib_module_names or package == "__main__":
            continue
        if package != OURS and _is_installed(package):
            found.libraries[package] = _version(package)
            continue
        for parent, file in _files(name):
            # Our own package root only re-exports, and would pull in everything.
            if parent == OURS and name != OURS:
                continue
            found.sources[parent], imports = _digest_and_imports(parent, file, file.read_bytes())
            waiting += imports - seen
            seen |= imports
    return found


@cache
def _is_installed(package: str) -> bool:
    spec = find_spec(package)
    places = [spec.origin or "", *(spec.submodule_search_locations or [])] if spec else []
    return any({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)


@cache
def _version(package: str) -> str:
    try:
        owners = [metadata.distribution("scikit-learn" if package == "sklearn" else package)]
    except metadata.PackageNotFoundError:  # the full table is slow to build, so it comes second
        names = metadata.packages_distributions().get(package, [])
        owners = [metadata.distribution(name) for name in sorted(names)]
    versions = []
    for owner in owners:
        versions.append(owner.version)
        # A package installed from a folder or a repository can change under the same version.
        if owner.read_text("direct_url.json"):
            versions.append(hashlib.sha256((owner.read_text("RECORD") or "").encode()).hexdigest())
    return " ".join(versions)


def _files(name: str) -> Iterator[tuple[str, Path]]:
    """The files that importing `name` runs, with their module names. Its tail may be no module."""
    parts = name.split(".")
    spec: ModuleSpec | None = find_spec(parts[0])
    for depth in range(1, len(parts) + 1):
        if spec is None:
            return
        if spec.has_location and spec.origin:
            yield ".".join(parts[:depth]), Path(spec.origin)
        if depth < len(parts):
            spec = PathFinder.find_spec(parts[depth], list(spec.submodule_search_locations or []))


@cache
def _digest_and_imports(module: str, file: Path, content: bytes) -> tuple[str, frozenset[str]]:
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # a compiled extension, or a helper that is half written
        return hashlib.sha256(content).hexdigest(), frozenset()

    home = module.split(".") if file.stem == "__init__" else module.split(".")[:-1]
    imports: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = home[: len(home) - node.level + 1] if node.level else []
            if base := ".".join([*parts, node.module] if node.module else parts):
                imports.update([base, *(f"{base}.{alias.name}" for alias in node.names)])
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), frozenset(imports)
