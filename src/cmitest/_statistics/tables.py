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
    statistic, mean, variance = g_and_moments(counts)
    scale = max(variance / (2 * mean + 1e-300), 1e-9)
    log_p = log_chi_square_tail(np.array(max(statistic, 0) / scale), np.array(max(mean / scale, 1)))
    return Probes.of(ANY, tuning.TABLE_WEIGHT, [log_p.item()])


def g_and_moments(counts: np.ndarray) -> tuple[float, float, float]:
    """Of `[value of Z, of X, of Y]` counts, each of which is hypergeometric. The mean is exact.

    So is the variance of the part that is linear in the counts, which is most of it in a sparse table. The rest allows
    for the fixed margins as in a large one.
    """
    of_x, of_y, slopes = counts.sum(axis=2), counts.sum(axis=1), np.zeros(counts.shape)
    statistic, mean, variance = _sum_terms(counts, of_x, of_y, sizes := of_x.sum(axis=1), slopes)
    slopes -= slopes @ (of_y / sizes[:, None])[:, :, None]
    slopes -= (of_x / sizes[:, None])[:, None] @ slopes
    return statistic, mean, variance + np.einsum("zxy,zx,zy,z", slopes**2, of_x, of_y, 1 / np.maximum(sizes - 1, 1))


@inline
def _deviance(count: int, expected: float) -> float:
    return 2 * (count * math.log(max(count, 1) / expected) - count + expected)


@kernel
def _sum_terms(
    counts: np.ndarray, of_x: np.ndarray, of_y: np.ndarray, sizes: np.ndarray, slopes: np.ndarray
) -> tuple[float, float, float]:
    """G, its mean, and the variance that is left beside each term's slope on its count, which is written out."""
    statistic = mean = variance = 0.0
    for cell in range(len(sizes)):
        for row in range(of_x.shape[1]):
            for column in range(of_y.shape[1]):
                a, b, n = of_x[cell, row], of_y[cell, column], sizes[cell]
                expected, free = a * b / n, (1 - a / n) * (1 - b / n)
                if expected * free == 0:
                    continue
                spread = expected * free * n / (n - 1)  # the count's variance
                reach, chance, total, first, second, mixed = 8 * math.sqrt(spread) + 4, 1.0, 0.0, 0.0, 0.0, 0.0
                for count in range(max(a + b - n, 0, int(expected - reach)), min(a, b, int(expected + reach)) + 1):
                    term = _deviance(count, expected)
                    total, first, second = total + chance, first + chance * term, second + chance * term * term
                    mixed += chance * term * (count - expected)
                    chance *= (a - count) * (b - count) / ((count + 1) * (n - a - b + count + 1))
                slopes[cell, row, column] = slope = mixed / total / spread
                statistic += _deviance(counts[cell, row, column], expected)
                mean += first / total
                variance += (second / total - (first / total) ** 2 - slope * slope * spread) / free
    return statistic, mean, variance
