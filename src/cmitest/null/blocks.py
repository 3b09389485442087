"""A null for time series: what Z does not explain of X is moved in whole stretches of time."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cmitest.engine.jit import kernel, signed
from cmitest.null.guide.fit import Fit
from cmitest.null.random import also_below, below, permute, word_at
from cmitest.null.shuffles import Shuffle
from cmitest.sample.columns import Column

FEWEST_BLOCKS = 3
NEGLIGIBLE = 1.05  # an inflation that rows shuffled singly can ignore
LOSS = 0.02  # the share of the null's variance that the cuts between blocks may lose


def shared_memory(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """At each lag from 1, the product of the autocorrelations of two groups of `[series, time]`."""
    n = first.shape[1]
    lags = np.arange(1, n // FEWEST_BLOCKS + 1)
    series = np.concatenate((first, second), dtype=np.float64)
    series -= series.mean(axis=1, keepdims=True)
    series = np.array([series, np.abs(series)])  # calm and wild spells are memory too
    series -= series.mean(axis=2, keepdims=True)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(series, 1 << (n + len(lags)).bit_length())) ** 2)
    correlations = np.abs(covariances[..., lags]) / (covariances[..., :1] + 1e-30)
    correlations[correlations**2 * n < 4 + 6 * np.log(lags)] = 0  # no more than chance
    return (correlations[:, : len(first)].max(axis=1) * correlations[:, len(first) :].max(axis=1)).max(axis=0)


def inflation(memory: np.ndarray) -> float:
    """How much shared memory inflates the variance of a covariance."""
    return float(1 + 2 * memory.sum())


def block_length(fit: Fit) -> int:
    """Long enough to keep the memory that X and Y both have, given Z; 1 if they have none in common.

    Shuffling single rows is sound as long as either of them is free of memory.
    """
    memory = shared_memory(fit.residuals[: fit.n_x], fit.residuals[fit.n_x :])
    if inflation(memory) < NEGLIGIBLE:
        return 1
    moment = 2 * (memory * np.arange(1, len(memory) + 1)).sum()
    return int(min(moment / (LOSS * inflation(memory)) + 2, len(memory)))


@dataclass
class BlockShuffle(Shuffle):
    """Cuts the series, closed into a ring, at a random place into blocks, reorders them and turns the ring."""

    length: int
    seed: int

    def draw(self, first: int, donors: np.ndarray) -> None:
        _reorder_blocks(self.seed, first, donors, np.empty(donors.shape[2] // self.length, np.int32))


class ResidualShuffle(Shuffle):
    """Adds shuffled residuals to the fit of X on Z, then hands out the values of X in the resulting order."""

    def __init__(self, shuffle: Shuffle, x: tuple[Column, ...], fit: Fit) -> None:
        self.shuffle, self.width = shuffle, len(x)
        ranks = np.array([column.ranks for column in x])
        self.by_rank = ranks.argsort().astype(np.int32)
        self.location = fit.location[: fit.n_x]
        self.spread = 1.0 if fit.spread is None else fit.spread.relative[: fit.n_x]
        self.residuals = (ndtri((ranks + 0.5) / ranks.shape[1]) - self.location) / self.spread

    def draw(self, first: int, donors: np.ndarray) -> None:
        self.shuffle.draw(first, donors)
        moved = self.residuals[:, donors[:, 0]].swapaxes(0, 1)
        np.put_along_axis(donors, (self.location + self.spread * moved).argsort(), self.by_rank[None], axis=2)


@kernel
def _reorder_blocks(seed: int, first: int, donors: np.ndarray, order: np.ndarray) -> None:
    n, count = donors.shape[2], len(order)
    for surrogate in range(len(donors)):
        stream = word_at(seed, first + surrogate)
        permute(stream, order)
        word = word_at(stream, count)
        cut, row = signed(below(word, n)), signed(also_below(word, n))
        rotated = True
        for i in range(count):
            rotated &= order[i] == (order[0] + i) % count
        if rotated and 2 * count * abs((cut + order[0] * n // count - row + n // 2) % n - n // 2) < n:
            row = (row + n // 2) % n  # all but the data itself, which would put a floor under the p-value
        for block in order:
            for donor in range(cut + block * n // count, cut + (block + 1) * n // count):
                donors[surrogate, 0, row] = donor if donor < n else donor - n
                row = row + 1 if row + 1 < n else 0
