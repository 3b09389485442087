"""Linear algebra on float32 `[feature, row]` arrays that are padded with zeros to whole vectors.

Sums run in a fixed order with no BLAS, so they are the same whatever the CPU and its threads.
"""

import numpy as np

from cmitest._runtime.arrays import padded
from cmitest._runtime.jit import as_index, inline, kernel, step
from cmitest._runtime.vector import LANES, load, splat, store, total

# Change answers. They follow from the seven digits of float32.
DEPENDENT = 1e-7  # a feature is dropped if less than this share of its energy is new
CANCELLED = 0.5  # if less than this share is new, a pass magnifies rounding errors, and a second removes them
RIDGE = 1e-5  # as a share of each feature's energy
PANEL = 8  # features that are orthogonalised together; errors grow with their number
# Speed only.
TILE = 1024  # rows that are projected together, so that they stay in the cache
LARGEST_STEP = 2e9  # multiplications in one call of a kernel, since Ctrl-C waits for it


def rows_of(values: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """A padded float32 copy of `[feature, row]`."""
    n = len(values[0])
    out = np.zeros((len(values), padded(n)), np.float32)
    for index, value in enumerate(values):
        out[index, :n] = value
    return out


def project(span: np.ndarray, block: np.ndarray) -> None:
    """Take an orthonormal `span` out of each row of `block`."""
    most = max(int(LARGEST_STEP / max(span.size, 1)), 1)
    weights = np.empty((len(block), len(span)), np.float32)
    for first in range(0, len(block), most):
        project_once(span, block[first : first + most], weights)


def orthonormalize(block: np.ndarray, first: int = 0) -> None:
    """Make each row from `first` on orthonormal to those before it. One that depends on them becomes 0."""
    most = max(int(LARGEST_STEP / (4 * block.size + 1)), 1)
    scratch = np.empty((PANEL, len(block)), np.float32), np.empty(PANEL)
    for start in range(first, len(block), most):
        _orthonormalize(block[: start + most], start, *scratch)


def least_squares(design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`[feature, target]`: the coefficients, under just enough of a ridge for float32."""
    gram = inner_products(design, design)
    gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + RIDGE) + 1e-20
    return np.linalg.solve(gram, inner_products(design, targets))


def inner_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right.T"""
    found = np.empty((len(left), len(right)), np.float32)
    _inner_products(right, left, found)
    return found


def centre_within(block: np.ndarray, levels: np.ndarray, sizes: np.ndarray) -> None:
    """Subtract the mean of each level, which has `sizes[level]` rows, from each row of `block`."""
    _centre_within(block, levels, sizes, np.empty(len(sizes)))


@inline
def dot(left: np.ndarray, right: np.ndarray) -> float:
    sums = splat(0, left)
    for start in range(0, len(left), LANES):
        sums += load(left, start) * load(right, start)
    return total(sums)


@inline
def blend(out: np.ndarray, keep: float, other: np.ndarray, add: float) -> None:
    """out = keep * out + add * other"""
    for start in range(0, len(out), LANES):
        store(out, start, load(out, start) * keep + load(other, start) * add)


@kernel
def _inner_products(span: np.ndarray, block: np.ndarray, out: np.ndarray) -> None:
    """out = block @ span.T"""
    width = block.shape[1]
    for first in range(0, width, TILE):
        for old in range(len(span)):
            for new in range(len(block)):
                sums = splat(0, block)
                for start in range(first, min(first + TILE, width), LANES):
                    sums += load(block, (new, start)) * load(span, (old, start))
                out[new, old] = total(sums) + (out[new, old] if first else 0)


@kernel
def project_once(span: np.ndarray, block: np.ndarray, weights: np.ndarray) -> None:
    _inner_products(span, block, weights)
    for start in range(0, block.shape[1], LANES):
        for new in range(len(block)):
            rest = load(block, (new, start))
            for old in range(len(span)):
                rest = rest - load(span, (old, start)) * weights[new, old]
            store(block, (new, start), rest)


@step
def gram_schmidt(block: np.ndarray, before: np.ndarray) -> bool:
    """Orthonormalise rows whose energies were `before`. Return whether one lost nearly all of its own."""
    cancelled = False
    for new in range(len(block)):
        feature = block[new]
        for old in range(new):
            blend(feature, 1.0, block[old], -dot(feature, block[old]))
        rest = dot(feature, feature)
        kept = rest > DEPENDENT * before[new] and rest > 1e-30
        cancelled |= kept and rest < CANCELLED * before[new]
        blend(feature, 1 / np.sqrt(rest) if kept else 0.0, feature, 0.0)
    return cancelled


@kernel
def _orthonormalize(block: np.ndarray, first: int, weights: np.ndarray, before: np.ndarray) -> None:
    for start in range(first, len(block), PANEL):
        panel = block[start : start + PANEL]
        for _ in range(3):
            for new in range(len(panel)):
                before[new] = dot(panel[new], panel[new])
            project_once(block[:start], panel, weights)
            if not gram_schmidt(panel, before):
                break


@kernel
def _centre_within(block: np.ndarray, levels: np.ndarray, sizes: np.ndarray, sums: np.ndarray) -> None:
    for feature in block:
        for level in range(len(sums)):
            sums[level] = 0
        for row in range(len(levels)):
            sums[as_index(levels[row])] += feature[row]
        for level in range(len(sums)):
            sums[level] /= max(sizes[level], 1)
        for row in range(len(levels)):
            feature[row] -= sums[as_index(levels[row])]
