"""A small model of where one variable lies, and how widely it scatters, given a few others.

It only has to take the bulk of a link off the neighbours' hands. Unlike the fit on Z, it can be evaluated
at new points, which shows how much an error in the residuals blurs the link.
"""

from typing import NamedTuple

import numpy as np

# Change answers. Set on the models of benchmarks/known_sizes.py.
ORDERS, CHANGES = 10, 8  # polynomials of a column, and of a condition for a slope that changes with it
MAX_CURVED = 4  # columns of X, and conditions, that get any
SQUASH = 6.0  # the square of the value at which a bounded copy starts to level off
PENALTY = 2.0  # the chi-square that a term needs, beyond twice the log of the number of candidates
LEAST_SPREAD = 0.4  # as a share of the usual root of an error's size
ROUNDING = 1e-6  # a variance that float32 sums cannot tell from none


class Link(NamedTuple):
    weights: np.ndarray  # of the features, in the location
    errors: np.ndarray  # over their spread, so at variance 1
    spread: np.ndarray
    optimism: float  # the gain that many columns bring by chance, which neighbours in as many cannot see

    @property
    def gain(self) -> float:
        """In log likelihood for each row, if the variable had variance 1."""
        return -float(np.log(self.spread).mean())


def fit_link(y: np.ndarray, x: np.ndarray, given: np.ndarray, design_effect: float) -> Link:
    """Regress y on each column, and on those curves and changes of slope that show."""
    block = _features(x, given)
    gram = (block @ block.T).astype(np.float64)
    weights = _select(y, block, gram, 1 + len(x) + len(given), design_effect)
    errors = y - weights @ block
    roots = np.sqrt(np.abs(errors))  # far less skewed than squares
    usual = _select(roots / roots.mean(), block, gram, 1, design_effect) @ block
    spread = np.maximum(usual, LEAST_SPREAD, dtype=np.float64) ** 2
    errors = errors / spread
    errors -= errors.mean()
    scale, columns = errors.std(), np.count_nonzero(weights[2 : 1 + len(x)])
    return Link(weights, errors / scale, spread * scale, -np.log1p(-columns / len(y)) / 2)


def blur(link: Link, y: np.ndarray, x: np.ndarray, given: np.ndarray, fitted: float) -> float:
    """The nats lost to errors in the residuals that have their own covariance, times `fitted`.

    Other rows' values serve as such errors. A linear link loses nothing, since they lie along it.
    """
    if not fitted or (not link.weights[1 + len(x) + len(given) :].any() and not np.ptp(link.spread)):
        return 0.0
    in_x, in_y = (fitted**0.5 * np.roll(values, len(y) // 2, axis=-1) for values in (x, y))
    moved = link.weights @ (_features(x + in_x, given) - _features(x, given))
    return (min(float(np.mean(((in_y - moved) / link.spread) ** 2)), 1) - fitted) / 2


def _features(x: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`[feature, row]`: a constant and each column, then curves in each, and slopes that change with a condition."""
    curved, conditions = x[:MAX_CURVED], given[:MAX_CURVED]
    changes = _polynomials(conditions, CHANGES)
    slopes = (curved[:, None] * changes).reshape(-1, x.shape[1])
    curves = _polynomials(curved, ORDERS)
    return np.concatenate((np.ones_like(x[:1]), x, given, curved * curved, curves, changes, slopes), dtype=np.float32)


def _polynomials(columns: np.ndarray, orders: int) -> np.ndarray:
    """Chebyshev's, from order 1, of a bounded copy of each column."""
    angles = np.arccos(columns / np.sqrt(columns * columns + SQUASH), dtype=np.float32)
    return np.cos(np.arange(1, orders + 1, dtype=np.float32)[:, None, None] * angles).reshape(-1, columns.shape[1])


def _select(y: np.ndarray, block: np.ndarray, gram: np.ndarray, forced: int, design_effect: float) -> np.ndarray:
    """Least-squares weights by forward selection, from the features' Gram matrix."""
    count, n = block.shape
    inner = (block @ y.astype(np.float32)).astype(np.float64)
    left, unexplained, energy, chosen = gram.copy(), inner.copy(), float(y @ y), []
    penalty, least = design_effect * (PENALTY + 2 * np.log(count)), 1e-4 * gram.diagonal() + 1e-9
    for step in range(min(count, max(n // 3, 2))):
        gains = unexplained**2 / np.where(left.diagonal() > least, left.diagonal(), np.inf)
        best = step if step < forced else int(gains.argmax())
        if step >= forced and gains[best] * n <= penalty * max(energy, ROUNDING * n):
            break
        if left[best, best] > least[best]:
            chosen.append(best)
            along = left[best] / left[best, best]
            energy, unexplained = energy - gains[best], unexplained - along * unexplained[best]
            left -= along[:, None] * left[best]
    weights = np.zeros(count, np.float32)
    weights[chosen] = np.linalg.solve(gram[chosen][:, chosen], inner[chosen])
    return weights
