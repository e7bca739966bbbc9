"""Compiling a function that calls code in other files."""

from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from numba import njit


def compiler_for_callers_of(*modules: ModuleType) -> Callable[[str], Callable[..., Any]]:
    """Return a decorator like `njit`, which caches a function under a hash of these modules.

    numba's cache does not itself notice a change in another file.
    """
    version = crc32(b"".join(Path(each.__file__ or "").read_bytes() for each in modules))

    def with_signature(signature: str) -> Callable[..., Any]:
        def compile_function(function: Any) -> Any:
            function.__qualname__ += f"_{version:08x}"
            return njit(signature, cache=True, error_model="numpy")(function)

        return compile_function

    return with_signature
