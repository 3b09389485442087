"""Whether rows that nobody has described are a series. A sorted, designed or expanded table is not."""

from typing import NamedTuple

import numpy as np

from cmitest._data.columns import Column
from cmitest._rows.series import FADED
from cmitest._runtime import tuning
from cmitest._runtime.algebra import block_of, dot, normalize, orthonormalize, project, scale
from cmitest._runtime.jit import kernel

LAGS = 24  # two years of months, or a day of hours
UNEVEN = 0.4  # three standard errors under that half, at 100 rows
MAX_TARGETS = 4  # of each side; it bounds the time


class Guess(NamedTuple):
    series: bool
    clear: bool  # if not, the data cannot rule out the other answer


class Autocorrelation(NamedTuple):
    """Of what the link leaves of X and of Y. Only their product changes the variance of a sum (Bartlett's formula)."""

    shared: float  # the weighted sum of that product over the lags, in standard errors
    of_values: float  # the same, but not of their sizes
    late: float  # its mean over the later lags, with the link left in


def autocorrelation(x: np.ndarray, y: np.ndarray) -> Autocorrelation:
    """`x` and `y` are `[target, row]` residuals. Both their values and their sizes are looked at."""
    found = _shared(x[:MAX_TARGETS], y[:MAX_TARGETS])
    return found if found.shared < 1 else _shared(_without(x, y), _without(y, x))._replace(late=found.late)


def _without(role: np.ndarray, other: np.ndarray) -> np.ndarray:
    """What is left by a line in the other side, and by a cubic in a bounded copy of its first target."""
    n, role = role.shape[1], role[:MAX_TARGETS]
    design, left = block_of([*other, other[0], other[0], other[0], np.ones(n)], n), block_of(role, n)
    _take_out_link(design, left, n, np.empty((len(design) + len(left), len(design))))
    return left[:, :n]


@kernel
def _take_out_link(design: np.ndarray, block: np.ndarray, n: int, weights: np.ndarray) -> None:
    """The design ends in three copies of its first vector, which become the cubic, and the constant."""
    bounded, square, cube = design[-4], design[-3], design[-2]
    variance = dot(bounded, bounded) / n + 1e-300
    for row in range(n):
        bounded[row] /= np.sqrt(4 * variance + bounded[row] * bounded[row])
        square[row], cube[row] = bounded[row] ** 2, bounded[row] ** 3
    normalize(design)
    orthonormalize(design[:0], design, weights)
    project(design, block, weights)
    for index in range(len(block)):  # an exact link leaves only rounding errors
        scale(block[index], 1.0 if dot(block[index], block[index]) > 1e-18 * n else 0.0)


def _shared(x: np.ndarray, y: np.ndarray) -> Autocorrelation:
    n = x.shape[1]
    lags, block = min(LAGS, max(n // 4, 1)), np.concatenate((x, y))
    return Autocorrelation(*_shared_autocorrelation(block, len(x), np.empty((len(block), lags))))


def guess_rows(found: Autocorrelation, columns: tuple[Column, ...]) -> Guess:
    """`columns` are those of both sides."""
    if found.shared < tuning.SERIAL:
        return Guess(series=False, clear=True)
    if any(_is_arranged(column) for column in columns):
        clear = found.of_values < tuning.SERIAL or any(not _breaks_of_cycle(column.levels) for column in columns)
        return Guess(series=False, clear=clear or all(4 * _breaks(c) ** 2 <= len(c.levels) for c in columns))
    # Autocorrelation that has not faded by the later lags is drift, or a table sorted by a cause that is not in it.
    return Guess(series=True, clear=found.late < FADED)


def _is_arranged(column: Column) -> bool:
    """Whether it is a category, or comes in runs or in an exact cycle, or is a sort key or a grid.

    A series that only rises has much the same step from row to row. The gaps of a sorted sample are exponential,
    so two in a row differ by half of their sum on average.
    """
    levels = column.levels
    if column.nominal or np.mean(levels[1:] == levels[:-1]) >= tuning.REPEATS or not _breaks_of_cycle(levels):
        return True
    if _breaks(column) > len(levels) ** 0.5:
        return False
    gaps = np.abs(np.diff(column.scales.values))
    return np.mean(np.abs(np.diff(gaps)) / (gaps[1:] + gaps[:-1] + 1e-300)) > UNEVEN or _is_grid(column)


def _is_grid(column: Column) -> bool:
    """Whether its values, or their logs, are evenly spaced to within one step, as rounding would leave them."""
    scales = [np.sort(column.scales.values), *([np.log(column.ascending)] if column.ascending[0] > 0 else [])]
    return any(np.ptp(each - np.linspace(each[0], each[-1], len(each))) < np.ptp(each) / len(each) for each in scales)


def _breaks(column: Column) -> int:
    """How often a column breaks the simplest pattern: rising, falling, or a cycle."""
    steps = np.diff(column.levels)
    return min(int((steps > 0).sum()), int((steps < 0).sum()), _breaks_of_cycle(column.levels))


def _breaks_of_cycle(levels: np.ndarray) -> int:
    """The period ends when the first value comes back, which it must by the middle."""
    returns = np.flatnonzero((levels[1:] == levels[0]) & (levels[:-1] != levels[0])) + 1
    if not len(returns) or (period := returns[0]) > len(levels) // 2:
        return len(levels)
    return int(np.count_nonzero(levels[period:] != levels[:-period]))


@kernel
def _shared_autocorrelation(block: np.ndarray, split: int, found: np.ndarray) -> tuple[float, float, float]:
    """The largest over the pairs of targets, of which X has the first `split`. The block is used up."""
    (_, n), lags, shared, of_values, late = block.shape, found.shape[1], 0.0, 0.0, 0.0
    for sizes in range(2):
        of_values = shared
        for index in range(len(block)):
            vector, mean = block[index], 0.0
            largest = 2 * np.sqrt(dot(vector, vector) / n)  # so that no outlier decides
            for row in range(n):
                vector[row] = abs(vector[row]) if sizes else min(max(vector[row], -largest), largest)
                mean += vector[row]
            for row in range(n):
                vector[row] -= mean / n
            scale(vector, 1 / np.sqrt(dot(vector, vector) + 1e-300))
            for lag in range(lags):
                found[index, lag] = dot(vector[lag + 1 :], vector)
        for a in range(split):
            for b in range(split, len(block)):
                # Two sides that are much alike have the same autocorrelations by chance.
                chance, total, variance, later = dot(block[a], block[b]) ** 2 / n, 0.0, 0.0, 0.0
                for lag in range(lags):
                    of_x, of_y = found[a, lag], found[b, lag]
                    total += (of_x * of_y - chance) / np.sqrt(lag + 1)
                    variance += (1 / n + 4 * chance + of_x * of_x + of_y * of_y) / (n * (lag + 1))
                    later += of_x * of_y if 2 * lag >= lags and not sizes else 0.0
                shared, late = max(shared, total / np.sqrt(variance)), max(late, 2 * later / lags)
    return shared, of_values, late
