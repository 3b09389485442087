"""A null for time series: what Z does not explain of X is moved in whole stretches of time."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cmitest._data.columns import Column
from cmitest._regression.fit import Fit
from cmitest._runtime.jit import kernel, signed
from cmitest._runtime.random import also_below, below, permute, word_at
from cmitest._surrogates.shuffles import Shuffle

FEWEST_BLOCKS = 3
NEGLIGIBLE = 1.05  # an inflation that rows shuffled singly can ignore
LOSS = 0.02  # the share of the null's variance that the cuts between blocks may lose


def plan_blocks(fit: Fit) -> tuple[int, bool]:
    """The length of the blocks, which is 1 if single rows will do, and whether Y should move in place of X.

    What counts is the memory that one side keeps given Z, against all the memory of the other. A
    side that Z frees of memory still has it through Z, if Z holds its past.
    """
    memory = autocorrelations(np.concatenate((fit.residuals, fit.location + fit.residuals)))
    left, whole = memory[: len(fit.residuals)], memory[len(fit.residuals) :]
    x, y = slice(fit.n_x), slice(fit.n_x, None)
    moving_x, moving_y = shared_memory(left[x], whole[y]), shared_memory(left[y], whole[x])
    swap = inflation(moving_y) > inflation(moving_x)
    shared = moving_y if swap else moving_x
    if inflation(shared) < NEGLIGIBLE:
        return 1, False
    moment = 2 * (shared * np.arange(1, len(shared) + 1)).sum()
    return int(min(moment / (LOSS * inflation(shared)) + 2, len(shared))), swap


def autocorrelations(series: np.ndarray) -> np.ndarray:
    """Their size as `[series, of values or of sizes, lag from 1]`, or 0 where chance explains them."""
    n = series.shape[1]
    lags = n // FEWEST_BLOCKS
    padded = np.zeros((len(series), 2, 1 << (n + lags).bit_length()))
    values, sizes = padded[:, 0, :n], padded[:, 1, :n]
    values[:] = series - series.sum(axis=1, keepdims=True, dtype=np.float64) / n
    sizes[:] = np.abs(values)  # calm and wild spells are memory too
    sizes -= sizes.sum(axis=1, keepdims=True) / n
    spectrum = np.fft.rfft(padded)
    covariances = np.fft.irfft(spectrum * spectrum.conj())
    correlations = np.abs(covariances[..., 1 : lags + 1]) / (covariances[..., :1] + 1e-30)
    return correlations * (correlations**2 * n >= 4 + 6 * np.log(np.arange(1, lags + 1)))


def shared_memory(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """At each lag, the product of the strongest autocorrelations in two groups of series."""
    return (first.max(axis=0) * second.max(axis=0)).max(axis=0)


def inflation(shared: np.ndarray) -> float:
    """How much shared memory inflates the variance of a covariance."""
    return float(1 + 2 * shared.sum())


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
        if rotated and abs((cut + order[0] * n // count - row + n // 2) % n - n // 2) <= 1:
            row = (row + n // 2) % n  # all but the data itself, which would put a floor under the p-value
        for block in order:
            for donor in range(cut + block * n // count, cut + (block + 1) * n // count):
                donors[surrogate, 0, row] = donor if donor < n else donor - n
                row = row + 1 if row + 1 < n else 0
