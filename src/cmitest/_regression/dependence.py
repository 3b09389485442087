"""Rows in groups or in a series, which tell less than as many independent rows would."""

from collections.abc import Iterable

import numpy as np

# Change answers.
MOST_SHARED = 0.99  # it keeps the groups' means from vanishing when rows are whitened
SERIAL = 3.0  # standard errors of autocorrelation from which residuals are taken as a series
CHANCE_SHARE = 0.9  # of their autocorrelation; the rest may be Z's effect. Set on the series of benchmarks/


class Clusters:
    def __init__(self, groups: np.ndarray) -> None:
        self.groups, self.sizes = groups, np.bincount(groups)

    def sums(self, values: Iterable[np.ndarray]) -> np.ndarray:
        """`[feature, group]` from `[feature, row]`."""
        return np.array([np.bincount(self.groups, row[: len(self.groups)]) for row in values])

    def correlations(self, residuals: np.ndarray) -> np.ndarray:
        """The intraclass correlation of each row of `residuals`."""
        energy = np.einsum("tn,tn->t", residuals, residuals, dtype=np.float64) + 1e-30
        pairs = max(float(self.sizes @ (self.sizes - 1.0)), 1)
        return np.clip(((self.sums(residuals) ** 2).sum(axis=1) / energy - 1) * len(self.groups) / pairs, 0, 1)

    def whitened(self, values: np.ndarray, correlation: float) -> np.ndarray:
        """`[feature, row]` less the share of each group's mean that leaves random effects uncorrelated."""
        ratio = min(correlation, MOST_SHARED) / (1 - min(correlation, MOST_SHARED))
        shares = 1 - (1 + self.sizes * ratio) ** -0.5
        found: np.ndarray = values[:, : len(self.groups)] - (self.sums(values) * shares / self.sizes)[:, self.groups]
        return found

    def design_effects(self, features: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """`[feature, target]`: Moulton's factor in the variance of the weight of each feature of unit length."""
        shared = np.maximum((self.sums(features) ** 2).sum(axis=1, keepdims=True) - 1, 0)
        return 1 + shared * self.correlations(residuals)


class Serial:
    """The rows as an autoregression of order one."""

    @staticmethod
    def shows_in(residuals: np.ndarray, n: int) -> bool:
        return bool(autocorrelations(residuals).max() > SERIAL / n**0.5)

    def prewhitened(self, features: np.ndarray, residuals: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Both less the autocorrelation that all residuals have, as by Cochrane and Orcutt. Features keep length 1."""
        memory = np.float32(max(autocorrelations(residuals).min(), 0))
        features, residuals = features.copy(), residuals.copy()
        for values in features, residuals:
            values[:, 1:n] -= memory * values[:, : n - 1]
            values[:, 0] *= np.sqrt(1 - memory**2)
        features /= np.sqrt(np.einsum("fn,fn->f", features, features))[:, None] + 1e-30
        return features, residuals

    def design_effects(self, features: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """As for clusters, by Bartlett's formula."""
        shared = CHANCE_SHARE * autocorrelations(features)[:, None] * autocorrelations(residuals)
        found: np.ndarray = (1 + shared) / (1 - shared)
        return found


def autocorrelations(values: np.ndarray) -> np.ndarray:
    """At lag 1, of each centred row."""
    lagged = np.einsum("fn,fn->f", values[:, 1:], values[:, :-1]).astype(np.float64)
    found: np.ndarray = lagged / (np.einsum("fn,fn->f", values, values) + 1e-30)
    return found
