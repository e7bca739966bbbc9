"""Opening results.zarr, and telling what it was made from."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from surrogate_core.core.errors import InputError
from surrogate_core.results.folder import OutputFolder
from surrogate_core.results.integrity import CHECKSUM, damaged_file
from surrogate_core.system.atomic import read_json

if TYPE_CHECKING:
    import xarray as xr

FORMAT_NAME = "surrogate-core results"
FORMAT_VERSION = 1
DAMAGED = "damaged"  # the stamp of a store of ours whose attributes are lost
MOST_BYTES_CHECKED = 100e6  # on opening; zarr checks the other chunks as it reads them


def find_store(path: str | os.PathLike[str]) -> Path:
    """Return the path of results.zarr, given that or the output folder."""
    inside = OutputFolder(Path(path)).store
    store = inside if inside.exists() else Path(path)
    if stored_stamp(store) is None:
        raise InputError(f"There are no results at {path}. Run the study first.")
    return store


def open_tree(path: str | os.PathLike[str]) -> "xr.DataTree":
    import xarray as xr  # slow to import, and a finished study does not need it

    if damaged := damaged_file(store := find_store(path), MOST_BYTES_CHECKED):
        raise InputError(f"{damaged} is damaged or missing. `surrogate report` writes it again.")
    # Only the consolidated metadata has been checked, so zarr must not fall back on any other.
    return xr.open_datatree(store, engine="zarr", zarr_format=2, consolidated=True)


def is_current(store: Path, stamp: str) -> bool:
    """Return whether the store was made from what `stamp` identifies, and is whole."""
    return stored_stamp(store) == stamp and not damaged_file(store)


def stored_stamp(store: Path) -> str | None:
    """Return the digest of what a store was made from, or None. Refuse one we cannot read."""
    attributes = read_json(store / ".zattrs")
    if attributes is None and not store.exists():  # also between the two renames that replace it
        return None
    if attributes is None and any(
        CHECKSUM.encode() in p.read_bytes() for p in store.rglob(".zarray")
    ):
        return DAMAGED
    if not isinstance(attributes, dict) or attributes.get("format") != FORMAT_NAME:
        raise InputError(f"{store} is not a store of surrogate-core results.")
    if attributes["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{store} has results format {attributes['format_version']}, "
            "which is newer than this surrogate-core reads. Upgrade it."
        )
    return attributes["stamp"]
