"""Transforming one column: its levels, its ranks, and the coordinates that the statistic takes."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtri

from cmitest._data.fields import Field, digest
from cmitest._runtime.arrays import whole_numbers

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
    def values(self) -> np.ndarray:
        """The values as read, at mean 0 and variance 1."""
        values = _standardized(self.ascending, None)
        values -= values.sum() / len(values)
        return (values[self.counts.cumsum() - 1] if self.tied else values)[self.levels]

    @cached_property
    def normal_scores(self) -> np.ndarray:
        """The normal quantile of each midrank, at mean 0 and variance 1."""
        if not self.tied:
            return normal_quantiles(len(self.levels))[self.levels]
        scores = ndtri((self.counts.cumsum() - self.counts / 2) / len(self.levels))[self.levels]
        return (scores - scores.mean()) / scores.std()

    @cached_property
    def normality(self) -> float:
        """The correlation of the values with their normal scores, as in the Shapiro-Francia test."""
        return float(np.einsum("i,i", self.values, self.normal_scores)) / len(self.levels)

    @cached_property
    def stretch(self) -> float:
        """The mean log slope of the normal scores against the values: the Jacobian between the two scales."""
        spacing = max(round(len(self.ranks) ** 0.5 / 2), 1)
        order = ranks_from(self.ranks)[spacing // 2 :: spacing]
        rise, run = np.diff(self.normal_scores[order]), np.diff(self.values[order])
        chance = 0.5 / spacing  # what the randomness of the spacings adds
        return float(np.log(rise[run > 0] / run[run > 0]).mean()) - chance if run.any() else 0.0

    def follows_any(self, others: "tuple[Column, ...]") -> bool:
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


def _standardized(ascending: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
    """Sorted values at unit variance. Given a generator, tied values are jittered, never past the next value.

    Only differences enter the statistic, so the origin is put where it costs the fewest digits.
    """
    if ascending.dtype.kind == "f":
        values = np.ldexp(ascending, -np.frexp(max(-ascending[0], ascending[-1]))[1])  # exact, and cannot overflow
    else:
        wide = ascending.astype(np.uint64)
        values = (wide - wide[0]).astype(np.float64)
    values -= values[len(values) // 2]
    values /= values.std()
    if rng is not None:
        distinct, counts = np.unique(values, return_counts=True)
        room = np.minimum(np.diff(distinct, append=np.inf) / 2, JITTER)
        values = np.sort(values + room.repeat(counts) * rng.random(len(values)))
    return values
