"""Orders of the rows that are as good as random, and yet follow from their values alone."""

from functools import lru_cache

import numpy as np

from cmitest._data.columns import Column

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Scatter:
    """So that a p-value depends neither on a seed nor on the order in which independent rows were given."""

    def __init__(self, columns: tuple[Column, ...]) -> None:
        finest = max(columns, key=lambda column: len(column.counts))
        key = finest.levels.astype(np.uint64)
        for column in columns if finest.tied else ():
            key = (key + column.levels.astype(np.uint64)) * _ODD
            key ^= key >> np.uint64(29)
        self._sorted = key.argsort()  # rows with the same key are alike, so their order is moot

    def order(self, number: int) -> np.ndarray:
        """One of many, which are independent of each other."""
        found: np.ndarray = self._sorted[_permutation(len(self._sorted), number)]
        return found

    def places(self, number: int) -> np.ndarray:
        """Each row's place in another such order."""
        places = np.empty(len(self._sorted), np.int64)
        places[self._sorted] = _permutation(len(places), number)
        return places


@lru_cache(maxsize=8)
def _permutation(n: int, number: int) -> np.ndarray:
    return np.random.default_rng([n, number, int(_ODD)]).permutation(n)
