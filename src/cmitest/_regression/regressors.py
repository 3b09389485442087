"""The columns of Z as regressors, each with a series of ever finer functions of itself.

A series starts with `ORDERS` stored functions that are orthonormal on the data: the regressor, its
square, and Chebyshev polynomials of a bounded copy of it. Higher polynomials are made when needed.
"""

from typing import NamedTuple

import numpy as np

from cmitest._data.categories import MAX_INDICATORS, indicators
from cmitest._data.columns import Column, ranks_from
from cmitest._regression.algebra import blend, dot, gram_schmidt
from cmitest._runtime.arrays import aligned, padded
from cmitest._runtime.jit import inline, kernel
from cmitest._runtime.vector import LANES, Vector, load, store

# Change answers. Set on the nulls of benchmarks/models.py, for the least bias from the fewest terms.
ORDERS = 8
SQUASH = 2.5  # standard deviations at which the bounded copy levels off
NEARLY_NORMAL = 0.96  # a column less normal than this enters twice, as values and as normal scores; uniform is 0.98


class Series(NamedTuple):
    """What kernels take of the regressors."""

    low: np.ndarray  # [regressor, order, row]: the stored functions, at variance 1
    bounded: np.ndarray  # [regressor, row]: from -1 to 1
    ones: np.ndarray  # 1 at each row, and 0 in the padding


class Regressors:
    """The first `given` come from Z. The `spare` others are free for fitted values."""

    def __init__(self, z: tuple[Column, ...], spare: int) -> None:
        parts = [(place, *part) for place, column in enumerate(z) for part in _parts(column)]
        self.n, self.given, count = len(z[0].levels), len(parts), len(parts) + spare
        self.z = z
        self.source = np.array([place for place, _, _ in parts], np.int64)  # each one's place in Z
        self.orders = np.array([orders for _, _, orders in parts] + [0] * spare)  # how long its series can be
        width = padded(self.n)
        low, rest = aligned((count, ORDERS, width), np.float32), aligned((count + 1, width), np.float32)
        self.series = Series(low, rest[1:], rest[0])
        rest[0, : self.n], rest[0, self.n :] = 1, 0
        for index, (_, values, orders) in enumerate(parts):
            self.put(index, values, orders)
        self.linear = np.ascontiguousarray(low[: self.given, 0])
        self._ascending: dict[int, np.ndarray] = {}

    def put(self, index: int, values: np.ndarray, orders: int) -> None:
        low, bounded, ones = self.series
        low[index, 0, : len(values)], low[index, 0, self.n :] = values, 0
        self.orders[index] = orders
        _tabulate(low[index, : max(min(orders, ORDERS), 1)], bounded[index], ones, self.n, np.empty(ORDERS))

    def ascending(self, index: int) -> np.ndarray:
        """The rows in order of a regressor."""
        place = int(self.source[index])
        if place not in self._ascending:
            self._ascending[place] = ranks_from(self.z[place].ranks).astype(np.int32)
        return self._ascending[place]


def _parts(column: Column) -> list[tuple[np.ndarray, int]]:
    """The regressors that stand for a column, each with the number of functions that it has."""
    orders = len(column.counts) - 1
    if column.nominal and orders > 1:
        return [(values, 1) for values in indicators(column, MAX_INDICATORS)[1:]]
    if orders < ORDERS or column.scales.normality > NEARLY_NORMAL:
        return [(column.scales.values, orders)]
    return [(column.scales.values, ORDERS), (column.scales.normal_scores, orders)]


@inline
def next_chebyshev(bounded: Vector, previous: Vector, current: Vector) -> tuple[Vector, Vector]:
    return current, bounded * 2 * current - previous


@inline
def series_at(series: Series, regressor: int, order: int, start: int, polynomial: Vector) -> Vector:
    """Function number `order` of a series, given the Chebyshev polynomial of degree `order - 1`."""
    return load(series.low, (regressor, order, start)) if order < ORDERS else polynomial


@kernel
def _tabulate(low: np.ndarray, bounded: np.ndarray, ones: np.ndarray, n: int, before: np.ndarray) -> None:
    """Fill in a series, whose first row holds the regressor."""
    values = low[0]
    blend(values, 1.0, ones, -dot(values, ones) / n)
    blend(values, np.sqrt(n / (dot(values, values) + 1e-30)), values, 0.0)
    least = most = np.float32(0)
    for row in range(len(values)):
        bounded[row] = values[row] / np.sqrt(np.float32(SQUASH**2) + values[row] * values[row])
    for row in range(n):
        least, most = min(least, bounded[row]), max(most, bounded[row])
    for start in range(0, len(values), LANES):
        one, value = load(ones, start), load(values, start)
        position = (load(bounded, start) * 2 - (least + most)) * one * (1 / (most - least + 1e-30))
        store(bounded, start, position)
        previous, current = one, position
        for order in range(1, len(low)):
            store(low, (order, start), value * value if order == 1 else current)
            if order > 1:
                previous, current = next_chebyshev(position, previous, current)
    for order in range(len(low)):
        before[order] = dot(low[order], low[order])
        blend(low[order], 1.0, ones, -dot(low[order], ones) / n)
    gram_schmidt(low, before)
    for function in low:
        blend(function, np.sqrt(n), function, 0.0)
