"""Rows in groups, such as subjects or sites, which are independent of each other."""

from dataclasses import dataclass

import numpy as np

from cmitest._rows.independent import Independent
from cmitest._rows.sums import LEAST_FREE, Hat, Sums, permutation_cumulants, sandwich, sum_by_group
from cmitest._rows.units import Units
from cmitest._rows.whitening import MOST_SHARED, Whitening
from cmitest._runtime.algebra import block_of

FEWEST_GROUPS = 6  # with fewer, no pattern of signs is as rare as 0.05


@dataclass(eq=False)
class Groups(Independent):
    labels: np.ndarray  # int32, from 0
    name: str = "groups"
    exchangeable = False

    def __post_init__(self) -> None:
        self.sizes = np.bincount(self.labels)
        self._pairs = max(float(self.sizes @ (self.sizes - 1.0)), 1)

    def whitening(self, x: np.ndarray, y: np.ndarray) -> Whitening:
        """As under random effects, with the intraclass correlation of the side that has less."""
        shared = min(self._intraclass(x), self._intraclass(y), MOST_SHARED)
        shares = 1 - (1 + self.sizes * shared / (1 - shared)) ** -0.5
        return Whitening(0.0, self.labels, np.sqrt(shares / self.sizes)[self.labels])

    def sums(self, block: np.ndarray, pairs: np.ndarray, hat: Hat) -> Sums:
        """The variance is cluster-robust (Liang and Zeger 1986). Cumulants add, between groups and within."""
        n, count, found = len(self.labels), len(self.sizes), np.empty((2, len(pairs)))
        leverage = (self._totals(hat.span) ** 2).sum(axis=0) / self.sizes
        inflation = 1 / np.maximum(1 - leverage, LEAST_FREE)
        sum_by_group(block, pairs, self.labels, inflation, np.empty(count), found)
        means, between = self._totals(block) / self.sizes, max(count - leverage.sum(), 1)
        cumulants = permutation_cumulants(block_of(means * self.sizes**0.5, count), pairs, count, between)
        within = block_of(block[:, :n] - means[:, self.labels], n)
        cumulants += permutation_cumulants(within, pairs, n, max(hat.freedom - between, 1))
        return sandwich(found[0], found[1], cumulants, between)

    def apart(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """One row of each group, chosen by the last digits of its values and so not by its place."""
        rows, order = np.empty(len(self.sizes), np.int64), ((x[0] + y[0]) * 1e4 % 1).argsort()
        rows[self.labels[order]] = order
        return rows

    def units(self, x: np.ndarray, y: np.ndarray) -> Units:
        bounds = np.append(0, self.sizes.cumsum())
        barred = np.array([bounds[:-1], bounds[1:]]).repeat(self.sizes, axis=1)
        design_effect = 1 + self._pairs / len(self.labels) * self._intraclass(x) * self._intraclass(y)
        return Units(self.labels.argsort(kind="stable"), bounds, barred, design_effect)

    def _totals(self, block: np.ndarray) -> np.ndarray:
        """`[vector, group]`"""
        totals = [np.bincount(self.labels, vector[: len(self.labels)]) for vector in block]
        return np.reshape(totals, (len(block), len(self.sizes)))

    def _intraclass(self, role: np.ndarray) -> float:
        """The largest correlation, among the targets, between two rows of a group."""
        ratios = (self._totals(role) ** 2).sum(axis=1) / ((role * role).sum(axis=1) + 1e-300)
        return float(np.clip((ratios.max() - 1) * len(self.labels) / self._pairs, 0, 1))
