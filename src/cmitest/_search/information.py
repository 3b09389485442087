"""Gaussian conditional mutual information between blocks of features, from their correlation matrix."""

import numpy as np

from cmitest._runtime.jit import inline, kernel, step


@kernel
def information(
    gram: np.ndarray, starts: np.ndarray, family: np.ndarray, factor: np.ndarray, blocks: np.ndarray, gains: np.ndarray
) -> float:
    """Return -log det Cov(child | parents), and write to `gains` what each node adds to that beside the other parents.

    Node v has the features from `starts[v]` to `starts[v + 1]`. `family` lists the parents and then the child, whose
    own gain is 0. `factor` and `blocks` are scratch.
    """
    size = given = 0
    for node in family:
        given, left = size, 0.0
        for feature in range(starts[node], starts[node + 1]):
            left += np.log(_extend(gram, feature, factor, size))
            size += 1
    for node in range(len(gains)):
        gains[node] = _log_ratio(gram, starts[node], starts[node + 1] - starts[node], factor, given, size, blocks)
    column = len(gram)
    for node in family[:-1]:  # by the precision matrix, whose blocks are the inverses of conditional covariances
        gains[node] = -_log_ratio(gram, column, starts[node + 1] - starts[node], factor, given, size, blocks)
        column += starts[node + 1] - starts[node]
    gains[family[-1]] = 0
    return -left


@step
def _extend(gram: np.ndarray, feature: int, factor: np.ndarray, done: int) -> float:
    """Add a row to the Cholesky factor of `gram`, and beside it one to its inverse. Returns the variance left."""
    row, source = factor[done], gram[feature]
    for column in range(len(gram)):
        row[column] = source[column]
    for column in range(len(gram), len(row)):
        row[column] = column == len(gram) + done
    for earlier in range(done):
        other = factor[earlier]
        slope = other[feature]
        for column in range(len(gram) + done):
            row[column] -= slope * other[column]
    variance = row[feature]
    scale = 1 / np.sqrt(variance)
    for column in range(len(gram) + done + 1):
        row[column] *= scale
    return variance


@inline
def _log_ratio(
    gram: np.ndarray, start: int, width: int, factor: np.ndarray, given: int, size: int, blocks: np.ndarray
) -> float:
    """Of a block's determinant after `given` rows of the factor to that after `size`. Past `gram` it starts at 0."""
    before, after = blocks[0], blocks[1]
    for i in range(width):
        for j in range(i + 1):
            whole = gram[start + i, start + j] if start < len(gram) else 0.0
            before[i, j] = whole - _inner(factor, 0, given, start + i, start + j)
            after[i, j] = before[i, j] - _inner(factor, given, size, start + i, start + j)
    return np.log(_determinant(before, width) / _determinant(after, width))


@inline
def _inner(factor: np.ndarray, first: int, last: int, a: int, b: int) -> float:
    total = 0.0
    for row in range(first, last):
        total += factor[row, a] * factor[row, b]
    return total


@inline
def _determinant(lower: np.ndarray, width: int) -> float:
    """Of a symmetric matrix, by elimination in its lower triangle."""
    product = 1.0
    for pivot in range(width):
        product *= lower[pivot, pivot]
        for i in range(pivot + 1, width):
            slope = lower[i, pivot] / lower[pivot, pivot]
            for j in range(pivot + 1, i + 1):
                lower[i, j] -= slope * lower[j, pivot]
    return product
