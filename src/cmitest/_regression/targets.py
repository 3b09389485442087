"""X and Y as the targets of a regression."""

from typing import NamedTuple

import numpy as np

from cmitest._data.categories import indicators
from cmitest._data.columns import Column
from cmitest._runtime import tuning

# What rounding leaves of a function of Z, as a share of its mean size: in float32 data, and in float64.
ROUNDING_32, ROUNDING_64 = 1e-7, 1e-12


class Target(NamedTuple):
    """A column of numbers, or one level of a category. Both scales are at mean 0 and variance 1."""

    column: Column
    scores: np.ndarray
    raw: np.ndarray | None = None  # the other scale, if it has one
    stretch: float = 0.0  # the mean log slope of the normal scores against the raw values

    def is_discrete(self, noise: float) -> bool:
        """Whether ties are so coarse that the ranks of the residuals would mostly show Z."""
        column, n = self.column, len(self.scores)
        if column.nominal or not column.tied:
            return column.nominal
        ties = float(column.counts @ (column.counts - 1)) / n**2
        return bool(column.counts.max() > max(tuning.COARSE * n, 2) or ties > tuning.COARSE * noise)

    def is_function(self, left: float, z: tuple[Column, ...]) -> bool:
        """Whether it is a function of Z, given the share of its mean size that the fit leaves."""
        values = self.column.ascending
        if left > ROUNDING_32:
            return self.column.follows_any(z)
        return left < ROUNDING_64 or bool((values.clip(-1e38, 1e38).astype(np.float32) == values).all())


def targets_of(role: tuple[Column, ...], ranked: bool) -> list[Target]:
    """With `ranked`, numbers are taken as normal scores alone."""
    return [target for column in role for target in _targets(column, ranked)]


def _targets(column: Column, ranked: bool) -> list[Target]:
    if column.nominal and len(column.counts) > 2:
        rows = indicators(column, tuning.INDICATORS)[-2::-1]
        shares = rows.mean(axis=1, keepdims=True)
        return [Target(column, row) for row in (rows - shares) / np.sqrt(shares * (1 - shares))]
    values, scores, _, stretch = column.scales
    return [Target(column, scores) if ranked or len(column.counts) == 2 else Target(column, scores, values, stretch)]
