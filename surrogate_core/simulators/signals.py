"""Telling the runner, through Python's audit events, which files a trial stands on."""

import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NEEDS, UNHEARD = "surrogate_core.needs", "surrogate_core.unheard"
_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sys", "/usr")


def needs(path: str) -> None:
    """This task's record counts only while the file stays as it is, or stays absent.

    The path is from the study's folder.
    """
    sys.audit(NEEDS, path)


@contextmanager
def unheard() -> Iterator[None]:
    """Files that are opened in here are bookkeeping, and no input of the trial."""
    sys.audit(UNHEARD, 1)
    try:
        yield
    finally:
        sys.audit(UNHEARD, -1)


def library_folders(study_folder: str) -> tuple[str, ...]:
    """Those whose files are never a study's data. Each ends in a slash."""
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages()]
    libraries += [*site.getsitepackages(), str(Path(__file__).parents[1])]
    system = [*_SYSTEM, sys.prefix, sys.base_prefix]
    system += [str(Path.home() / name) for name in (".cache", ".config")]
    system = [folder for folder in system if not Path(study_folder).is_relative_to(folder)]
    return tuple(f"{folder}/" for folder in (*libraries, *system))
