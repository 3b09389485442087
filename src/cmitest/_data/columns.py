"""Transforming one column: its levels, its ranks, and the coordinates that the statistic takes."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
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

    @property
    def tied(self) -> bool:
        return len(self.counts) < len(self.ranks)

    @property
    def doubled_midranks(self) -> np.ndarray:
        """Twice the ranks, with tied rows sharing their mean."""
        if not self.tied:
            return self.levels + self.levels
        return (2 * self.counts.cumsum() - self.counts - 1).astype(np.int32)[self.levels]

    @cached_property
    def scales(self) -> Scales:
        return _scales(self)

    @cached_property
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
    if column.tied:
        ends = counts.cumsum()
        distinct, scores = _offsets(column.ascending[ends - 1]), ndtri((ends - counts / 2) / n)
    else:
        distinct, scores = _offsets(column.ascending), normal_quantiles(n).copy()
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


@lru_cache(maxsize=2)
def functions_of_rank(n: int, largest: float) -> np.ndarray:
    """`[function, rank]`, of length about 1: the normal score, its square, and cosines of 2 to 10 half periods."""
    scores, angles = normal_quantiles(n), np.pi * (np.arange(n) + 0.5) / n
    functions = [scores, np.minimum(scores**2, largest**2), *(np.cos(order * angles) for order in range(2, 11))]
    found: np.ndarray = np.array(functions) * n**-0.5
    return found


def make_column(field: Field, standardize: bool, seed: int, salt: int) -> Column:
    """Transform a field. Its ties are broken by a generator that follows from the seed, salt and pattern."""
    if field.nominal:
        counts = np.bincount(levels := _number_categories(field.values))
        ascending = np.arange(len(counts)).repeat(counts)
    else:
        levels, counts, ascending = _levels_of(field.values)
    n, pattern, rng, tie_order = len(levels), digest(levels), None, None
    if len(counts) == n:
        ranks: np.ndarray = levels.astype(whole_numbers(n))
    else:
        rng = np.random.default_rng([seed, salt, int.from_bytes(pattern[:8])])
        ranks = ranks_within(levels, tie_order := rng.permutation(n))
    coordinates = _standardized(ascending, rng)[ranks] if standardize and len(counts) > 1 else ranks
    key = (field.key, standardize, seed, salt)
    return Column(key, field.nominal, levels, counts, pattern, ranks, tie_order, coordinates, ascending)


def _levels_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's distinct value, numbered from the smallest; the rows at each; and the sorted values."""
    ascending = values[order := values.argsort()]
    levels, counts = np.empty(len(order), np.int32), np.zeros(len(order), np.int64)
    return levels, counts[: _number_levels(order, ascending[1:] != ascending[:-1], levels, counts)], ascending


@kernel
def _number_levels(order: np.ndarray, rises: np.ndarray, levels: np.ndarray, counts: np.ndarray) -> int:
    level = 0
    for place in range(len(order)):
        level += place > 0 and rises[place - 1]
        levels[as_index(order[place])] = level
        counts[as_index(level)] += 1
    return level + 1


def ranks_within(levels: np.ndarray, permutation: np.ndarray) -> np.ndarray:
    """The ranks of the rows by level, and within a level by their numbers in a permutation."""
    ranks, rows, starts = np.zeros((3, len(levels) + 1), np.int32)
    _sort_by_counting(levels, permutation.astype(np.int64, copy=False), rows, starts, ranks)
    return ranks[:-1].astype(whole_numbers(len(levels)))


@kernel
def _sort_by_counting(
    levels: np.ndarray, permutation: np.ndarray, rows: np.ndarray, starts: np.ndarray, ranks: np.ndarray
) -> None:
    for row in range(len(levels)):
        rows[as_index(permutation[row])] = row
        starts[as_index(levels[row] + 1)] += 1
    for level in range(1, len(starts)):
        starts[level] += starts[level - 1]
    for place in range(len(levels)):
        row = as_index(rows[place])
        ranks[row] = starts[as_index(levels[row])]
        starts[as_index(levels[row])] += 1


def ranks_of(values: np.ndarray, column: Column, ties: np.ndarray | None = None) -> np.ndarray:
    """The ranks of a column's residuals. Ties are broken by a permutation, or else as in the column."""
    if not column.tied:
        return ranks_from(values.argsort())
    return ranks_within(_levels_of(values)[0], column.ranks if ties is None else ties)


def ranks_from(order: np.ndarray) -> np.ndarray:
    """The inverse of an `argsort`."""
    ranks: np.ndarray = np.empty(len(order), whole_numbers(len(order)))
    ranks[order] = np.arange(len(order), dtype=ranks.dtype)
    return ranks


def _number_categories(values: np.ndarray) -> np.ndarray:
    """Number categories from the rarest, in an order that follows neither their names nor the rows'."""
    counts = np.bincount(codes := pd.factorize(values)[0])
    if len(set(counts.tolist())) < len(counts):
        counts = counts * len(counts) + np.random.default_rng(int.from_bytes(digest(codes)[:8])).permutation(
            len(counts)
        )
    numbers: np.ndarray = counts.argsort().argsort().astype(np.int32)[codes]
    return numbers


def _offsets(ascending: np.ndarray) -> np.ndarray:
    """Sorted values as floats of a safe size. Only differences matter, so the origin is put where it costs least."""
    if ascending.dtype.kind == "f":
        values = np.ldexp(ascending, -math.frexp(max(-ascending[0], ascending[-1]))[1])  # exact, and cannot overflow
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
