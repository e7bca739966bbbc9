"""results.zarr: written whole by one collector, then renamed into place."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import xarray as xr
from numcodecs import JenkinsLookup3, VLenUTF8

from surrogate_core.errors import InputError
from surrogate_core.storage.folder import OutputFolder

FORMAT_NAME = "surrogate-core results"
FORMAT_VERSION = 1


def open_results(path: str | os.PathLike[str]) -> xr.DataTree:
    """Open a study's results lazily, given its output folder or the results.zarr in it."""
    inside = OutputFolder(Path(path)).store
    store = inside if inside.exists() else Path(path)
    if stored_stamp(store) is None:
        raise InputError(f"There are no results at {path}. Run the study first.")
    return xr.open_datatree(store, engine="zarr", zarr_format=2)


def stored_stamp(store: Path) -> str | None:
    """What the store was made from, or None without a store. Refuses one that we cannot read."""
    if not store.exists():
        return None
    try:
        attributes = json.loads((store / ".zattrs").read_bytes())
    except (OSError, ValueError):
        attributes = {}
    if attributes.get("format") != FORMAT_NAME:
        raise InputError(f"{store} is not a store of surrogate-core results.")
    if attributes["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{store} has results format {attributes['format_version']}, "
            "which is newer than this surrogate-core reads. Upgrade it."
        )
    return attributes["stamp"]


def write_store(tree: xr.DataTree, stamp: str, folder: OutputFolder) -> None:
    """Replace the store. The caller holds the folder's lock."""
    tree = tree.copy()
    tree.attrs.update(format=FORMAT_NAME, format_version=FORMAT_VERSION, stamp=stamp)
    # Each version has its own checksum seed. A notebook that opened an older one lazily then gets
    # an error, not this version's numbers under the old coordinates.
    checksum = JenkinsLookup3(initval=int(stamp[:7], 16))
    encoding: dict[str, Any] = {
        node.path: {
            name: {"filters": [VLenUTF8(), checksum] if array.dtype == object else [checksum]}
            for name, array in node.to_dataset(inherit=False).variables.items()
        }
        for node in tree.subtree
    }

    new, old = folder.scratch / "new.zarr", folder.scratch / "old.zarr"
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    # Format 2, because zarr warns about consolidated metadata in format 3.
    tree.to_zarr(new, encoding=encoding, zarr_format=2, consolidated=True, write_empty_chunks=True)
    if folder.store.exists():
        folder.store.rename(old)
    new.rename(folder.store)
    shutil.rmtree(old, ignore_errors=True)
