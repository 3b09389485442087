"""How the package's loops are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from cmitest._runtime.kernel_cache import cache_for

# Numba tests a signed index for being negative at each use, and turns a mix of signs into floats.
signed: Any = np.int64
unsigned: Any = np.uint64
as_index: Any = np.uint32

njit: Any = numba.njit  # its stubs lack the options used here
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}  # no allocating, and no reference counts

# These hold no compiled code, and no layer that does may import them: `make lint` checks both.
_PLAIN_PYTHON = {"__init__.py", "__main__.py", "_api", "_core", "adapters", "cli"}


def source_checksum(package: Path) -> int:
    """A checksum of every source file that a kernel could reach.

    Numba's cache watches only the file that defines a function, not those of its callees. Files
    count unless they are listed above, so a new or renamed one cannot be missed.
    """
    checksum = 0
    for path in sorted(package.rglob("*.py")):
        name = path.relative_to(package)
        if name.parts[0] not in _PLAIN_PYTHON and path.is_file():  # an editor's lock can be a broken link
            checksum = zlib.crc32(name.as_posix().encode() + path.read_bytes(), checksum)
    return checksum


_CHECKSUM = source_checksum(Path(__file__).parents[1])


class _Library(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Keep the kernel's copies of its callees to itself.

        Each copy may add floats in its own order, and Numba would run whichever a process happened to load first.
        """
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"


class _Compiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    compiled = njit(function, nogil=True, pipeline_class=_Compiler, **_OPTIONS)
    compiled._cache = cache_for(function)  # what cache=True sets; Numba has no public way to choose the class
    return compiled


def step(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls."""
    return njit(function, no_cpython_wrapper=True, **_OPTIONS)


def summing(function: Callable[..., Any]) -> Any:
    """Compile a step whose floats may be added in any order, so its last digits can depend on the CPU."""
    return njit(function, no_cpython_wrapper=True, fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a step so small that a call would cost more than its work."""
    return njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def part(function: Callable[..., Any]) -> Any:
    """Paste a step into its caller. Numba compiles all callees again at each level, so depth is slow."""
    return njit(function, inline="always", **_OPTIONS)
