"""Rows in groups, which tell less than as many independent rows would."""

from collections.abc import Iterable

import numpy as np

MOST_SHARED = 0.99  # changes answers: it keeps the groups' means from vanishing when rows are whitened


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
