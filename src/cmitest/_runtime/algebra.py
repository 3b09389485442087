"""Linear algebra on `[vector, row]` blocks, whose rows are padded with zeros to whole SIMD vectors.

Sums run in a fixed order with no BLAS, so they are the same whatever the CPU and its threads.
"""

import numpy as np

from cmitest._runtime.arrays import aligned, padded
from cmitest._runtime.jit import as_index, inline, kernel, step
from cmitest._runtime.vector import LANES, load, splat, store, total

# These follow from the sixteen digits of float64.
DEPENDENT = 1e-14  # a vector is dropped if less than this share of its energy is new
CANCELLED = 1e-3  # if less than this share is new, a second pass removes the rounding errors of the first
TILE = 512  # speed only: rows that are projected together, so that they stay in the cache


def blank(count: int, n: int) -> np.ndarray:
    """An unwritten block. Its width is an odd multiple of the lanes, or all its vectors would compete for the cache."""
    return aligned((count, padded(n) | LANES), np.float64)


def block_of(vectors: np.ndarray | list[np.ndarray], n: int) -> np.ndarray:
    block = blank(len(vectors), n)
    block[:, n:] = 0
    for index, vector in enumerate(vectors):
        block[index, :n] = vector
    return block


@step
def dot(left: np.ndarray, right: np.ndarray) -> float:
    sums = splat(0, left)
    for start in range(0, len(left), LANES):
        sums += load(left, start) * load(right, start)
    return total(sums)


@step
def blend(out: np.ndarray, left: np.ndarray, a: float, right: np.ndarray, b: float) -> None:
    """out = a * left + b * right"""
    for start in range(0, len(out), LANES):
        store(out, start, load(left, start) * a + load(right, start) * b)


@inline
def scale(out: np.ndarray, vector: np.ndarray, factor: float) -> None:
    blend(out, vector, factor, vector, 0.0)


@step
def multiply(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for start in range(0, len(out), LANES):
        store(out, start, load(left, start) * load(right, start))


@kernel
def project(span: np.ndarray, block: np.ndarray, weights: np.ndarray) -> None:
    """Take an orthonormal span out of each vector of the block. `weights[vector, term]` get the coefficients."""
    width = block.shape[1]
    for first in range(0, width, TILE):
        for term in range(len(span)):
            for vector in range(len(block)):
                sums = splat(0, block)
                for start in range(first, min(first + TILE, width), LANES):
                    sums += load(block, (vector, start)) * load(span, (term, start))
                weights[vector, term] = total(sums) + (weights[vector, term] if first else 0.0)
    for start in range(0, width, LANES):
        for vector in range(len(block)):
            rest = load(block, (vector, start))
            for term in range(len(span)):
                rest = rest - load(span, (term, start)) * weights[vector, term]
            store(block, (vector, start), rest)


@step
def orthonormalize(span: np.ndarray, block: np.ndarray, weights: np.ndarray) -> None:
    """Gram-Schmidt, for vectors of length 1 at most. One that depends on the span or on earlier ones becomes 0."""
    for _ in range(2):
        project(span, block, weights)
        least = 1.0
        for new in range(len(block)):
            vector = block[new]
            for old in range(new):
                blend(vector, vector, 1.0, block[old], -dot(vector, block[old]))
            energy = dot(vector, vector)
            scale(vector, vector, energy**-0.5 if energy > DEPENDENT else 0.0)
            least = min(least, energy if energy > DEPENDENT else 1.0)
        if least > CANCELLED:
            break


@step
def normalize(block: np.ndarray) -> None:
    for index in range(len(block)):
        scale(block[index], block[index], 1 / np.sqrt(dot(block[index], block[index]) + 1e-300))


@step
def sweep(vector: np.ndarray, levels: np.ndarray, weights: np.ndarray, sign: float, sums: np.ndarray) -> None:
    """Within each level, take `sign * weights * dot(weights, vector)` from the vector."""
    for row in range(len(levels)):
        sums[as_index(levels[row])] = 0.0
    for row in range(len(levels)):
        sums[as_index(levels[row])] += vector[row] * weights[row]
    for row in range(len(levels)):
        vector[row] -= sums[as_index(levels[row])] * weights[row] * sign
