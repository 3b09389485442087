"""Sums of products of features, for surrogates that permute rows or that flip signs."""

import numpy as np

from cmitest._runtime.arrays import aligned, padded
from cmitest._runtime.jit import as_index, kernel
from cmitest._runtime.threads import Report, parallel_for
from cmitest._runtime.vector import LANES, load, splat, store
from cmitest._statistics.features import Features
from cmitest._statistics.statistic import Statistic, batch_for
from cmitest._surrogates.strata import Strata

# Both change only the last digits of answers.
BLOCK = 64  # rows that are laid out together, so that they stay in the cache
PARTS = 32  # partial sums. Threads share them out, so the sum does not depend on the threads


class PermutedProducts(Statistic):
    """Rows are in the order of the strata, and donors must stay within them."""

    def __init__(self, features: Features, strata: Strata) -> None:
        self.x, self.y = (role.take(strata.order, axis=1) for role in (features.x, features.y))
        self.lanes, self.bounds, n = features.lanes, strata.bounds, len(strata.order)
        self.blocks = strata.runs(-(-n // BLOCK))
        self.batch_size = batch_for(n)

    def cumulants(self) -> np.ndarray:
        """`[second to fourth, lane]`.

        The second is exact. The others are those of independent rare events, and too large for the rest.
        """
        sums = np.zeros((3, padded(self.lanes.shape[1])))
        _cumulants(self.x, self.y, self.lanes, self.bounds, np.empty((3, len(self.x) + len(self.y))), sums)
        return sums[:, : self.lanes.shape[1]]

    def values(self, donors: np.ndarray, threads: int = 1, report: Report = None) -> np.ndarray:
        count, blocks = self.lanes.shape[1], self.blocks
        parts = min(PARTS, 1 + len(blocks) // 16)
        sums = np.zeros((parts, len(donors), padded(count)), np.float32)

        def work(first: int, last: int) -> None:
            tiles = aligned((2, int((blocks[1:] - blocks[:-1]).max()), LANES), np.float32)
            for part in range(first, last):
                mine = blocks[(len(blocks) - 1) * part // parts : (len(blocks) - 1) * (part + 1) // parts + 1]
                _sum_permuted(self.x, self.y, self.lanes, mine, donors, tiles, sums[part])

        parallel_for(work, parts, 6e-11 * donors.size * sums.shape[2], threads, report)
        found: np.ndarray = sums[:, :, :count].sum(axis=0, dtype=np.float64)
        return found


class FlippedProducts(Statistic):
    """Holds `[lane, unit]` contributions, each of which is as likely to be negative as positive."""

    def __init__(self, contributions: np.ndarray) -> None:
        self.count, units = contributions.shape
        self.by_unit = aligned((units, padded(self.count)), np.float32)
        self.by_unit[:, : self.count], self.by_unit[:, self.count :] = contributions.T, 0
        self.batch_size = batch_for(units)

    def cumulants(self) -> np.ndarray:
        """A sum of random signs has lighter tails than a normal, so the variance is all that is needed."""
        second = np.einsum("ul,ul->l", self.by_unit, self.by_unit)[: self.count].astype(np.float64)
        return np.array([second, 0 * second, 0 * second])

    def values(self, donors: np.ndarray, threads: int = 1, report: Report = None) -> np.ndarray:
        sums = np.zeros((len(donors), self.by_unit.shape[1]), np.float32)
        seconds = 3e-11 * len(donors) * self.by_unit.size
        parallel_for(
            lambda a, b: _sum_flipped(self.by_unit, donors[a:b], sums[a:b]), len(sums), seconds, threads, report
        )
        return sums[:, : self.count].astype(np.float64)


@kernel
def _sum_permuted(
    x: np.ndarray,
    y: np.ndarray,
    lanes: np.ndarray,
    blocks: np.ndarray,
    donors: np.ndarray,
    tiles: np.ndarray,
    sums: np.ndarray,
) -> None:
    for block in range(len(blocks) - 1):
        first, size = blocks[block], blocks[block + 1] - blocks[block]
        for start in range(0, lanes.shape[1], LANES):
            for lane in range(LANES):
                pair = min(start + lane, lanes.shape[1] - 1)
                f, g = x[lanes[0, pair], first:], y[lanes[1, pair], first:]
                for row in range(size):
                    tiles[0, row, lane], tiles[1, row, lane] = f[row], g[row]
            for surrogate in range(len(donors)):
                taken, total = donors[surrogate, first:], splat(0, tiles)
                for row in range(size):
                    total += load(tiles, (0, taken[row] - first, 0)) * load(tiles, (1, row, 0))
                store(sums, (surrogate, start), load(sums, (surrogate, start)) + total)


@kernel
def _cumulants(
    x: np.ndarray, y: np.ndarray, lanes: np.ndarray, bounds: np.ndarray, powers: np.ndarray, sums: np.ndarray
) -> None:
    for stratum in range(len(bounds) - 1):
        first, last = bounds[stratum], bounds[stratum + 1]
        for feature in range(powers.shape[1]):
            second = third = fourth = 0.0
            values = x[feature] if feature < len(x) else y[feature - len(x)]
            for value in values[first:last]:
                square = np.float64(value * value)
                second, third, fourth = second + square, third + square * value, fourth + square * square
            powers[0, feature], powers[1, feature], powers[2, feature] = second, third, fourth
        size = last - first
        centring = size / max(size - 1, 1)  # what the stratum's mean took of a rare event
        factors = (centring / size, centring**3 / size, centring**4 / size)
        for order in range(3):
            for lane in range(lanes.shape[1]):
                f, g = as_index(lanes[0, lane]), as_index(len(x) + lanes[1, lane])
                sums[order, lane] += factors[order] * powers[order, f] * powers[order, g]


@kernel
def _sum_flipped(by_unit: np.ndarray, donors: np.ndarray, sums: np.ndarray) -> None:
    for first in range(0, len(by_unit), BLOCK):
        for start in range(0, by_unit.shape[1], LANES):
            for surrogate in range(len(donors)):
                total = splat(0, by_unit)
                for unit in range(first, min(first + BLOCK, len(by_unit))):
                    total += load(by_unit, (unit, start)) * (donors[surrogate, unit] >> 31 | 1)
                store(sums, (surrogate, start), load(sums, (surrogate, start)) + total)
