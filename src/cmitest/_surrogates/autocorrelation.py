"""Whether the rows are a series. A sorted table is autocorrelated too, but a series' autocorrelation fades."""

import numpy as np

from cmitest._data.columns import Column
from cmitest._regression.fit import Fit, Residuals
from cmitest._runtime.jit import inline, kernel

# Change answers. Set on the series and the sorted tables of benchmarks/dependent_rows.py.
WEAKER, STRONGER = 2.0, 3.0  # standard errors of fading that the two sides must show
FEWEST_ROWS = 24
LARGEST = 1.5  # standard deviations at which values level off, so that no outlier decides
SMOOTH = 0.1  # a step this much smaller than the change over the longer lags is a series, whatever its shape
SHORT_LAG = 2  # beside a sorted, evenly spaced column, longer lags would take a curve in it for a series
MAX_TARGETS = 8


def is_series(fit: Fit) -> bool:
    """Whether what Z leaves of one side is autocorrelated, and the other side is too, if only through Z."""
    n, x, y = fit.basis.n, fit.x[:MAX_TARGETS], fit.y[:MAX_TARGETS]
    if n < FEWEST_ROWS:
        return False
    lag, levels = min(max(n // 40, 4), 25), None
    for target in x + y:
        if _is_sorted(column := target.column):
            if column.nominal or len(column.counts) <= n // 4:
                levels = column.levels
            elif np.ptp(steps := np.diff(column.scales.values)) <= 0.5 * abs(steps[0]):
                lag = SHORT_LAG
            else:
                return False

    def strongest(role: list[Residuals], whole: bool) -> float:
        if any(_is_sorted(target.column) for target in role):
            return np.inf
        series = (
            target.column.scales.normal_scores if whole and not target.column.nominal else target.values
            for target in role
        )
        return max(fading(_within(values, levels), lag) for values in series)

    left = strongest(x, False), strongest(y, False)
    if np.inf in left:  # a sorted column goes with any series
        return min(left) > STRONGER
    for own, other, role in (*left, y), (*left[::-1], x):
        if own > WEAKER and max(other, strongest(role, True)) > (WEAKER if own > STRONGER else STRONGER):
            return True
    return False


def fading(values: np.ndarray, lag: int) -> float:
    """By how many standard errors next rows are more alike than rows `lag` or more apart, in value or in size."""
    return float(_fading(values.astype(np.float32), lag, np.empty((2, len(values) + 1))))


def _is_sorted(column: Column) -> bool:
    levels = column.levels
    if column.nominal:
        return bool(np.count_nonzero(levels[1:] != levels[:-1]) < len(column.counts))
    if {levels[0], levels[-1]} != {0, len(column.counts) - 1}:
        return False
    steps = np.diff(levels)
    return bool(steps.min() >= 0 or steps.max() <= 0)


def _within(values: np.ndarray, levels: np.ndarray | None) -> np.ndarray:
    return values if levels is None else values - (np.bincount(levels, values) / np.bincount(levels))[levels]


@kernel
def _fading(values: np.ndarray, lag: int, running: np.ndarray) -> float:
    """With g(l) the mean squared change over l rows, compare g(1) with g(lag..2 lag) less what a trend adds to it."""
    n, best = len(values), 0.0
    sums, squares = running[0], running[1]
    for sizes in range(2):
        mean = square = 0.0
        for row in range(n):
            values[row] = abs(values[row]) if sizes else values[row]
            mean, square = mean + values[row], square + values[row] ** 2
        mean, scale = mean / n, 1 / np.sqrt(max(square / n - (mean / n) ** 2, 1e-6 * square / n) + 1e-30)
        sums[0] = squares[0] = 0
        for row in range(n):
            value = (values[row] - mean) * scale
            values[row] = value / np.sqrt(1 + (value / LARGEST) ** 2)
            sums[row + 1], squares[row + 1] = sums[row] + values[row], squares[row] + values[row] ** 2
        step = near = far = 0.0
        for row in range(n - 4 * lag):
            step += (values[row] - values[row + 1]) ** 2
            near += _mean_square(values[row], running, row + lag, row + 2 * lag)
            far += _mean_square(values[row], running, row + 2 * lag, row + 4 * lag)
        # A straight trend's share grows as the lag squared, and a bent one's a little more slowly.
        level = near - min(max(far - near, 0) / (3 if lag == SHORT_LAG else 2), max(near - step, 0))
        rows = np.sqrt(n - 4 * lag)
        best = max(best, rows * abs(level - step) / (level + 1e-9), rows if step < SMOOTH * near else 0)
    return best


@inline
def _mean_square(value: float, running: np.ndarray, first: int, last: int) -> float:
    """Of the differences between a value and those of some rows, from their running sums and sums of squares."""
    sums, squares = running[0, last] - running[0, first], running[1, last] - running[1, first]
    return value * value + (squares - 2 * value * sums) / (last - first)
