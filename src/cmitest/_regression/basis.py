"""Least squares that grows a few features at a time, by Gram-Schmidt."""

import numpy as np

from cmitest._regression.algebra import blend, centre_within, dot, orthonormalize, project, project_once
from cmitest._runtime.arrays import aligned
from cmitest._runtime.jit import kernel

# Change answers.
EXACT = 1e-8  # a residual variance that float32 cannot tell from none
CLEAR = 6.0  # a significance that terms selected by chance seldom reach; set on nulls with idle columns
FIRST_ROOM = 48  # speed only: features, which most fits stay within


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

    def significance(self, left: np.ndarray | float) -> np.ndarray | float:
        """The F statistic, in standard deviations above 1, of a fit that leaves these shares of the variance."""
        return (1 / left - 1) * (self.n * self.freedom / (2 * (self.n - self.freedom))) ** 0.5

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


@kernel
def _accept(block: np.ndarray, residuals: np.ndarray, weights: np.ndarray, energy: np.ndarray) -> int:
    """Take the block out of the residuals. Move its features that are not 0 to the front, and count them."""
    project_once(block, residuals, weights)
    for target in range(len(residuals)):
        energy[target] = dot(residuals[target], residuals[target])
    count = 0
    for new in range(len(block)):
        if dot(block[new], block[new]) > 0:
            blend(block[count], 0.0, block[new], 1.0)
            count += 1
    return count
