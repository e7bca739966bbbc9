"""Finding the damaged files of a store, which zarr would read as NaN or answer with a traceback."""

import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from surrogate_core.system.atomic import read_json

CHECKSUM = "jenkins_lookup3"  # the filter that all our arrays end in
# Others may do more than decode numbers: "pickle" would run the code of whoever made the store.
_HARMLESS = {CHECKSUM, "blosc", "bz2", "gzip", "lz4", "lzma", "zlib", "zstd", "vlen-utf8"}


def damaged_file(store: Path, most_bytes: float = math.inf) -> Path | None:
    """Return the first file that is missing, cut short, altered or unsafe to decode.

    Only the first `most_bytes` of chunks are decoded. The others need only be there.
    """
    if not isinstance(consolidated := read_json(store / ".zmetadata"), dict):
        return store / ".zmetadata"
    for name, metadata in consolidated["metadata"].items():
        if read_json(path := store / name) is None:
            return path
        codecs = [metadata.get("compressor"), *(metadata.get("filters") or ())]
        names = {codec["id"] for codec in codecs if codec} if path.name == ".zarray" else set()
        if names - _HARMLESS:
            return path
        if CHECKSUM in names:
            for chunk in _chunks(path.parent, metadata):
                size = chunk.stat().st_size if chunk.is_file() else 0
                most_bytes -= size
                if not size or (most_bytes >= 0 and not _is_whole(chunk.read_bytes(), metadata)):
                    return chunk
    return None


def _chunks(array: Path, metadata: dict[str, Any]) -> Iterator[Path]:
    sizes = zip(metadata["shape"], metadata["chunks"], strict=True)
    for place in product(*(range(math.ceil(size / chunk)) for size, chunk in sizes)):
        yield array / (".".join(map(str, place)) or "0")


def _is_whole(content: bytes, metadata: dict[str, Any]) -> bool:
    from numcodecs import get_codec

    codecs = [metadata["compressor"], metadata["filters"][-1]]
    # Blosc trusts the length in its header, and would read past the end of a shorter file.
    is_blosc = codecs[0] and codecs[0]["id"] == "blosc"
    if is_blosc and int.from_bytes(content[12:16], "little") != len(content):
        return False
    try:
        for codec in filter(None, codecs):
            content = get_codec(codec).decode(content)
    except (RuntimeError, ValueError, SystemError, MemoryError):
        return False
    return True
