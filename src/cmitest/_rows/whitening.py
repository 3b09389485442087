"""The linear map under which dependent rows are all but uncorrelated, so that least squares is efficient."""

from typing import NamedTuple

import numpy as np

from cmitest._runtime.algebra import sweep
from cmitest._runtime.jit import kernel

MOST_SHARED = 0.99  # of a correlation between rows; it keeps the map invertible


class Whitening(NamedTuple):
    """Each row loses a share of the one before it (Prais and Winsten), or of its group's mean (Fuller and Battese)."""

    persistence: float = 0.0
    groups: np.ndarray = np.empty(0, np.int32)  # [row], or empty
    weights: np.ndarray = np.empty(0)  # [row]: the root of the share of its group's sum

    @property
    def acts(self) -> bool:
        return bool(self.persistence or len(self.groups))

    def undone(self, block: np.ndarray, n: int) -> np.ndarray:
        """The vectors that whiten to these."""
        if not self.acts:
            return block
        block, weights = block.copy(), self.weights
        if len(self.groups):
            weights = weights / np.sqrt(1 - np.bincount(self.groups, weights**2))[self.groups]
        _unwhiten(self._replace(weights=weights), block, np.empty(n))
        return block


@kernel
def whiten(whitening: Whitening, block: np.ndarray, sums: np.ndarray, transposed: bool) -> None:
    """`sums` is scratch, with an entry for each row."""
    n, persistence = len(sums), whitening.persistence
    for index in range(len(block)):
        vector = block[index]
        if persistence != 0 and transposed:
            vector[0] *= np.sqrt(1 - persistence * persistence)
            for row in range(n - 1):
                vector[row] -= persistence * vector[row + 1]
        elif persistence != 0:
            for row in range(n - 1, 0, -1):
                vector[row] -= persistence * vector[row - 1]
            vector[0] *= np.sqrt(1 - persistence * persistence)
        sweep(vector, whitening.groups, whitening.weights, 1.0, sums)


@kernel
def _unwhiten(whitening: Whitening, block: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(block)):
        vector = block[index]
        sweep(vector, whitening.groups, whitening.weights, -1.0, sums)
        vector[0] /= np.sqrt(1 - whitening.persistence**2)
        for row in range(1, len(sums)):
            vector[row] += whitening.persistence * vector[row - 1]
