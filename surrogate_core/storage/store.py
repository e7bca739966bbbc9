"""Opening results.zarr, and telling what it was made from."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from surrogate_core.errors import InputError
from surrogate_core.storage.folder import OutputFolder

if TYPE_CHECKING:
    import xarray as xr

FORMAT_NAME = "surrogate-core results"
FORMAT_VERSION = 1


def find_store(path: str | os.PathLike[str]) -> Path:
    """Given a study's output folder, or the results.zarr in it."""
    inside = OutputFolder(Path(path)).store
    store = inside if inside.exists() else Path(path)
    if stored_stamp(store) is None:
        raise InputError(f"There are no results at {path}. Run the study first.")
    return store


def open_tree(path: str | os.PathLike[str]) -> "xr.DataTree":
    import xarray as xr  # slow to import, and a finished study does not need it

    return xr.open_datatree(find_store(path), engine="zarr", zarr_format=2)


def stored_stamp(store: Path) -> str | None:
    """What the store was made from, or None without a store. Refuses one that we cannot read."""
    if not store.exists():
        return None
    try:
        attributes = json.loads((store / ".zattrs").read_bytes())
    except (OSError, ValueError):
        attributes = {}
    if not isinstance(attributes, dict) or attributes.get("format") != FORMAT_NAME:
        raise InputError(f"{store} is not a store of surrogate-core results.")
    if attributes["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{store} has results format {attributes['format_version']}, "
            "which is newer than this surrogate-core reads. Upgrade it."
        )
    return attributes["stamp"]
