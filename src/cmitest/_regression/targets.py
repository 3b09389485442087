"""X and Y as the targets of a regression, each on the scale that suits it."""

from dataclasses import dataclass

import numpy as np

from cmitest._data.categories import MAX_INDICATORS, indicators
from cmitest._data.columns import Column

# Change answers. Set on the nulls of benchmarks/models.py.
RAW_FIRST = 0.9  # a column at least this normal is first fitted as it is; a lognormal has 0.8
ATOM = 0.05  # a value that holds this share of the rows makes a column discrete
COARSE = 0.07  # so does this chance of a tie, over the noise: its values are then a quarter of the noise apart


@dataclass(eq=False)
class Target:
    """A column of numbers, or one level of a category."""

    column: Column
    values: np.ndarray  # at mean 0 and variance 1
    other: np.ndarray | None = None  # the same on the other scale, raw or normal scores
    stretch: float = 0.0  # the mean log slope of `other` against `values`
    raw: bool = False  # whether `other` holds the normal scores

    def switch(self) -> None:
        assert self.other is not None
        self.values, self.other, self.stretch = self.other, self.values, -self.stretch
        self.raw = not self.raw

    def is_discrete(self, noise: float) -> bool:
        """Whether ties are so coarse that the residuals would mostly show Z."""
        column, n = self.column, len(self.values)
        if not column.tied:
            return column.nominal
        ties = float(column.counts @ (column.counts - 1)) / n**2
        return column.nominal or column.counts.max() > max(ATOM * n, 2) or ties > COARSE * noise


def targets_of(role: tuple[Column, ...], ranked: bool) -> list[Target]:
    """With `ranked`, numbers are taken as normal scores and have no other scale."""
    return [target for column in role for target in _targets(column, ranked)]


def _targets(column: Column, ranked: bool) -> list[Target]:
    if len(column.counts) == 2:
        return [Target(column, column.scales.values)]
    if column.nominal:
        return [Target(column, (row - row.mean()) / row.std()) for row in indicators(column, MAX_INDICATORS)[1:]]
    if ranked:
        return [Target(column, column.scales.normal_scores)]
    if column.scales.normality > RAW_FIRST:
        return [Target(column, column.scales.values, column.scales.normal_scores, column.scales.stretch, raw=True)]
    return [Target(column, column.scales.normal_scores, column.scales.values, -column.scales.stretch)]
