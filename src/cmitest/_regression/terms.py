"""The candidate terms of a regression: parents, and how far along each regressor's series they have been taken.

A *parent* is the product of two stored factors. A term that is taken gives new parents, among them the
function that was just fitted, so a product of curves costs the sum of their series and not the product.
"""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cmitest._regression.regressors import ORDERS, Regressors
from cmitest._runtime.arrays import aligned

# Change answers. They bound the candidates, and with them the time of a round.
FEW_REGRESSORS = 12  # with more, only products of two are sought before a regressor has shown a curve
MANY_REGRESSORS = 128  # and with more than this, none
TRIPLES = 8  # regressors up to which all products of three are sought
MAX_FITTED = 96  # fitted functions and steps that become factors


class Candidates(NamedTuple):
    """What kernels take of the terms. A *run* is a parent times the next functions of a regressor's series."""

    factors: np.ndarray  # [factor, row]
    pairs: np.ndarray  # [parent, 2]: its factors
    taken: np.ndarray  # [parent, regressor], as are the rest: the functions of the series that are in the fit
    limit: np.ndarray  # those to look at
    length: np.ndarray  # the best place to end the run...
    gain: np.ndarray  # ...and the evidence up to there, less the penalties
    early: np.ndarray  # the same within its first stretch


class Terms:
    """Parent 0 is the constant. The first factors are the regressors, and if they are few, their next functions."""

    def __init__(self, regressors: Regressors, longest: int) -> None:
        self.regressors, given, (low, _, ones) = regressors, regressors.given, regressors.series
        orders = np.minimum(regressors.orders[:given], max(longest, ORDERS))
        depth, pairs, limits = _first_parents(tuple(orders.tolist()), tuple(regressors.source.tolist()), longest)
        factors = aligned((1 + given * depth + MAX_FITTED, len(ones)), np.float32)
        factors[0] = ones
        factors[1 : 1 + given * depth].reshape(depth, given, len(ones))[:] = low[:given, :depth].swapaxes(0, 1)
        self._involved = [frozenset[int]()] + [frozenset([i]) for i in range(given)] * depth
        self.count, shape = len(pairs), (len(pairs) + 3 * MAX_FITTED, len(regressors.orders))
        (taken, limit, length), (gain, early) = np.zeros((3, *shape), np.int64), np.empty((2, *shape))
        self.candidates = Candidates(factors, np.empty((shape[0], 2), np.int64), taken, limit, length, gain, early)
        self.candidates.pairs[: len(pairs)], limit[: len(pairs), :given] = pairs, limits

    def involved(self, parent: int) -> frozenset[int]:
        """The regressors that a parent depends on."""
        a, b = self.candidates.pairs[parent].tolist()
        return self._involved[a] | self._involved[b]

    def values(self, parent: int) -> np.ndarray:
        factors, (a, b) = self.candidates.factors, self.candidates.pairs[parent].tolist()
        return factors[a] * factors[b] if a else factors[b]

    def adopt(self, parent: int, regressor: int, function: np.ndarray, bounded: bool = False) -> range:
        """Make parents of a function of a regressor, alone and times the factors of the parent that it came with.

        Under a `bounded` one, which is 0 beyond a step, the same regressors may have other slopes and curves.
        """
        factors, pairs, _, limit, *_ = self.candidates
        first, given, source = self.count, self.regressors.given, self.regressors.source
        if len(self._involved) + 2 > len(factors) or first + 4 > len(pairs):
            return range(0)
        a, b = pairs[parent].tolist()
        partners = list(dict.fromkeys([0, a, b]))
        if a:
            partners.append(self._store(self.values(parent), self.involved(parent)))
        new = self._store(function, frozenset([regressor]))
        for partner in partners:
            pairs[self.count] = partner, new
            limit[self.count, :given] = np.minimum(self.regressors.orders[:given], ORDERS)
            for other in () if bounded else self.involved(self.count):
                if other < given:
                    limit[self.count, :given][source == source[other]] = 0
            self.count += 1
        return range(first, self.count)

    def _store(self, function: np.ndarray, involved: frozenset[int]) -> int:
        scale = (self.regressors.n / (float(np.einsum("n,n", function, function)) + 1e-30)) ** 0.5
        np.multiply(function, scale, out=self.candidates.factors[len(self._involved)])
        self._involved.append(involved)
        return len(self._involved) - 1


@lru_cache(maxsize=32)
def _first_parents(
    lengths: tuple[int, ...], sources: tuple[int, ...], longest: int
) -> tuple[int, np.ndarray, np.ndarray]:
    """How many functions of each regressor are factors; the parents; and how far to look along each series."""
    given, orders, source = len(lengths), np.array(lengths), np.array(sources)
    apart = source[:, None] != source
    limits = [np.minimum(orders, longest)[None]]
    for order, most in enumerate(
        (ORDERS, 4, 3) if given <= FEW_REGRESSORS else (2,) if given <= MANY_REGRESSORS else ()
    ):
        limits.append(np.minimum(orders, most) * (apart & (orders[:, None] > order)))
    depth = len(limits) - 1
    pairs = [(0, factor) for factor in range(1 + given * depth)]
    for a, b in combinations(range(given), 2) if given <= TRIPLES else ():  # each triple once, under its first two
        pairs.append((1 + a, 1 + b))
        limits.append(((np.arange(given) > b) & apart[a] & apart[b] & apart[a, b])[None])
    return depth, np.array(pairs), np.concatenate(limits)
