"""One test, from its options to its result. Adapters and the command get the runtime's names from here."""

from cmitest._runtime.cache import Cache
from cmitest._runtime.errors import InputError
from cmitest._runtime.workers import find_workers

__all__ = ["Cache", "InputError", "find_workers"]
