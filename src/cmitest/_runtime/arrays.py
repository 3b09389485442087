"""Arrays in the shapes and dtypes that vector kernels need."""

import ctypes
import math

import numpy as np

from cmitest._runtime.vector import LANES

# More than any distance, with room above for a search to overshoot; by bytes in a coordinate.
CEILINGS = {2: 32_000, 4: 1 << 30, 8: int(np.float64(1e9).view(np.int64))}


def whole_numbers(limit: int) -> type:
    """The narrowest dtype for coordinates below `limit`."""
    return np.int16 if limit <= CEILINGS[2] else np.int32


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def aligned(shape: tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no load of a vector straddles two."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % 64)
