"""Strata of rows that are alike given Z: the leaves of a k-d tree on what the fit has found."""

from dataclasses import dataclass

import numpy as np

from cmitest._regression.fit import Fit
from cmitest._runtime.jit import as_index, kernel
from cmitest._runtime.random import permute, word_at

# Change answers. Set on the nulls of benchmarks/models.py; each stratum costs the power of one row.
SIZE = 32  # the most rows in a stratum
FLAT_SIZE = 64  # the same where Z shows no effect
ROUGH_SIZE, ROUGH = 12, 6.0  # and where the fit is at least so rough
DISCRETE_STRATA = 16  # the fewest for a discrete target, if the rows allow
EXACT_SIZE = 128  # and among rows of equal Z, where a limit only keeps a stratum in the cache
SPREAD_WEIGHT = 2.0  # of the log of the spread, against a location in units of the noise
FEW_ROWS = 400  # beyond them a smooth fit is ever more to be trusted, and the columns of Z count for less
MAX_COORDINATES = 8  # of each of those kinds


@dataclass(eq=False)
class Strata:
    order: np.ndarray  # the rows, stratum by stratum, with similar strata side by side
    bounds: np.ndarray  # where each stratum starts in that order, and last the number of rows

    def __post_init__(self) -> None:
        self.sizes = self.bounds[1:] - self.bounds[:-1]
        self.labels = np.empty(len(self.order), np.int32)  # each row's stratum
        self.labels[self.order] = np.arange(len(self.sizes), dtype=np.int32).repeat(self.sizes)

    def runs(self, count: int) -> np.ndarray:
        """The bounds of about so many runs of strata. For a power of two, they are nodes of the tree."""
        wanted = np.arange(count + 1) * len(self.order) // count
        wanted[1:-1] -= 2  # halving rounds down
        bounds = self.bounds[self.bounds.searchsorted(wanted)]
        return np.concatenate((bounds[:-1][bounds[:-1] < bounds[1:]], bounds[-1:]))


def stratify(fit: Fit, least: int, seed: int) -> Strata:
    """Strata of at least `least` rows, except in a smaller level of Z."""
    n, targets = fit.basis.n, fit.x + fit.y
    points = [np.zeros(n)]
    size = EXACT_SIZE
    if not fit.saturated:
        shares = (fit.relevance[:MAX_COORDINATES] + 5) / (fit.relevance[:1] + 5)
        points += [target.location for target in targets][:MAX_COORDINATES]
        spreads = [target.spread for target in targets if target.spread is not None][:MAX_COORDINATES]
        points += [SPREAD_WEIGHT * np.log(spread) for spread in spreads]
        rough = abs(fit.roughness) > ROUGH
        points += list(
            (1 if rough else min(FEW_ROWS / n, 1) ** 0.4) * shares[:, None] ** 0.25 * fit.covariates[:MAX_COORDINATES]
        )
        size = SIZE if spreads or any(target.explained for target in targets) else FLAT_SIZE
        if any(target.discrete and target.explained for target in targets):  # its variance follows its mean
            size = min(size, max(n // DISCRETE_STRATA, ROUGH_SIZE))
        size = ROUGH_SIZE if rough else size
    return partition(np.array(points, np.float32), max(size, 2 * least), seed, fit.basis.levels)


def partition(points: np.ndarray, size: int, seed: int, levels: np.ndarray | None = None) -> Strata:
    """Halve each level along its widest coordinate in `[coordinate, row]`, until no part has over `size` rows."""
    n = points.shape[1]
    order = np.empty(n, np.int32)
    _scatter(seed, order)  # ties must not follow the order of the rows
    bounds = np.array([0, n])
    if levels is not None:
        order = order[levels[order].argsort(kind="stable")]
        bounds = np.append(0, np.bincount(levels).cumsum())
    keys = np.empty(n, np.float32)
    while True:
        finer = np.empty(2 * len(bounds), np.int64)
        if (count := _halve(points, order, bounds, size, keys, finer)) == len(bounds):
            return Strata(order, bounds)
        bounds = finer[:count]


@kernel
def _scatter(seed: int, order: np.ndarray) -> None:
    permute(word_at(seed, -1), order)


@kernel
def _halve(
    points: np.ndarray, order: np.ndarray, bounds: np.ndarray, size: int, keys: np.ndarray, finer: np.ndarray
) -> int:
    """Split each part that is too large at a median. Write the new bounds, and count them."""
    finer[0], count = 0, 1
    for part in range(len(bounds) - 1):
        first, last = bounds[part], bounds[part + 1]
        if last - first > size:
            widest, width = 0, -1.0
            for coordinate in range(len(points)):
                origin, total, squares, rows = points[coordinate, order[first]], 0.0, 0.0, 0
                for place in range(first, last, 1 + (last - first) // 256):
                    offset = points[coordinate, as_index(order[place])] - origin
                    total, squares, rows = total + offset, squares + offset * offset, rows + 1
                if squares - total * total / rows > width:
                    widest, width = coordinate, squares - total * total / rows
            for place in range(first, last):
                keys[place] = points[widest, as_index(order[place])]
            middle, low, high = (first + last) // 2, first, last - 1
            while low < high:  # Hoare's selection
                pivot, left, right = keys[middle], low, high
                while left <= right:
                    while keys[as_index(left)] < pivot:
                        left += 1
                    while keys[as_index(right)] > pivot:
                        right -= 1
                    if left <= right:
                        keys[left], keys[right] = keys[right], keys[left]
                        order[left], order[right] = order[right], order[left]
                        left, right = left + 1, right - 1
                low, high = left if right < middle else low, right if middle < left else high
            finer[count], count = middle, count + 1
        finer[count], count = last, count + 1
    return count
