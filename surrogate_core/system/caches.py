"""A place for libraries' caches where the home folder is read-only, as it is in many containers."""

import os
import stat
from contextlib import suppress
from pathlib import Path

# The variables that say where numba and Matplotlib write, each with the place that it replaces.
_USUAL = {"XDG_CACHE_HOME": "~/.cache", "MPLCONFIGDIR": "~/.config/matplotlib"}


def ensure_writable_caches() -> None:
    """Point each cache that cannot be written to a folder of this user's among the temporary files.

    numba would otherwise refuse to import our modules, and Matplotlib would list the fonts anew in
    every process.
    """
    for name, usual in _USUAL.items():
        if not _can_be_written(os.environ.get(name) or usual):
            os.environ[name] = str(_private_folder())


def _can_be_written(folder: str) -> bool:
    path = Path(os.path.expanduser(folder)).absolute()  # noqa: PTH111 - there may be no home
    return os.access(next(filter(os.path.exists, (path, *path.parents))), os.W_OK)


def _private_folder() -> Path:
    """Return a lasting folder, or else a new one: numba runs what it finds in its cache."""
    import tempfile  # which importing the package should not wait for

    folder = Path(tempfile.gettempdir(), f"surrogate-core-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    is_private = found.st_uid == os.getuid() and found.st_mode & 0o077 == 0
    return folder if is_private and stat.S_ISDIR(found.st_mode) else Path(tempfile.mkdtemp())
