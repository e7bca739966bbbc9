"""The fingerprint of some code: its source, all that it imports, and library versions."""

import ast
import hashlib
import sys
from collections.abc import Collection, Iterator
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from surrogate_core.core.digests import digest, file_digest, syntax_tree

OURS = "surrogate_core"
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "cocoex": "coco-experiment"}


class Fingerprint(NamedTuple):
    """The versions of all that some code depends on. The journal stores its fields by position."""

    sources: dict[str, str]  # module -> digest
    libraries: dict[str, str]  # package -> version
    data: dict[str, str]  # a file under `depends` -> digest
    paths: dict[str, str]  # where each source and file was found, which does not count

    @property
    def version(self) -> bytes:
        return digest(self.sources, self.libraries, self.data)

    def now(self) -> "Fingerprint":
        """Return the same modules, libraries and files, as this process finds them."""

        def current(name: str) -> str:
            loaded = name in self.sources and getattr(sys.modules.get(name), "__file__", None)
            return _module_digest(name, Path(loaded or self.paths[name]))

        return self._replace(
            sources={name: current(name) for name in self.sources},
            libraries={name: _version(name) for name in self.libraries},
            data={name: current(name) for name in self.data},
        )

    def differences(self, other: "Fingerprint") -> list[str]:
        """Return the files and libraries that are not the same in both."""
        ours, theirs = self._parts(), other._parts()
        names = {name for name, _ in ours.items() ^ theirs.items()}
        return sorted({"surrogate-core" if name.startswith(OURS) else name for name in names})

    @property
    def modules(self) -> dict[str, str]:
        """The path of each source that is not ours, by the name that it has beside a study."""
        own = (module for module in self.sources if module.partition(".")[0] != OURS)
        return {self._file_name(module): self.paths[module] for module in own}

    def without_folders(self) -> "Fingerprint":
        """Return the same version, with paths that tell nothing of this machine."""
        paths = {module: self._file_name(module) for module in self.sources}
        return self._replace(paths=paths | {name: name for name in self.data})

    def _parts(self) -> dict[str, str]:
        sources = {self._file_name(module): value for module, value in self.sources.items()}
        return self.libraries | self.data | sources

    def _file_name(self, module: str) -> str:
        path = Path(self.paths[module])
        depth = len(module.split(".")) + (path.stem == "__init__")
        return "/".join(path.parts[-depth:])


def fingerprint(
    *modules: str,
    folder: str = "",
    depends: Collection[str] = (),
    own: str = "",
    first: str = "",
    ours: str = OURS,
) -> Fingerprint:
    """Return the fingerprint of some modules, from their import statements. No code is run.

    An installed package counts by its version, except the one named `own`. Modules are looked for
    in the folder `first` before any other, as they are for a script that lies there. Of our own
    modules, only those under `ours` count.
    """
    found = Fingerprint(
        {},
        {"python": _version("python")},
        {name: file_digest(Path(folder, name)) for name in depends},
        {name: str(Path(folder, name)) for name in depends},
    )
    waiting, seen = list(modules), set(modules)
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if package == OURS and not name.startswith(ours):
            continue
        spec = PathFinder.find_spec(package, [first]) if first else None
        if spec is None or not spec.has_location:  # a mere folder hides no installed package
            if package in sys.stdlib_module_names or package == "__main__":
                continue
            if package not in (OURS, own) and _is_installed(package):
                found.libraries[package] = _version(package)
                continue
        for parent, file in _files(name, spec or find_spec(package)):
            # Our own package root only re-exports, and would pull in everything.
            if parent in found.sources or (parent == OURS and name != OURS):
                continue
            found.sources[parent], found.paths[parent] = _module_digest(parent, file), str(file)
            if file.suffix == ".py":
                imports = _imports(parent, file.stem == "__init__", file.read_bytes())
                waiting += imports - seen
                seen |= imports
    return found


def suite_fingerprint(module: str) -> Fingerprint:
    """Return the fingerprint of what defines a suite's problems, and not of what computes them.

    Two authors then have the same problems, whatever their Python, NumPy or surrogate-core.
    """
    code = fingerprint(module, ours=f"{OURS}.problems.suites")
    libraries = {k: v for k, v in code.libraries.items() if k not in ("python", "numpy", "scipy")}
    return code._replace(libraries=libraries)


def script_modules(script: Path) -> dict[str, str]:
    """Return the file of each module that a Python script imports, other than installed ones."""
    imports = _imports("__main__", False, script.read_bytes())
    return fingerprint(*imports, first=str(script.resolve().parent)).paths


def _module_digest(module: str, file: Path) -> str:
    return file_digest(file, docstrings=module.partition(".")[0] != OURS)


@cache
def _is_installed(package: str) -> bool:
    spec = find_spec(package)
    places = [spec.origin or "", *(spec.submodule_search_locations or [])] if spec else []
    return any({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)


@cache
def _version(package: str) -> str:
    if package == "python":
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    try:
        owners = [metadata.distribution(_DISTRIBUTIONS.get(package, package))]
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


def _files(name: str, spec: ModuleSpec | None) -> Iterator[tuple[str, Path]]:
    """Yield each module and file that importing `name` runs. The name's tail may be no module."""
    parts = name.split(".")
    for depth in range(1, len(parts) + 1):
        if spec is None:
            return
        if spec.has_location and spec.origin:
            yield ".".join(parts[:depth]), Path(spec.origin)
        if depth < len(parts):
            spec = PathFinder.find_spec(parts[depth], list(spec.submodule_search_locations or []))


@cache
def _imports(module: str, is_package: bool, content: bytes) -> frozenset[str]:
    home = module.split(".") if is_package else module.split(".")[:-1]
    imports: set[str] = set()
    for node in ast.walk(tree) if (tree := syntax_tree(content)) else ():
        if isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = home[: len(home) - node.level + 1] if node.level else []
            if base := ".".join([*parts, node.module] if node.module else parts):
                imports.update([base, *(f"{base}.{alias.name}" for alias in node.names)])
    return frozenset(imports)
