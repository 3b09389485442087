"""Drawing surrogates. A shuffle says whose X each row takes, and knows nothing of the statistic."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cmitest.engine.jit import kernel
from cmitest.null.neighbours import Neighbours
from cmitest.null.random import also_below, below, word_at


class Shuffle(Protocol):
    def draw(self, first: int, donors: np.ndarray) -> None:
        """Fill `donors[surrogate, row]` with the surrogates numbered from `first`."""


@dataclass
class LocalShuffle:
    """Algorithm 1 of Runge (2018)."""

    neighbours: Neighbours
    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        n, slots = self.neighbours.rows.shape
        scratch = np.empty(n, np.uint32), np.empty(n, np.uint8), np.empty(slots + 1, np.uint32)
        _take_from_neighbours(self.neighbours, self.seed, first, donors, *scratch)


@dataclass
class FreeShuffle:
    """Every permutation is equally likely."""

    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        _permute(self.seed, first, donors)


@kernel
def _take_from_neighbours(
    neighbours: Neighbours, seed: int, first: int, donors: np.ndarray,
    visits: np.ndarray, free: np.ndarray, choices: np.ndarray,
) -> None:  # fmt: skip
    n = len(visits)
    for surrogate in range(len(donors)):
        stream = word_at(seed, first + surrogate)
        for row in range(n):
            pick = below(word_at(stream, row), row + 1)
            visits[row], free[row] = visits[pick], 1
            visits[pick] = row
        for visit in range(n):
            row, n_free = visits[visit], np.uint64(0)
            for slot in range(neighbours.sizes[row]):
                other = np.uint32(neighbours.rows[row, slot])
                choices[n_free] = other
                n_free += free[other]
            word = word_at(stream, visit)
            any_one = np.uint32(neighbours.rows[row, also_below(word, neighbours.sizes[row])])
            choices[n_free] = any_one  # which is the choice if none is free
            donor = choices[also_below(word, n_free)]
            donors[surrogate, row], free[donor] = donor, 0


@kernel
def _permute(seed: int, first: int, donors: np.ndarray) -> None:
    for surrogate in range(len(donors)):
        stream = word_at(seed, first + surrogate)
        for row in range(donors.shape[1]):
            pick = below(word_at(stream, row), row + 1)
            donors[surrogate, row] = donors[surrogate, pick]
            donors[surrogate, pick] = row
