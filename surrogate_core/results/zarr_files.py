"""Writing a tree of results as the files of zarr's format 2, as `DataTree.to_zarr` would.

That takes 17 ms for an array, however small, and each experiment has about 60 of them. The format
is only a JSON file for each group and array, and a compressed file for each chunk.
"""

import json
import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numcodecs import Blosc, VLenUTF8
from numcodecs.abc import Codec

BYTES_IN_A_CHUNK = 4_000_000  # unless the variable has chunks of its own
_COMPRESSOR = Blosc("lz4", clevel=5, shuffle=Blosc.SHUFFLE)

Documents = Iterator[tuple[str, dict[str, Any]]]  # JSON files, by their paths in the store


def write_zarr(tree: xr.DataTree, store: Path, checksum: Codec) -> None:
    """Write a new store, one chunk at a time. `checksum` is the last filter of every array."""
    documents = {}
    for path, node in tree.subtree_with_keys:
        (folder := store / path).mkdir()
        for name, document in _write_group(node.to_dataset(inherit=False), folder, checksum):
            _write_json(folder / name, document)
            documents[Path(path, name).as_posix()] = document
    _write_json(store / ".zmetadata", {"metadata": documents, "zarr_consolidated_format": 1})


def chunk_shape(shape: tuple[int, ...], most: int) -> tuple[int, ...]:
    """Return the shape of the largest chunk with at most `most` items, and at least one."""
    lengths = []
    for length in reversed(shape):
        lengths.append(max(min(length, most), 1))
        most //= max(length, 1)
    return tuple(reversed(lengths))


def _write_group(group: xr.Dataset, folder: Path, checksum: Codec) -> Documents:
    variables, attributes = xr.conventions.encode_dataset_coordinates(group)
    yield ".zgroup", {"zarr_format": 2}
    yield ".zattrs", attributes
    for name, variable in variables.items():
        yield f"{name}/.zarray", _write_array(variable, folder / name, checksum)
        yield f"{name}/.zattrs", variable.attrs | {"_ARRAY_DIMENSIONS": variable.dims}


def _write_array(variable: xr.Variable, folder: Path, checksum: Codec) -> dict[str, Any]:
    """Write all the chunks, even those that hold only NaN, and return the array's metadata."""
    folder.mkdir()
    shape, is_text = variable.shape, variable.dtype.kind in "OT"  # of any length
    dtype = np.dtype(object) if is_text else variable.dtype
    filters = [VLenUTF8(), checksum] if is_text else [checksum]
    chunks = _chunks(variable, BYTES_IN_A_CHUNK // max(dtype.itemsize, 1))
    counts = (math.ceil(size / chunk) for size, chunk in zip(shape, chunks, strict=True))
    for place in product(*map(range, counts)):
        spans = tuple(slice(k * n, (k + 1) * n) for k, n in zip(place, chunks, strict=True))
        values = (variable if chunks == shape else variable[spans]).to_numpy()
        content: Any = np.full(chunks, "", dtype) if is_text else np.zeros(chunks, dtype)
        content[tuple(map(slice, values.shape))] = values  # a chunk at the edge is stored whole
        for codec in (*filters, _COMPRESSOR):
            content = codec.encode(content)
        (folder / (".".join(map(str, place)) or "0")).write_bytes(content)
    return {
        "shape": shape,
        "chunks": chunks,
        "dtype": dtype.str,
        "fill_value": "NaN" if dtype.kind == "f" else None,
        "order": "C",
        "filters": [codec.get_config() for codec in filters],
        "dimension_separator": ".",
        "compressor": _COMPRESSOR.get_config(),
        "zarr_format": 2,
    }


def _chunks(variable: xr.Variable, most: int) -> tuple[int, ...]:
    if variable.chunks:
        return tuple(max(lengths[0], 1) for lengths in variable.chunks)
    return variable.encoding.get("chunks") or chunk_shape(variable.shape, most)


def _write_json(path: Path, document: dict[str, Any]) -> None:
    path.write_text(json.dumps(document, default=lambda from_numpy: from_numpy.tolist()))
