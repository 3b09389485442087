"""Drawing surrogates. A shuffle says whose X each row takes, and knows nothing of the statistic."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cmitest._runtime.jit import as_index, kernel, signed
from cmitest._runtime.random import below, word_at


class Shuffle(Protocol):
    """Draws donors. A surrogate depends on its number alone, so neither batches nor workers change it."""

    @abstractmethod
    def draw(self, first: int, donors: np.ndarray) -> None:
        """Fill `donors[surrogate, row]` with the surrogates numbered from `first`."""


@dataclass
class StratifiedShuffle(Shuffle):
    """Every permutation within the runs of rows between `bounds` is equally likely."""

    bounds: np.ndarray
    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        _permute_within(self.bounds, self.seed, first, donors)


@dataclass
class Rotation(Shuffle):
    """Closes a series into a ring, and turns it by at least a twentieth."""

    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        _rotate(self.seed, first, donors)


@dataclass
class SignFlips(Shuffle):
    """Each row keeps its place, and half of them at random change sign. Their donor is written `~row`."""

    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        _flip(self.seed, first, donors)


@kernel
def _permute_within(bounds: np.ndarray, seed: int, first: int, donors: np.ndarray) -> None:
    for surrogate in range(len(donors)):
        stream, taken = word_at(seed, first + surrogate), donors[surrogate]
        for stratum in range(len(bounds) - 1):
            start = bounds[stratum]
            for row in range(start, bounds[stratum + 1]):
                pick = as_index(start + signed(below(word_at(stream, row), row - start + 1)))
                taken[as_index(row)] = taken[pick]
                taken[pick] = row


@kernel
def _rotate(seed: int, first: int, donors: np.ndarray) -> None:
    n = donors.shape[1]
    for surrogate in range(len(donors)):
        shift = n // 20 + signed(below(word_at(~seed, first + surrogate), n - n // 10))
        for row in range(n):
            donors[surrogate, row] = row + shift if row + shift < n else row + shift - n


@kernel
def _flip(seed: int, first: int, donors: np.ndarray) -> None:
    for surrogate in range(len(donors)):
        stream = word_at(seed, first + surrogate)
        for row in range(donors.shape[1]):
            donors[surrogate, row] = row ^ (signed(word_at(stream, row)) >> 63)
