"""Linear algebra on `[vector, row]` blocks, whose rows are padded with zeros.

It uses no BLAS, whose threads would compete with those that run tests side by side.
"""

import numpy as np

from cmitest._runtime.arrays import padded
from cmitest._runtime.jit import as_index, inline, kernel, step, summing

DEPENDENT = 1e-11  # a vector with a smaller share of new energy is dropped, since the rest may be rounding error
TILE = 512  # speed only: rows that are worked on together, so that they stay in the cache


def blank(count: int, n: int) -> np.ndarray:
    """An unwritten block. Its width is an odd multiple of 64, or all its vectors would compete for the cache."""
    return np.empty((count, padded(n) | 64))


def block_of(vectors: np.ndarray | list[np.ndarray], n: int) -> np.ndarray:
    block = blank(len(vectors), n)
    block[:, :n], block[:, n:] = vectors, 0
    return block


def mix(weights: np.ndarray, block: np.ndarray) -> np.ndarray:
    """weights @ block"""
    found: np.ndarray = np.einsum("ab,bn->an", weights, block)
    return found


def inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right.T"""
    _inner(left, right, found := np.empty((len(left), len(right))))
    return found


@kernel
def _inner(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for a in range(len(left)):
        for b in range(len(right)):
            out[a, b] = dot(left[a], right[b])


@summing
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for row in range(len(left)):
        total += left[row] * right[row]
    return total


@summing
def blend(out: np.ndarray, keep: float, other: np.ndarray, add: float) -> None:
    """out = keep * out + add * other"""
    for row in range(len(out)):
        out[row] = keep * out[row] + add * other[row]


@summing
def scale(out: np.ndarray, factor: float) -> None:
    for row in range(len(out)):
        out[row] *= factor


@summing
def copy(out: np.ndarray, other: np.ndarray, factor: float) -> None:
    """out = factor * other"""
    for row in range(len(out)):
        out[row] = factor * other[row]


@summing
def multiply(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = left[row] * right[row]


@inline
def _four(span: np.ndarray, term: int, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return span[term, rows], span[term + 1, rows], span[term + 2, rows], span[term + 3, rows]


@summing
def _project(span: np.ndarray, block: np.ndarray, weights: np.ndarray) -> None:
    """Four terms at a time, since each pass over a vector costs more than its arithmetic."""
    fours = len(span) // 4 * 4
    for index in range(len(block)):
        for term in range(len(span)):
            weights[index, term] = dot(block[index], span[term]) if term >= fours else 0.0
    for subtract in range(2):
        for first in range(0, block.shape[1], TILE):
            for term in range(0, fours, 4):
                a, b, c, d = _four(span, term, slice(first, first + TILE))
                for index in range(len(block)):
                    vector, own = block[index, first : first + TILE], weights[index, term:]
                    p, q, r, s = own[0], own[1], own[2], own[3]
                    if subtract:
                        for row in range(len(vector)):
                            vector[row] -= p * a[row] + q * b[row] + r * c[row] + s * d[row]
                    else:
                        for row in range(len(vector)):
                            value = vector[row]
                            p, q, r, s = p + value * a[row], q + value * b[row], r + value * c[row], s + value * d[row]
                        own[0], own[1], own[2], own[3] = p, q, r, s
    for index in range(len(block)):
        for term in range(fours, len(span)):
            blend(block[index], 1.0, span[term], -weights[index, term])


@kernel
def project(span: np.ndarray, block: np.ndarray, weights: np.ndarray) -> None:
    """Take an orthonormal span out of each vector of the block. `weights[vector, term]` get the coefficients."""
    _project(span, block, weights)


@kernel
def orthonormalize(span: np.ndarray, block: np.ndarray, weights: np.ndarray) -> float:
    """Gram-Schmidt, for vectors of length 1 at most. One that depends on the span or on earlier ones becomes 0.

    Returns the least energy that any other one had left.
    """
    least = 1.0
    _project(span, block, weights)
    for new in range(len(block)):
        _project(block[:new], block[new : new + 1], weights)
        energy = dot(block[new], block[new])
        scale(block[new], 1 / np.sqrt(energy) if energy > DEPENDENT else 0.0)
        least = min(least, energy if energy > DEPENDENT else 1.0)
    return least


@step
def normalize(block: np.ndarray) -> None:
    for index in range(len(block)):
        scale(block[index], 1 / np.sqrt(dot(block[index], block[index]) + 1e-300))


@step
def sweep(vector: np.ndarray, levels: np.ndarray, weights: np.ndarray, sign: float, sums: np.ndarray) -> None:
    """Within each level, take `sign * weights * dot(weights, vector)` from the vector."""
    for row in range(len(levels)):
        sums[row] = 0.0
    for row in range(len(levels)):
        sums[as_index(levels[row])] += vector[row] * weights[row]
    for row in range(len(levels)):
        vector[row] -= sums[as_index(levels[row])] * weights[row] * sign
