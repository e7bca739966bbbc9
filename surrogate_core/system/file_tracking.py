"""Finding out which files a process reads, so that its results count only while those last.

A `FileListener` in the process turns Python's audit events into `FileEvent`s. Its parent gives them
to a `FileTracker`, which therefore knows the inputs even of a process that has crashed.
"""

import ast
import os
import re
import site
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, auto
from glob import escape
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from surrogate_core.core.digests import ABSENT, Signature, file_digest, signature, syntax_tree
from surrogate_core.core.file_attributes import SECOND_NS, is_rounded
from surrogate_core.system.clocks import UNCERTAIN_NS, may_be_since

# Formats whose usual libraries open files in native code, which raises no audit event.
NATIVE_FORMAT = re.compile(
    r".+\.(h5|hdf5?|nc4?|cdf|mat|parquet|feather|arrow|onnx|pth?|safetensors|ubj|cgns|vt[kiprsu])",
    re.IGNORECASE,
)
CHANGED = "changed while it was read"  # a digest that matches no file
_NUMBA_CACHE = (".nbi", ".nbc")
_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sys", "/usr")
_SHELL_MARKS = re.compile(r"""[\s=@<>|;&"']+""")
_thread = threading.local()


class Access(Enum):
    """The ways in which a process can use a path."""

    read = auto()
    update = auto()  # opened for reading and writing
    mention = auto()  # named to native code or another program, which may read or write it unseen
    write = auto()  # replaced or removed
    append = auto()
    make_folder = auto()
    spawn = auto()  # the path is the folder that the new process starts in


class FileEvent(NamedTuple):
    """One use of a path, reported just before it happens."""

    access: Access
    path: str
    found: Signature | None = None  # the file at that moment
    fresh: bool = False  # changed since the task or call began, in a process that has spawned


@contextmanager
def untracked() -> Iterator[None]:
    """Hide the files that this thread opens from the listener: they are ours, and no input."""
    before, _thread.is_untracked = getattr(_thread, "is_untracked", False), True
    try:
        yield
    finally:
        _thread.is_untracked = before


class FileListener:
    """Reports each kind of use of each file before it happens, once in each `with` block.

    Files of the system and of installed packages are ignored, unless they lie in one of
    `own_folders`. `read_source` becomes True whenever a Python source file is opened.
    """

    def __init__(self, report: Callable[[FileEvent], None], *own_folders: str) -> None:
        self._report, self._process = report, os.getpid()
        self._own_folders, self._ignored = own_folders, _library_folders(own_folders)
        self._created = self._since = time.monotonic_ns()
        self._seen: set[tuple[Access, str]] | None = None
        self.read_source = self._has_spawned = False
        sys.addaudithook(self._audit)

    def __enter__(self) -> None:
        self._seen, self._since = set(), time.monotonic_ns()

    def __exit__(self, *_: object) -> None:
        self._seen = None

    def mention(self, paths: Iterable[str]) -> None:
        """Report files that native code may open."""
        for path in paths:
            self._note(Access.mention, path)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _USES and self._seen is not None and os.getpid() == self._process:
            for access, file in _USES[event](*arguments):
                self._note(access, file)

    def _note(self, access: Access, file: Any) -> None:
        if not isinstance(file, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100 - links stay unresolved
        if access is not Access.spawn:
            is_ours = getattr(_thread, "is_untracked", False)
            if is_ours or path.startswith(self._ignored) or path.endswith(_NUMBA_CACHE):
                return
        if path.endswith(".pyc") and access is Access.read:
            with suppress(ValueError), untracked():
                remove_stale_bytecode(Path(path := source_from_cache(path)))
        self.read_source |= path.endswith(".py")
        if (seen := self._seen) is not None and (access, path) not in seen:
            seen.add((access, path))
            if access is Access.spawn and not self._has_spawned:
                self._has_spawned = True
                self._let_earlier_edits_age()
            found = signature(path)
            self._report(FileEvent(access, path, found, self._is_fresh(path, found)))

    def _let_earlier_edits_age(self) -> None:
        """Wait until no edit from before this process can pass for a program's output."""
        with suppress(OSError):
            if any(is_rounded(Path(each).stat().st_ctime_ns) for each in self._own_folders):
                self._since = max(self._since, self._created + UNCERTAIN_NS)
                time.sleep(max(self._since - time.monotonic_ns(), 0) / SECOND_NS)

    def _is_fresh(self, path: str, found: Signature | None) -> bool:
        if not (found and self._has_spawned):
            return False
        folder = Path(path).resolve().parent
        if not (os.access(folder, os.W_OK) or os.access(path, os.W_OK)):
            return False  # no program of ours can have written it, and its clock cannot be read
        with untracked():
            return may_be_since(found.changed_ns, folder, self._since)


class FileTracker:
    """Collects a process's inputs: the files that it reads and that no descendant of it writes.

    The paths `in_key` are left out, because their content is already part of a key.
    """

    def __init__(self, study_folder: str, in_key: Iterable[str]) -> None:
        self.study_folder, self.in_key = study_folder, set(in_key)
        self.written: set[str] = set()
        self.has_spawned = False
        self._reads: list[tuple[FileEvent, str | None]] = []

    def note(self, event: FileEvent) -> None:
        if event.path in self.in_key:
            return
        if event.access is Access.spawn:
            self.has_spawned = True
        elif event.access in (Access.write, Access.append):
            self.written.add(event.path)
        elif event.access is not Access.make_folder and event.path not in self.written:
            # What another program or native code writes is known only by its time.
            if event.fresh:
                self.written.add(event.path)
            # Taken now, so that whatever happens to the file later cannot pass for what was read.
            self._reads.append(
                (event, None if event.access is Access.mention else self._digest(event))
            )

    def take_inputs(self, with_absent: bool = False) -> list[tuple[FileEvent, str]]:
        """Return the inputs that were used since last time, each with the digest of its content.

        `with_absent` adds the files that were asked for and do not exist.
        """
        inputs, reads, self._reads = [], self._reads, []
        for event, digest in reads:
            if (
                event.access is Access.mention
                and event.found
                and signature(event.path) != event.found
            ):
                self.written.add(event.path)
            if event.path in self.written:
                continue
            if event.found:
                inputs.append((event, digest or file_digest(Path(event.path))))
            elif with_absent and not os.path.lexists(event.path):
                inputs.append((event, ABSENT))
        return inputs

    def portable(self, path: str) -> str:
        """Return the path as it is stored: relative to the study's folder, which may be moved."""
        return path.removeprefix(self.study_folder + os.sep)

    def _digest(self, event: FileEvent) -> str | None:
        if not event.found or event.path in self.written:
            return None
        digest = file_digest(Path(event.path))
        return digest if signature(event.path) == event.found else CHANGED


Uses = list[tuple[Access, Any]]


def _opening(file: Any, _mode: Any, flags: int) -> Uses:
    if flags & os.O_APPEND:
        return [(Access.append, file)]
    if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        return [(Access.write, file)]
    return [(Access.update if flags & os.O_RDWR else Access.read, file)]


def _changing(access: Access, *files: tuple[Any, int | None]) -> Uses:
    """Return the uses of (file, folder descriptor) pairs, less those in an unknown folder."""
    return [(access, file) for file, folder in files if folder is None or folder < 0]


def _spawning(words: Any = (), folder: Any = None) -> Uses:
    words = [words] if isinstance(words, str | bytes | os.PathLike) else words
    texts = [os.fsdecode(word) for word in words]
    names = dict.fromkeys(part for text in texts for part in (text, *_SHELL_MARKS.split(text)))
    start = Path(os.fsdecode(folder or "."))
    return [(Access.spawn, start), *((Access.mention, start / name) for name in names if name)]


def _connecting(database: Any) -> Uses:
    is_uri = isinstance(database, str) and database.startswith("file:")
    return [(Access.mention, unquote(urlsplit(database).path) if is_uri else database)]


_USES: dict[str, Callable[..., Uses]] = {
    "open": _opening,
    "os.rename": lambda old, new, at, to: _changing(Access.write, (old, at), (new, to)),
    "os.remove": lambda file, at: _changing(Access.write, (file, at)),
    "os.truncate": lambda file, _: [(Access.write, file)],
    "os.symlink": lambda _, link, at: _changing(Access.write, (link, at)),
    "os.mkdir": lambda folder, _, at: _changing(Access.make_folder, (folder, at)),
    "shutil.rmtree": lambda folder, at: _changing(Access.write, (folder, at)),
    "import": lambda _, extension, *__: [(Access.read, extension)],
    "ctypes.dlopen": lambda library: [(Access.mention, library)],
    "sqlite3.connect": _connecting,
    "subprocess.Popen": lambda _, words, folder, __: _spawning(words, folder),
    "os.posix_spawn": lambda _, words, __: _spawning(words),
    "os.system": _spawning,
    "os.fork": _spawning,
    "os.forkpty": _spawning,
}


def _library_folders(own_folders: Iterable[str]) -> tuple[str, ...]:
    """Return the folders whose files are never a study's data. Each ends in a slash."""
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages()]
    libraries += [*site.getsitepackages(), str(Path(__file__).parents[1])]
    system = [*_SYSTEM, sys.prefix, sys.base_prefix]
    system += [str(Path.home() / name) for name in (".cache", ".config")]
    system += filter(None, map(os.environ.get, ("XDG_CACHE_HOME", "MPLCONFIGDIR")))
    for own in own_folders:
        system = [folder for folder in system if not Path(own).is_relative_to(folder)]
    return tuple(f"{folder}/" for folder in (*libraries, *system))


def texts_in(value: Any) -> Iterator[str]:
    """Yield every string in a task's settings."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def texts_in_source(path: Path) -> Iterator[str]:
    """Yield every string in a module. In an f-string, each field becomes the wildcard `*`."""
    tree = syntax_tree(path.read_bytes()) if path.suffix == ".py" else None
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            yield "".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in node.values)


def changed_files(folder: str, digests: Mapping[str, str]) -> list[str]:
    """Return the names of the files that no longer have these digests. They start from `folder`."""
    return [name for name, was in digests.items() if file_digest(Path(folder, name)) != was]


def remove_stale_bytecode(source: Path) -> None:
    """Make every version of Python compile `source` again, if it was changed after they last did.

    Python itself compares only the size and the second of modification. A quick edit keeps both,
    and so does a copy that preserves times. Neither can keep the time of change.
    """
    with suppress(OSError):
        changed = source.stat().st_ctime_ns
        for cached in source.with_name("__pycache__").glob(f"{escape(source.stem)}.*.pyc"):
            if cached.stat().st_mtime_ns <= changed:
                cached.unlink()
