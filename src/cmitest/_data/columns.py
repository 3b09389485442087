"""Transforming one column: its levels, its ranks, and the coordinates that the statistic takes."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cmitest._data.fields import Field, digest
from cmitest._runtime.arrays import whole_numbers
from cmitest._runtime.jit import as_index, kernel

# Changes answers. How far apart tied values may be moved, in standard deviations: far above rounding error,
# and far below any radius that matters.
JITTER = 1e-6


@dataclass(eq=False)
class Column:
    key: tuple[object, ...]  # identifies all that follows, so whatever changes a column must extend it
    nominal: bool
    levels: np.ndarray  # each row's distinct value, numbered from the smallest
    counts: np.ndarray  # the rows at each level
    pattern: bytes  # a digest of the levels as read, so the same after any increasing function or renaming
    ranks: np.ndarray  # from 0, with ties broken at random
    tie_order: np.ndarray | None  # a permutation that orders tied rows; None with no ties
    coordinates: np.ndarray  # the ranks, or the standardised values
    ascending: np.ndarray  # the values as read, sorted
    _scales: Scales | None = field(default=None, init=False)

    @property
    def tied(self) -> bool:
        return len(self.counts) < len(self.ranks)

    @property
    def doubled_midranks(self) -> np.ndarray:
        """Twice the ranks, with tied rows sharing their mean."""
        if not self.tied:
            return self.levels + self.levels
        return (2 * self.counts.cumsum() - self.counts - 1).astype(np.int32)[self.levels]

    @property
    def scales(self) -> Scales:
        if self._scales is None:  # not a cached_property, whose lock would hold up every thread
            self._scales = _scales(self)
        return self._scales

    @property
    def signature(self) -> tuple[int, bool, float]:
        """Tells most columns apart, whatever the order of the rows."""
        return len(self.counts), self.nominal, round(self.scales.normality, 9)

    def follows_any(self, others: tuple[Column, ...]) -> bool:
        """Whether it is a monotone function of one of the other columns."""
        top = len(self.counts) - 1
        return any(
            other.pattern == self.pattern
            or (
                len(other.counts) == top + 1
                and other.levels[0] + self.levels[0] == top
                and not np.ptp(other.levels + self.levels)
            )
            for other in others
        )


class Scales(NamedTuple):
    """The two scales on which a column can enter a regression, each at mean 0 and variance 1."""

    values: np.ndarray
    normal_scores: np.ndarray  # the normal quantile of each midrank
    normality: float  # their correlation, as in the Shapiro-Francia test
    stretch: float  # the mean log slope of the scores against the values: the Jacobian between the two


def _scales(column: Column) -> Scales:
    n, counts = len(column.levels), column.counts
    distinct = _offsets(column.ascending)
    if column.tied:
        ends = counts.cumsum()
        distinct, scores = distinct[ends - 1], ndtri((ends - counts / 2) / n)
    else:
        scores = normal_quantiles(n).copy()
    by_row = np.empty((2, n))
    normality, stretch = _compare_scales(distinct, scores, counts, column.levels, by_row)
    return Scales(by_row[0], by_row[1], normality, stretch)


@kernel
def _compare_scales(
    values: np.ndarray, scores: np.ndarray, counts: np.ndarray, levels: np.ndarray, by_row: np.ndarray
) -> tuple[float, float]:
    """Standardise both scales of the distinct values, and write them out by row."""
    n = len(levels)
    for index, scale in enumerate((values, scores)):
        mean = variance = 0.0
        for level in range(len(counts)):
            mean += scale[level] * counts[level]
        for level in range(len(counts)):
            scale[level] -= mean / n
            variance += scale[level] * scale[level] * counts[level]
        for level in range(len(counts)):
            scale[level] *= np.sqrt(n / variance)
        for row in range(n):
            by_row[index, row] = scale[as_index(levels[row])]
    product = logs = 0.0
    spacing, start, rows, spanned = np.sqrt(n) / 2, 0, 0, 0
    for level in range(len(counts)):
        product, rows = product + values[level] * scores[level] * counts[level], rows + counts[level]
        if rows >= spacing and values[level] > values[start]:
            logs += rows * np.log((scores[level] - scores[start]) / (values[level] - values[start]))
            start, rows, spanned = level, 0, spanned + rows
    return product / n, logs / max(spanned, 1) - 0.5 / spacing  # less what the randomness of the spacings adds


@lru_cache(maxsize=4)
def normal_quantiles(n: int) -> np.ndarray:
    """The normal scores of n ranks, at variance 1."""
    scores = ndtri((np.arange(n) + 0.5) / n)
    return scores / scores.std()


def make_column(field: Field, standardize: bool, seed: int, salt: int) -> Column:
    """Transform a field. Its ties are broken by a generator that follows from the seed, salt and pattern."""
    values = _number_categories(field.values) if field.nominal else field.values
    n = len(values)
    order = values.argsort()
    ascending = values[order]
    rises = ascending[1:] != ascending[:-1]
    ranks, rng, tie_order = ranks_from(order), None, None
    if np.count_nonzero(rises) == n - 1:
        levels, counts = ranks.astype(np.int32), np.ones(n, np.int64)
        pattern = digest(levels)
    else:
        levels = np.append(0, rises).cumsum(dtype=np.int32)[ranks]
        counts, pattern = np.bincount(levels), digest(levels)
        rng = np.random.default_rng([seed, salt, int.from_bytes(pattern[:8])])
        tie_order = rng.permutation(n)
        ranks = ranks_from(order_within(levels, tie_order))
    coordinates = _standardized(ascending, rng)[ranks] if standardize and len(counts) > 1 else ranks
    key = (field.key, standardize, seed, salt)
    return Column(key, field.nominal, levels, counts, pattern, ranks, tie_order, coordinates, ascending)


def order_within(groups: np.ndarray, permutation: np.ndarray) -> np.ndarray:
    """The rows sorted by group, and within a group by their numbers in a permutation."""
    return (groups.astype(np.int64) * len(groups) + permutation).argsort()


def ranks_of(values: np.ndarray, column: Column, ties: np.ndarray | None = None) -> np.ndarray:
    """The ranks of a column's residuals. Ties are broken by a permutation, or else as in the column."""
    order = values.argsort()
    if column.tied:
        ties = column.ranks if ties is None else ties
        ascending = values[order]
        order = order[order_within(np.append(0, ascending[1:] != ascending[:-1]).cumsum(), ties[order])]
    return ranks_from(order)


def ranks_from(order: np.ndarray) -> np.ndarray:
    """The inverse of an `argsort`."""
    ranks: np.ndarray = np.empty(len(order), whole_numbers(len(order)))
    ranks[order] = np.arange(len(order), dtype=ranks.dtype)
    return ranks


def _number_categories(values: np.ndarray) -> np.ndarray:
    """Number categories from the rarest, in an order that follows neither their names nor the rows'."""
    _, first, codes, counts = np.unique(values, return_index=True, return_inverse=True, return_counts=True)
    appearance = first.argsort().argsort()
    tie_order = np.random.default_rng(int.from_bytes(digest(appearance[codes])[:8])).permutation(len(counts))
    return np.lexsort((tie_order[appearance], counts)).argsort()[codes]


def _offsets(ascending: np.ndarray) -> np.ndarray:
    """Sorted values as floats of a safe size. Only differences matter, so the origin is put where it costs least."""
    if ascending.dtype.kind == "f":
        values = np.ldexp(ascending, -np.frexp(max(-ascending[0], ascending[-1]))[1])  # exact, and cannot overflow
    else:
        wide = ascending.astype(np.uint64)
        values = (wide - wide[0]).astype(np.float64)
    values -= values[len(values) // 2]
    return values


def _standardized(ascending: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
    """Sorted values at unit variance. Given a generator, tied values are jittered, never past the next value."""
    values = _offsets(ascending)
    values /= values.std()
    if rng is not None:
        distinct, counts = np.unique(values, return_counts=True)
        room = np.minimum(np.diff(distinct, append=np.inf) / 2, JITTER)
        values = np.sort(values + room.repeat(counts) * rng.random(len(values)))
    return values
