"""Digammas in fixed point.

Sums of whole numbers do not depend on how the rows were split among threads, so equal
statistics compare equal. Rounding moves a statistic by less than 1e-10.
"""

from functools import lru_cache

import numpy as np
from scipy.special import digamma

UNIT = 2.0**-35  # changes the last digits of answers; the sums over the most rows allowed must fit in 63 bits


@lru_cache(maxsize=2)
def _table(bits: int) -> np.ndarray:
    return np.rint(digamma(np.maximum(np.arange(1 << bits), 1)) / UNIT).astype(np.int64)


def digammas(n: int) -> np.ndarray:
    """A table of `digamma(count)` in units of `UNIT`, for counts up to `n` at least."""
    return _table(max(12, n.bit_length()))
