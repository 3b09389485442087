"""Gaussian conditional mutual information between blocks of features, from their correlation matrix."""

import numpy as np

from cmitest._runtime.jit import kernel, step


@kernel
def information(
    gram: np.ndarray, starts: np.ndarray, family: np.ndarray, factor: np.ndarray, blocks: np.ndarray, gains: np.ndarray
) -> float:
    """Return -log det Cov(child | parents), and write to `gains` what each node would add to that as a parent.

    Node v has the features from `starts[v]` to `starts[v + 1]`. `family` lists the parents and then the child,
    whose own gains mean nothing. `factor` and `blocks` are scratch.
    """
    given = 0
    for parent in family[:-1]:
        _condition(gram, starts[parent], starts[parent + 1], factor, given)
        given += starts[parent + 1] - starts[parent]
    first, last = starts[family[-1]], starts[family[-1] + 1]
    left = _condition(gram, first, last, factor, given)
    without, with_child = blocks[0], blocks[1]
    for node in range(len(gains)):
        start, width = starts[node], starts[node + 1] - starts[node]
        for i in range(width):
            for j in range(i + 1):
                without[i, j] = gram[start + i, start + j] - _inner(factor, 0, given, start + i, start + j)
                with_child[i, j] = without[i, j] - _inner(factor, given, given + last - first, start + i, start + j)
        gains[node] = np.log(_determinant(without, width) / _determinant(with_child, width))
    return -left


@step
def _condition(gram: np.ndarray, first: int, last: int, factor: np.ndarray, done: int) -> float:
    """Extend a Cholesky factor of `done` rows by some features. Returns the log of their conditional determinant."""
    logs = 0.0
    for feature in range(first, last):
        row, source = factor[done], gram[feature]
        for column in range(len(gram)):
            row[column] = source[column]
        for earlier in range(done):
            other = factor[earlier]
            slope = other[feature]
            for column in range(len(gram)):
                row[column] -= slope * other[column]
        logs += np.log(row[feature])
        scale = 1 / np.sqrt(row[feature])
        for column in range(len(gram)):
            row[column] *= scale
        done += 1
    return logs


@step
def _inner(factor: np.ndarray, first: int, last: int, a: int, b: int) -> float:
    total = 0.0
    for row in range(first, last):
        total += factor[row, a] * factor[row, b]
    return total


@step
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
