"""Whether rows that nobody has described are a series. A sorted, designed or expanded table is not."""

from typing import NamedTuple

import numpy as np

from cmitest._data.columns import Column
from cmitest._rows.series import FADED
from cmitest._runtime import tuning
from cmitest._runtime.algebra import blank, blend, dot, scale
from cmitest._runtime.jit import kernel, step
from cmitest._runtime.vector import LANES, load, splat, total

LAGS = 24  # two years of months, or a day of hours
MAX_TARGETS = 4  # of each side; it bounds the time


class Guess(NamedTuple):
    series: bool
    clear: bool  # if not, the data cannot rule out the other answer


def guess_rows(x: np.ndarray, y: np.ndarray, columns: tuple[Column, ...]) -> Guess:
    """`x` and `y` are `[target, row]` residuals, and `columns` those of both sides."""
    x, y, n = x[:MAX_TARGETS], y[:MAX_TARGETS], x.shape[1]
    lags, block = min(LAGS, max(n // 4, 1)), blank(len(x) + len(y) + 1, n + LANES)
    block[: len(x), :n], block[len(x) : -1, :n], block[:, n:] = x, y, 0
    _autocorrelations(block, len(x), n, found := np.empty((2, len(block) - 1, lags)))
    # Only the product of the two sides' autocorrelations changes the variance of a sum (Bartlett's formula).
    weights = np.arange(1, lags + 1) ** -0.5
    shared = np.abs(np.einsum("sal,sbl,l->sab", found[:, : len(x)], found[:, len(x) :], weights)).max()
    if n * shared < tuning.SERIAL * (weights @ weights) ** 0.5:
        return Guess(series=False, clear=True)
    if any(_is_arranged(column) for column in columns):
        return Guess(series=False, clear=all(_breaks(column) <= n**0.5 for column in columns))
    # Autocorrelation that has not faded by the later lags is drift, or a table sorted by a cause that is not in it.
    late = found[0, :, lags // 2 :].mean(axis=1)
    return Guess(series=True, clear=bool(late[: len(x)].max() * late[len(x) :].max() < FADED))


def _is_arranged(column: Column) -> bool:
    """Whether it is a category, or comes in runs or in an exact cycle."""
    levels = column.levels
    return column.nominal or np.mean(levels[1:] == levels[:-1]) >= tuning.REPEATS or not _breaks_of_cycle(levels)


def _breaks(column: Column) -> int:
    """How often a column breaks the simplest pattern: rising, falling, or a cycle."""
    steps = np.diff(column.levels)
    return min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0), _breaks_of_cycle(column.levels))


def _breaks_of_cycle(levels: np.ndarray) -> int:
    """The period ends when the first value comes back, which it must by the middle."""
    returns = np.flatnonzero((levels[1:] == levels[0]) & (levels[:-1] != levels[0])) + 1
    if not len(returns) or (period := returns[0]) > len(levels) // 2:
        return len(levels)
    return int(np.count_nonzero(levels[period:] != levels[:-period]))


@kernel
def _autocorrelations(block: np.ndarray, split: int, n: int, out: np.ndarray) -> None:
    """`out[values or sizes, target, lag]`, of what the other side's first target leaves. The last vector is scratch."""
    vector = block[-1]
    for target in range(len(block) - 1):
        own, other = block[target], block[split if target < split else 0]
        blend(vector, own, 1.0, other, -dot(own, other) / (dot(other, other) + 1e-300))
        scale(vector, vector, np.sqrt(n / (dot(vector, vector) + 1e-300)))
        for kind in range(2):
            mean = 0.0
            for row in range(n):
                vector[row] = abs(vector[row]) if kind else min(max(vector[row], -2.0), 2.0)  # so no outlier decides
                mean += vector[row]
            for row in range(n):
                vector[row] -= mean / n
            _correlate(vector, n, out[kind, target])


@step
def _correlate(vector: np.ndarray, n: int, out: np.ndarray) -> None:
    energy = dot(vector, vector) + 1e-300
    for lag in range(len(out)):
        sums = splat(0, vector)
        for start in range(0, n, LANES):
            sums += load(vector, start) * load(vector, start + lag + 1)
        out[lag] = total(sums) / energy
