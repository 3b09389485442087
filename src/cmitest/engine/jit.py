"""How the package's loops are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

# Numba tests a signed index for being negative at each use, and turns a mix of signs into floats.
signed: Any = np.int64
unsigned: Any = np.uint64
as_index: Any = np.uint32

njit: Any = numba.njit  # its stubs lack the options used here
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}  # no allocating, and no reference counts

# Numba's cache watches only the file that defines a function, not those of its callees.
_SOURCES = sorted(Path(__file__).parents[1].glob("[en]*/**/*.py"))  # engine/ and null/
_EDITION = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    function.__qualname__ += f"_{_EDITION:08x}"
    try:
        return njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return njit(function, nogil=True, **_OPTIONS)


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls."""
    return njit(function, no_cpython_wrapper=True, **_OPTIONS)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a step so small that a call would cost more than its work."""
    return njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def part(function: Callable[..., Any]) -> Any:
    """Paste a step into its caller. Numba compiles all callees again at each level, so depth is slow."""
    return njit(function, inline="always", **_OPTIONS)
