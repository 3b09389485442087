"""The units of evidence behind a mean over rows: the rows themselves, groups, or stretches of a series."""

from typing import NamedTuple

import numpy as np

# These trade bias for time.
PART_ROWS = 1000  # times the fourth root of the rows: the size of a subsample, so there is one up to 25,000 rows
MOST_ALIKE = 8.0  # about the design effect within a subsample, by which the count of neighbours is multiplied
FEWEST_ROWS = 200  # in a subsample, outside the largest unit


class Units(NamedTuple):
    order: np.ndarray | slice  # puts the rows of each unit together; all else is in this order
    bounds: np.ndarray  # of the units
    barred: np.ndarray  # [first or last, row]: the run of rows that depend on each
    design_effect: float = 1.0  # how many rows say as much as an independent one

    def standard_error(self, terms: np.ndarray) -> tuple[float, float]:
        """The cluster-robust standard error of the mean of the terms, and its degrees of freedom."""
        n, sizes = len(terms), np.diff(self.bounds)
        sums = np.add.reduceat(terms - terms.mean(), self.bounds[:-1])
        freedom = max(n * n / (sizes * sizes).sum() - 1, 1)  # unequal units count for fewer
        return float(np.sqrt((sums * sums / (1 - sizes / n)).sum()) / n), float(freedom)

    def subsamples(self, rng: np.random.Generator) -> tuple[list[tuple[np.ndarray | slice, np.ndarray]], float]:
        """Random parts in which to seek neighbours, each as its rows and their `barred`; and their design effect.

        A ball can hold a fixed share of the rows, as of a category, so one part would take quadratic time.
        """
        n, outside = self.barred.shape[1], self.barred.shape[1] - int((self.barred[1] - self.barred[0]).max())
        count = int(min(max(n**0.75 / PART_ROWS, self.design_effect / MOST_ALIKE), outside / FEWEST_ROWS))
        if count < 2:
            return [(slice(None), self.barred)], self.design_effect
        parts = map(np.sort, np.array_split(rng.permutation(n), count))
        return [(rows, rows.searchsorted(self.barred[:, rows])) for rows in parts], 1 + (self.design_effect - 1) / count
