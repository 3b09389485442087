"""The units of evidence behind a mean over rows: the rows themselves, groups, or stretches of a series."""

from typing import NamedTuple

import numpy as np

# Change answers. Set on the series of benchmarks/known_sizes.py.
FADED = 0.02  # the product of the two sides' autocorrelations at which rows count as independent
BATCH = 4  # windows in a batch
FEWEST_BATCHES = 8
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

    def subsamples(self) -> tuple[list[tuple[np.ndarray | slice, np.ndarray]], float]:
        """Random parts in which to seek neighbours, each as its rows and their `barred`; and their design effect.

        A ball can hold a fixed share of the rows, as of a category, so one part would take quadratic time.
        """
        n, outside = self.barred.shape[1], self.barred.shape[1] - int((self.barred[1] - self.barred[0]).max())
        count = int(min(max(n**0.75 / PART_ROWS, self.design_effect / MOST_ALIKE), outside / FEWEST_ROWS))
        if count < 2:
            return [(slice(None), self.barred)], self.design_effect
        parts = map(np.sort, np.array_split(np.random.default_rng(0).permutation(n), count))
        return [(rows, rows.searchsorted(self.barred[:, rows])) for rows in parts], 1 + (self.design_effect - 1) / count


def single_rows(n: int) -> Units:
    bounds = np.arange(n + 1)
    return Units(slice(None), bounds, np.array([bounds[:-1], bounds[1:]]))


def whole_groups(groups: np.ndarray, x: np.ndarray, y: np.ndarray) -> Units:
    """`x` and `y` are `[feature, row]`, at mean 0 and variance 1."""
    order, sizes = groups.argsort(kind="stable"), np.bincount(groups)
    bounds, n = np.append(0, sizes.cumsum()), len(groups)
    pairs = int(sizes @ (sizes - 1))

    def intraclass(role: np.ndarray) -> float:
        sums = np.add.reduceat(role[:, order], bounds[:-1], axis=1)
        return float(np.clip(((sums * sums).sum(axis=1).max() - n) / max(pairs, 1), 0, 1))

    barred = np.array([bounds[:-1], bounds[1:]]).repeat(sizes, axis=1)
    return Units(order, bounds, barred, 1 + pairs / n * intraclass(x) * intraclass(y))


def batches(x: np.ndarray, y: np.ndarray) -> Units:
    """For a series. A window reaches as far as both sides are autocorrelated, and a batch spans several."""
    n = x.shape[1]
    longest = max(n // (2 * FEWEST_BATCHES), 1)
    shared = _autocorrelations(x, longest) * _autocorrelations(y, longest)
    window = int(np.append(shared < FADED, True).argmax())
    count = min(max(n // (BATCH * (window + 1)), FEWEST_BATCHES), n)
    rows = np.arange(n)
    barred = np.array([np.maximum(rows - window, 0), np.minimum(rows + window + 1, n)])
    return Units(slice(None), np.arange(count + 1) * n // count, barred, 1 + 2 * float(shared[:window].sum()))


def _autocorrelations(role: np.ndarray, longest: int) -> np.ndarray:
    """The largest in size among the features, at each lag from 1."""
    n = role.shape[1]
    size = 1 << (n + longest).bit_length()
    each = [np.fft.irfft(np.abs(np.fft.rfft(feature, size)) ** 2)[1 : longest + 1] for feature in role]
    largest: np.ndarray = np.abs(each).max(axis=0) / n
    return largest
