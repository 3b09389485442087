"""A null for time series: what Z does not explain of X is moved in whole stretches of time."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cmitest.engine.jit import kernel
from cmitest.null.guide.fit import Fit
from cmitest.null.random import also_below, below, permute, word_at
from cmitest.null.shuffles import Shuffle
from cmitest.sample.columns import Column

FEWEST_BLOCKS = 4
LOSS = 0.05  # the share of the null's variance that the cuts between blocks may lose


def block_length(fit: Fit) -> int:
    """Long enough to keep the memory that X and Y both have, given Z; 1 if they have none in common.

    Shuffling single rows is sound as long as either of them is free of memory.
    """
    n = fit.residuals.shape[1]
    lags = np.arange(1, n // FEWEST_BLOCKS + 1)
    series = np.array([fit.residuals, np.abs(fit.residuals)], np.float64)  # calm and wild spells are memory too
    series -= series.mean(axis=2, keepdims=True)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(series, 1 << (2 * n).bit_length() - 1)) ** 2)
    correlations = np.abs(covariances[..., lags]) / (covariances[..., :1] + 1e-30)
    correlations[correlations**2 * n < 4 + 3 * np.log(lags)] = 0  # no more than chance
    shared = (correlations[:, : fit.n_x].max(axis=1) * correlations[:, fit.n_x :].max(axis=1)).max(axis=0)
    inflation = 1 + 2 * shared.sum()
    if inflation < 1 + LOSS:
        return 1
    return int(min(2 * (lags * shared).sum() / (LOSS * inflation) + 2, len(lags)))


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
        cut, row = np.int64(below(word, n)), np.int64(also_below(word, n))
        for block in order:
            for donor in range(cut + block * n // count, cut + (block + 1) * n // count):
                donors[surrogate, 0, row] = donor if donor < n else donor - n
                row = row + 1 if row + 1 < n else 0
