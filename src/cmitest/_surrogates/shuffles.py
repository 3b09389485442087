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
