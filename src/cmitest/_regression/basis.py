"""Least squares that grows a few features at a time, by Gram-Schmidt.

Arrays are float32 `[feature or target, row]`, padded with zeros to whole vectors. Sums run in a
fixed order with no BLAS, so a fit is the same whatever the CPU and its threads.
"""

import numpy as np

from cmitest._runtime.arrays import aligned, padded
from cmitest._runtime.jit import as_index, inline, kernel, step
from cmitest._runtime.vector import LANES, load, splat, store, total

# Change answers. They follow from the seven digits of float32.
DEPENDENT = 1e-7  # a feature is dropped if less than this share of its energy is new
CANCELLED = 0.5  # if less than this share is new, a pass magnifies rounding errors, and a second removes them
EXACT = 1e-8  # a residual variance that cannot be told from none
RIDGE = 1e-5
PANEL = 8  # features that are orthogonalised together; errors grow with their number
CLEAR = 6.0  # a significance that terms selected by chance seldom reach
# Speed only.
TILE = 1024  # rows that are projected together, so that they stay in the cache
FIRST_ROOM = 48  # features, which most fits stay within
LARGEST_STEP = 2e9  # multiplications in one call of a kernel, since Ctrl-C waits for it


def rows_of(values: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """A padded float32 copy of `[feature, row]`."""
    n = len(values[0])
    out = np.zeros((len(values), padded(n)), np.float32)
    for index, value in enumerate(values):
        out[index, :n] = value
    return out


class Basis:
    """An orthonormal basis, and the residuals of some targets from it.

    It starts with the constant. Given `levels`, it also absorbs a mean for each level, as fixed
    effects: every feature is centred within the levels, and they take no room.
    """

    def __init__(self, targets: np.ndarray, n: int, levels: np.ndarray | None = None) -> None:
        self.n, self.levels = n, levels
        self.level_sizes = np.array([n]) if levels is None else np.bincount(levels)
        self.features = aligned((FIRST_ROOM, targets.shape[1]), np.float32)
        self.features[0, :n], self.features[0, n:] = n**-0.5, 0
        self.size = 1
        self.residuals = np.empty_like(targets)
        self.restart(targets)

    @property
    def span(self) -> np.ndarray:
        return self.features[: self.size]

    @property
    def freedom(self) -> int:
        """The residual degrees of freedom."""
        return self.n - len(self.level_sizes) - self.size + 1

    @property
    def leverage_of_levels(self) -> np.ndarray:
        found: np.ndarray = (1 / self.level_sizes).astype(np.float32)[0 if self.levels is None else self.levels]
        return found

    @property
    def leverage(self) -> np.ndarray:
        """The diagonal of the hat matrix."""
        fitted = self.span[1:, : self.n]
        found: np.ndarray = np.einsum("fn,fn->n", fitted, fitted) + self.leverage_of_levels
        return found

    def significance(self, gains: np.ndarray | float) -> np.ndarray | float:
        """A fall in the residual variance by these shares, in standard deviations of what chance gives."""
        return gains * self.freedom / (2 * (self.n - self.freedom)) ** 0.5

    def restart(self, targets: np.ndarray) -> None:
        """Take other targets."""
        self.residuals[:] = targets
        self.project(self.residuals)
        self.energy = np.empty(len(targets))
        self.accept(0)

    def project(self, block: np.ndarray) -> None:
        """Replace each row of `block` by its residuals."""
        self._absorb(block)
        project(self.span, block)

    def slots(self, count: int) -> np.ndarray:
        """Room to write further features in. What was written there before is kept."""
        if (needed := self.size + count) > len(self.features):
            old, self.features = self.features, aligned((needed + needed // 2, self.features.shape[1]), np.float32)
            self.features[: len(old)] = old
        return self.features[self.size : self.size + count]

    def offer(self, first: int, last: int) -> np.ndarray:
        """Orthonormalise these slots, after those before them, and return them."""
        block = self.features[self.size + first : self.size + last]
        self._absorb(block)
        orthonormalize(self.features[: self.size + last], self.size + first)
        return block

    def accept(self, count: int) -> None:
        """Take in the first slots, once offered."""
        weights = np.empty((len(self.residuals), count), np.float32)
        self.size += _accept(self.slots(count), self.residuals, weights, self.energy)
        self.variances = self.energy / max(self.freedom, 1)

    def add(self, block: np.ndarray) -> None:
        """Take in features, as far as there is room."""
        slots = self.slots(min(len(block), max(self.freedom - 2, 0)))
        slots[:] = block[: len(slots)]
        self.offer(0, len(slots))
        self.accept(len(slots))

    def _absorb(self, block: np.ndarray) -> None:
        if self.levels is not None:
            centre_within(block, self.levels, self.level_sizes)


def project(span: np.ndarray, block: np.ndarray) -> None:
    """Take an orthonormal `span` out of each row of `block`."""
    most = max(int(LARGEST_STEP / max(span.size, 1)), 1)
    weights = np.empty((len(block), len(span)), np.float32)
    for first in range(0, len(block), most):
        _project(span, block[first : first + most], weights)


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
def _project(span: np.ndarray, block: np.ndarray, weights: np.ndarray) -> None:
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
            _project(block[:start], panel, weights)
            if not gram_schmidt(panel, before):
                break


@kernel
def _accept(block: np.ndarray, residuals: np.ndarray, weights: np.ndarray, energy: np.ndarray) -> int:
    """Take the block out of the residuals. Move its features that are not 0 to the front, and count them."""
    _project(block, residuals, weights)
    for target in range(len(residuals)):
        energy[target] = dot(residuals[target], residuals[target])
    count = 0
    for new in range(len(block)):
        if dot(block[new], block[new]) > 0:
            blend(block[count], 0.0, block[new], 1.0)
            count += 1
    return count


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
