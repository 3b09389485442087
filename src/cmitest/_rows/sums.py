"""Sums of products of features, and the parts of their variance that all kinds of rows share."""

from typing import NamedTuple

import numpy as np

from cmitest._runtime.jit import as_index, kernel, summing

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
    return Sums(values, variances, _deviates(values, variances, units), cumulants, max(units - 1, 1))


def permutation_sums(block: np.ndarray, pairs: np.ndarray, cells: np.ndarray) -> Sums:
    """Where the features are centred within cells of exchangeable rows, the permutation variance is exact."""
    n, sizes, values = len(cells), np.bincount(cells), np.empty((2, len(pairs)))
    sum_products(block, pairs, block[0], values)
    if len(sizes) == 1:
        cumulants = permutation_cumulants(block, pairs, n, n - 1)
    else:
        powers, cumulants = np.zeros((len(block), len(sizes), 3)), np.zeros((3, len(pairs)))
        _cumulants_by_cell(block, pairs, cells, sizes, powers, cumulants)
    variances = cumulants[0] + 1e-300
    return Sums(values[0], variances, _deviates(values[0], variances, n - len(sizes)), cumulants, n - len(sizes))


def _deviates(values: np.ndarray, variances: np.ndarray, units: float) -> np.ndarray:
    """With the first term of the series that turns the t of a correlation into a normal deviate."""
    found: np.ndarray = values / np.sqrt(variances - np.minimum(values * values / units, variances) / 2)
    return found


def permutation_cumulants(block: np.ndarray, pairs: np.ndarray, n: int, freedom: float) -> np.ndarray:
    """To first order, for centred features of `n` rows that lie in `freedom` dimensions."""
    _cumulants(block, pairs, n, float(freedom), np.empty((3, len(block))), found := np.empty((3, len(pairs))))
    return found


@kernel
def _cumulants(block: np.ndarray, pairs: np.ndarray, n: int, freedom: float, own: np.ndarray, out: np.ndarray) -> None:
    for feature in range(len(block)):
        second, third, fourth = _power_sums(block[feature])
        own[0, feature], own[1, feature], own[2, feature] = second, third, fourth - 3 * second * second / n
    for order in range(3):
        for pair in range(len(pairs)):
            out[order, pair] = own[order, pairs[pair, 0]] * own[order, pairs[pair, 1]] / (n if order else freedom)


@kernel
def _cumulants_by_cell(
    block: np.ndarray, pairs: np.ndarray, cells: np.ndarray, sizes: np.ndarray, own: np.ndarray, out: np.ndarray
) -> None:
    for feature in range(len(block)):
        for row in range(len(cells)):
            powers, value = own[feature, as_index(cells[row])], block[feature, row]
            powers[0] += value * value
            powers[1] += value * value * value
            powers[2] += value * value * value * value
    for pair in range(len(pairs)):
        for cell in range(len(sizes)):
            f, g, size = own[pairs[pair, 0], cell], own[pairs[pair, 1], cell], sizes[cell]
            out[0, pair] += f[0] * g[0] / max(size - 1, 1)
            out[1, pair] += f[1] * g[1] / size
            out[2, pair] += (f[2] - 3 * f[0] * f[0] / size) * (g[2] - 3 * g[0] * g[0] / size) / size


@kernel
def sum_products(block: np.ndarray, pairs: np.ndarray, inflation: np.ndarray, out: np.ndarray) -> None:
    """For each pair of features, the sum of their products, and that of the inflated squares of those."""
    for pair in range(len(pairs)):
        out[0, pair], out[1, pair] = _product_sums(block[pairs[pair, 0]], block[pairs[pair, 1]], inflation)


@summing
def _product_sums(left: np.ndarray, right: np.ndarray, inflation: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for row in range(len(inflation)):
        product = left[row] * right[row]
        total, squares = total + product, squares + product * product * inflation[row]
    return total, squares


@summing
def _power_sums(vector: np.ndarray) -> tuple[float, float, float]:
    second = third = fourth = 0.0
    for row in range(len(vector)):
        square = vector[row] * vector[row]
        second, third, fourth = second + square, third + square * vector[row], fourth + square * square
    return second, third, fourth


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
