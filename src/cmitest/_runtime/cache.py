"""A bounded cache."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

BUDGET = 128 << 20  # speed only: bytes kept, small beside the memory of a laptop
OVERHEAD = 2048  # bytes that an entry and its key take beyond their arrays


class _Entry:
    def __init__(self, size: int) -> None:
        self.size = size + OVERHEAD
        self.lock = threading.Lock()
        self.value: Any = None


class Cache:
    """Keeps the most recently used results, up to `BUDGET` bytes.

    Keys are built from the content of the data, never from its name or address, so an entry
    cannot answer for data that has changed. A copy, a pickle or a forked child starts empty.
    """

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = threading.Lock()
        self._bytes = 0
        self._process = os.getpid()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cache, ()

    def get[T](self, key: Hashable, compute: Callable[[], T], size: int) -> T:
        """The value for `key`, of about `size` bytes. Threads that ask together compute it once."""
        if self._process != os.getpid():  # a lock may belong to a thread that the fork left behind
            Cache.__init__(self)
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                entry = self._entries[key] = _Entry(size)
                self._bytes += entry.size
            self._entries.move_to_end(key)
            while self._bytes > BUDGET:
                self._bytes -= self._entries.popitem(last=False)[1].size
        with entry.lock:
            if entry.value is None:
                entry.value = compute()
            return entry.value
