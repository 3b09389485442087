"""The test of any form where all columns are discrete: neighbours then coincide, and the estimate is a G statistic."""

import math

import numpy as np

from cmitest._regression.effects import joint_levels
from cmitest._regression.fit import Fit
from cmitest._runtime import tuning
from cmitest._runtime.jit import inline, kernel
from cmitest._statistics.probes import ANY, Probes
from cmitest._statistics.tails import log_chi_square_tail


def table_probe(fit: Fit) -> Probes | None:
    """G against a scaled chi-square with its moments under shuffles within Z's values. None for a large table."""
    if fit.cells is None or not all(target.discrete for target in fit.x + fit.y):
        return None
    x, y = (joint_levels(tuple(dict.fromkeys(t.column for t in role)), tuning.INDICATORS) for role in (fit.x, fit.y))
    if x is None or y is None:
        return None
    shape = fit.cells.max() + 1, x.max() + 1, y.max() + 1
    counts = np.bincount(np.ravel_multi_index((fit.cells, x, y), shape), minlength=math.prod(shape)).reshape(shape)
    statistic, mean, variance = _g_and_moments(counts, counts.sum(axis=2), counts.sum(axis=1), np.bincount(fit.cells))
    scale = max(variance / (2 * mean + 1e-300), 1e-9)
    log_p = log_chi_square_tail(np.array(max(statistic, 0) / scale), np.array(max(mean / scale, 1)))
    return Probes.of(ANY, tuning.TABLE_WEIGHT, [log_p.item()])


@inline
def _deviance(count: int, expected: float) -> float:
    return 2 * (count * math.log(max(count, 1) / expected) - count + expected)


@kernel
def _g_and_moments(
    counts: np.ndarray, of_x: np.ndarray, of_y: np.ndarray, sizes: np.ndarray
) -> tuple[float, float, float]:
    """Each count is hypergeometric. The mean is exact, and the variance allows for fixed margins as in large tables."""
    statistic = mean = variance = 0.0
    for cell in range(len(sizes)):
        for row in range(of_x.shape[1]):
            for column in range(of_y.shape[1]):
                a, b, n = of_x[cell, row], of_y[cell, column], sizes[cell]
                expected, free = a * b / n, (1 - a / n) * (1 - b / n)
                if expected * free == 0:
                    continue
                reach, chance, total, first, second = 8 * math.sqrt(expected * free) + 4, 1.0, 0.0, 0.0, 0.0
                for count in range(max(a + b - n, 0, int(expected - reach)), min(a, b, int(expected + reach)) + 1):
                    term = _deviance(count, expected)
                    total, first, second = total + chance, first + chance * term, second + chance * term * term
                    chance *= (a - count) * (b - count) / ((count + 1) * (n - a - b + count + 1))
                statistic += _deviance(counts[cell, row, column], expected)
                mean += first / total
                variance += (second / total - (first / total) ** 2) / free
    return statistic, mean, variance
