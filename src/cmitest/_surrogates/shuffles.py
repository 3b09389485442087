"""Drawing surrogates. A shuffle says whose X each row takes, and knows nothing of the statistic."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cmitest._data.categories import divided
from cmitest._data.columns import Column, order_within
from cmitest._knn.neighbours import Neighbours
from cmitest._runtime.jit import as_index, kernel, unsigned
from cmitest._runtime.random import also_below, permute, word_at


class Shuffle(Protocol):
    """Draws donors. A surrogate depends on its number alone, so neither batches nor workers change it."""

    width: int = 1  # columns of donors: one, unless the columns of X move apart

    @abstractmethod
    def draw(self, first: int, donors: np.ndarray) -> None:
        """Fill `donors[surrogate, column, row]` with the surrogates numbered from `first`."""


@dataclass
class LocalShuffle(Shuffle):
    """Algorithm 1 of Runge (2018)."""

    neighbours: Neighbours
    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        n, slots = self.neighbours.rows.shape
        scratch = np.empty(n, np.int32), np.empty(n, np.uint8), np.empty(slots + 1, np.uint32)
        _take_from_neighbours(self.neighbours, self.seed, first, donors, *scratch)


@dataclass
class FreeShuffle(Shuffle):
    """Every permutation is equally likely."""

    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        _permute(self.seed, first, donors)


class KeepLots(Shuffle):
    """Ranks each surrogate of a tied X afresh, with the data's own tie-break order.

    The noise of tie-breaking is then common to the data and its surrogates, and costs less power.
    """

    def __init__(self, shuffle: Shuffle, x: Column, strata: np.ndarray | None) -> None:
        assert x.tie_order is not None
        self.shuffle, self.levels = shuffle, divided(strata, x)  # X is ranked within each stratum
        self.by_lot = x.tie_order.argsort().astype(np.int32)
        self.by_rank = order_within(self.levels, x.tie_order).astype(np.int32)

    def draw(self, first: int, donors: np.ndarray) -> None:
        self.shuffle.draw(first, donors)
        next_rank = np.empty(self.levels[self.by_rank[-1]] + 2, np.uint32)
        _rank_afresh(self.levels, self.by_rank, self.by_lot, donors, next_rank)


@kernel
def _rank_afresh(
    levels: np.ndarray, by_rank: np.ndarray, by_lot: np.ndarray, donors: np.ndarray, next_rank: np.ndarray
) -> None:
    for surrogate in range(len(donors)):
        taken = donors[surrogate, 0]
        for level in range(len(next_rank)):
            next_rank[level] = 0
        for row in range(len(taken)):
            taken[row] = levels[as_index(taken[row])]
            next_rank[as_index(taken[row] + 1)] += 1
        for level in range(1, len(next_rank)):
            next_rank[level] += next_rank[level - 1]
        for lot in range(len(taken)):
            row = as_index(by_lot[lot])
            level = as_index(taken[row])
            taken[row] = by_rank[next_rank[level]]
            next_rank[level] += 1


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
            donors[surrogate, 0, row], free[donor] = donor, 0


@kernel
def _permute(seed: int, first: int, donors: np.ndarray) -> None:
    for surrogate in range(len(donors)):
        permute(word_at(seed, first + surrogate), donors[surrogate, 0])
