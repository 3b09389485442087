"""The null of Runge (2018): each row takes the X of a row that is near it in Z."""

from dataclasses import dataclass

import numpy as np

from cmitest._data.categories import strata
from cmitest._data.columns import Column
from cmitest._knn.neighbours import Neighbours, find_neighbours, on_grid
from cmitest._runtime.cache import Cache
from cmitest._runtime.jit import as_index, kernel, unsigned
from cmitest._runtime.random import also_below, permute, word_at
from cmitest._surrogates.shuffles import Shuffle, StratifiedShuffle


@dataclass
class LocalShuffle(Shuffle):
    """The paper's Algorithm 1."""

    neighbours: Neighbours
    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        n, slots = self.neighbours.rows.shape
        scratch = np.empty(n, np.int32), np.empty(n, np.uint8), np.empty(slots + 1, np.uint32)
        _take_from_neighbours(self.neighbours, self.seed, first, donors, *scratch)


def local_shuffle(z: tuple[Column, ...], n: int, count: int, seed: int, cache: Cache, threads: int) -> Shuffle:
    """The shuffle among `count` neighbours, which is free if there is no Z."""
    if not z or count >= n:
        return StratifiedShuffle(np.array([0, n]), seed)
    key = (count, *(column.key for column in z))
    return LocalShuffle(cache.get(key, lambda: nearest_rows(z, count, seed, threads), 4 * n * (count + 1)), seed)


def nearest_rows(z: tuple[Column, ...], count: int, seed: int, threads: int) -> Neighbours:
    """Near in Z as the statistic sees it, and within the same categories."""
    stratum = strata(z)
    points = np.array([column.coordinates for column in z if not column.nominal] or [z[0].ranks])
    return find_neighbours(
        points if stratum is None else on_grid(points, stratum), _sizes(z, stratum, count), seed, threads
    )


def _sizes(z: tuple[Column, ...], stratum: np.ndarray | None, count: int) -> np.ndarray:
    """How many neighbours each row has. In a rare category, most rows are not near in the other columns."""
    if stratum is None:
        return np.full(len(z[0].ranks), count, np.int32)
    rows = np.bincount(stratum)
    room = rows if all(column.nominal for column in z) else 1 + rows // 4
    return np.minimum(room, count).astype(np.int32)[stratum]


@kernel
def _take_from_neighbours(
    neighbours: Neighbours,
    seed: int,
    first: int,
    donors: np.ndarray,
    visits: np.ndarray,
    free: np.ndarray,
    choices: np.ndarray,
) -> None:
    n = len(visits)
    for surrogate in range(len(donors)):
        stream = word_at(seed, first + surrogate)
        permute(stream, visits)
        for row in range(n):
            free[row] = 1
        for visit in range(n):
            row = as_index(visits[visit])
            size, n_free = neighbours.sizes[row], unsigned(0)
            for slot in range(size):
                other = as_index(neighbours.rows[row, slot])
                choices[n_free] = other
                n_free += free[other]
            word = word_at(stream, visit)
            choices[n_free] = neighbours.rows[row, also_below(word, size)]  # the choice if none is free
            donor = choices[also_below(word, n_free)]
            donors[surrogate, row], free[donor] = donor, 0
