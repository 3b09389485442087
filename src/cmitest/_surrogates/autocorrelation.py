"""Whether the rows are a series. A sorted table is autocorrelated too, but a series' autocorrelation fades."""

import numpy as np

from cmitest._data.columns import Column
from cmitest._regression.fit import Fit, Residuals
from cmitest._runtime.jit import kernel

# Change answers. Set on the series and the sorted tables of benchmarks/dependent_rows.py.
WEAKER, STRONGER = 2.0, 3.0  # standard errors of fading that the two sides must show
FEWEST_ROWS = 24
LARGEST = 2.5  # standard deviations at which values are cut, so that no outlier decides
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
    return float(_fading(values.astype(np.float32), lag, np.empty(len(values) + 1)))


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
    for sizes in range(2):
        mean = square = 0.0
        for row in range(n):
            values[row] = abs(values[row]) if sizes else values[row]
            mean, square = mean + values[row] / n, square + values[row] ** 2 / n
        scale = 1 / np.sqrt(max(square - mean * mean, 0) + 1e-6 * square + 1e-30)
        running[0] = 0
        for row in range(n):
            values[row] = min(max((values[row] - mean) * scale, -LARGEST), LARGEST)
            running[row + 1] = running[row] + values[row]
        step = near = far = 0.0  # the halves of g, less the variance
        for row in range(n - 4 * lag):
            value = values[row]
            step += (value - values[row + 1]) ** 2 / 2
            near += value * (value - (running[row + 2 * lag] - running[row + lag]) / lag)
            far += value * (value - (running[row + 4 * lag] - running[row + 2 * lag]) / (2 * lag))
        rows = np.sqrt(n - 4 * lag)
        level = near - min(max(far - near, 0) / 3, max(near - step, 0))  # a trend's share grows as the lag squared
        best = max(best, rows * abs(level - step) / (level + 1e-9), rows if step < SMOOTH * near else 0)
    return best
