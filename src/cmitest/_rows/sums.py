"""Sums of products of features, and the parts of their variance that all kinds of rows share."""

from typing import NamedTuple

import numpy as np

from cmitest._runtime.jit import as_index, kernel
from cmitest._runtime.vector import LANES, load, splat, total

LEAST_FREE = 0.2  # the least share of a unit that the fit is taken to leave, which bounds a correction for leverage


class Hat(NamedTuple):
    """What the variances need of the fit."""

    span: np.ndarray  # [term, row], orthonormal
    leverage: np.ndarray  # of each row, fixed effects included
    freedom: int
    persistence: float  # by which the rows were whitened


class Sums(NamedTuple):
    """Each has an entry for each product."""

    values: np.ndarray
    variances: np.ndarray
    deviates: np.ndarray  # the values in standard deviations, but for the skew and the tails of the products
    cumulants: np.ndarray  # [second to fourth, product], were one feature permuted
    freedom: np.ndarray | float  # of the variances


def sandwich(values: np.ndarray, squares: np.ndarray, cumulants: np.ndarray, units: float) -> Sums:
    """`squares` is White's estimate from so many independent units: the sum of their squared contributions.

    Among rare events it grows with the sum itself, so the part that the third cumulant predicts is taken out.
    It can be far too small by chance, so it is never let below its mean with the pooled variance.
    """
    pooled = cumulants[0] + 1e-300
    robust = np.maximum(squares - cumulants[1] / pooled * values, 0)
    variances = np.maximum(robust, (robust + pooled) / 2)
    squared = values * values / variances
    # The first term of the series that turns the t of a correlation into a normal deviate.
    squared /= 1 - np.minimum(squared / units, 1) / 2
    return Sums(values, variances, np.copysign(np.sqrt(squared), values), cumulants, max(units - 1, 1))


def permutation_cumulants(block: np.ndarray, pairs: np.ndarray, n: int, freedom: float) -> np.ndarray:
    """To first order, for centred features of `n` rows that lie in `freedom` dimensions."""
    _cumulants(block, pairs, n, float(freedom), np.empty((3, len(block))), found := np.empty((3, len(pairs))))
    return found


@kernel
def _cumulants(block: np.ndarray, pairs: np.ndarray, n: int, freedom: float, own: np.ndarray, out: np.ndarray) -> None:
    for feature in range(len(block)):
        second = third = fourth = splat(0, block)
        for start in range(0, block.shape[1], LANES):
            value = load(block, (feature, start))
            square = value * value
            second, third, fourth = second + square, third + square * value, fourth + square * square
        own[0, feature], own[1, feature] = total(second), total(third)
        own[2, feature] = total(fourth) - 3 * own[0, feature] * own[0, feature] / n
    for order in range(3):
        for pair in range(len(pairs)):
            out[order, pair] = own[order, pairs[pair, 0]] * own[order, pairs[pair, 1]] / (n if order else freedom)


@kernel
def sum_products(block: np.ndarray, pairs: np.ndarray, inflation: np.ndarray, out: np.ndarray) -> None:
    """For each pair of features, the sum of their products, and that of the inflated squares of those."""
    for pair in range(len(pairs)):
        sums = squares = splat(0, block)
        for start in range(0, block.shape[1], LANES):
            product = load(block, (pairs[pair, 0], start)) * load(block, (pairs[pair, 1], start))
            sums, squares = sums + product, squares + product * product * load(inflation, start)
        out[0, pair], out[1, pair] = total(sums), total(squares)


@kernel
def sum_by_group(
    block: np.ndarray, pairs: np.ndarray, labels: np.ndarray, inflation: np.ndarray, totals: np.ndarray, out: np.ndarray
) -> None:
    """The same, with the products summed within each group before they are squared."""
    for pair in range(len(pairs)):
        left, right = block[pairs[pair, 0]], block[pairs[pair, 1]]
        for group in range(len(totals)):
            totals[group] = 0.0
        for row in range(len(labels)):
            totals[as_index(labels[row])] += left[row] * right[row]
        out[0, pair] = out[1, pair] = 0.0
        for group in range(len(totals)):
            out[0, pair] += totals[group]
            out[1, pair] += totals[group] * totals[group] * inflation[group]
