"""Replacing results.zarr, so that no reader gets a mix of two versions."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import dask
import xarray as xr
from numcodecs import JenkinsLookup3

from surrogate_core.results.store import FORMAT_NAME, FORMAT_VERSION
from surrogate_core.results.zarr_files import write_zarr
from surrogate_core.system.locks import require_locks

_CHUNK = re.compile(r"\d+(\.\d+)*")
_METADATA = (".zarray", ".zattrs", ".zgroup", ".zmetadata")


def write_store(tree: xr.DataTree, stamp: str, store: Path, drafts: Path) -> None:
    tree = tree.copy()
    tree.attrs.update(format=FORMAT_NAME, format_version=FORMAT_VERSION, stamp=stamp)
    # Each version has its own checksum seed. A notebook that opened an older one lazily then gets
    # an error, not this version's numbers under the old coordinates.
    checksum = JenkinsLookup3(initval=int(stamp[:7], 16))
    new = drafts / "new.zarr"
    with dask.config.set(scheduler="synchronous"):  # one chunk in memory at a time
        write_zarr(tree, new, checksum)
    require_locks()
    if not store.exists():
        new.rename(store)
        return
    _carry_over(store, new)
    if not _exchange(store, new):
        store.rename(drafts / "old.zarr")
        new.rename(store)


def _carry_over(old: Path, new: Path) -> None:
    """Keep what others put in the store, and leave an empty file for each chunk that is gone.

    An older reader takes a missing chunk for NaN, but fails on an empty one.
    """
    files = [path for path in old.rglob("*") if path.is_file()]
    arrays = {
        path.parent: path.read_text(errors="replace") for path in files if path.name == ".zarray"
    }
    ours = {array for array, metadata in arrays.items() if JenkinsLookup3.codec_id in metadata}
    theirs = {folder for array in arrays.keys() - ours for folder in (array, *array.parents)}
    for path in files:
        target = new / path.relative_to(old)
        if target.exists() or (path.name in _METADATA and path.parent not in theirs):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.parent in ours and _CHUNK.fullmatch(path.name):
            target.touch()
        else:
            shutil.copy2(path, target, follow_symlinks=False)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, where the system can: Linux, on a local file system."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    here, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    paths = (here, os.fsencode(one), here, os.fsencode(other))
    return rename is not None and rename(*paths, exchange) == 0
