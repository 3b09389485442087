"""Numba's cache of compiled code, made so that no fault of the disk can stop a test."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, NullCache

_said: set[str] = set()  # Numba's compiler lock guards it


def cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _DiskCache(function)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return _NoCache()


class _DiskCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            compiled = super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            compiled = None
            self._forget()
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception as error:  # a full disk, or a damaged index that could not be removed
            self._forget()  # the index is written first, and may now name an old file with other code
            if _first_time("unsaved"):
                logging.getLogger("cmitest").warning(
                    f"cmitest: cannot keep compiled code in {self.cache_path} ({error}), so each run will compile. "
                    "Make room there, or set NUMBA_CACHE_DIR to another folder."
                )

    def _forget(self) -> None:
        """Remove the index, which unlike emptying it needs no room on the disk."""
        with suppress(OSError):
            os.remove(self._cache_file._index_path)


class _NoCache(NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce_compiling()


def _announce_compiling() -> None:
    if _first_time("compiling") and sys.stderr and sys.stderr.isatty():
        print("cmitest: compiling code for its first use, which takes a while.", file=sys.stderr, flush=True)


def _first_time(topic: str) -> bool:
    first = topic not in _said
    _said.add(topic)
    return first
