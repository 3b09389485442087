"""The columns of Z as regressors, each with its polynomials that are orthonormal on the data."""

from typing import NamedTuple

import numpy as np

from cmitest._data.categories import indicators
from cmitest._data.columns import Column
from cmitest._runtime import tuning
from cmitest._runtime.algebra import blank, blend, dot, multiply, scale
from cmitest._runtime.jit import inline, step
from cmitest._runtime.vector import LANES, Vector, load, store

MAX_FACTORS = 96  # fitted functions and steps that can become factors; it bounds the time of a round


class Regressors(NamedTuple):
    """The constant and the `linear` regressors come first, then bounded copies, then the fitted values of X and Y.

    The rest of `values` is room for factors that the selection makes.
    """

    values: np.ndarray  # [regressor or factor, row]
    linear: int
    degrees: np.ndarray  # the highest that each regressor has
    source: np.ndarray  # its place in Z; negative for the constant and the fitted values
    recurrence: np.ndarray  # [regressor, degree, centre or norm], worked out as far as `known`
    known: np.ndarray
    levels: np.ndarray  # [column of Z, row]
    counts: np.ndarray  # how many each column has

    def renew(self, side: int, fitted: np.ndarray) -> int:
        """Put in the fitted values of X or Y, and return their regressor."""
        index, n = len(self.degrees) - 2 + side, len(fitted)
        self.values[index, :n] = squashed(fitted / np.sqrt(np.einsum("n,n", fitted, fitted) / n))
        self.degrees[index], self.known[index] = self.recurrence.shape[1] - 1, 0
        return index


def squashed(values: np.ndarray) -> np.ndarray:
    """A bounded copy of standardised values, whose polynomials do not spend themselves on the tails."""
    found: np.ndarray = values / np.sqrt(tuning.SQUASH**2 + values * values)
    return found


def regressors_of(z: tuple[Column, ...], n: int) -> Regressors:
    most = max(min(tuning.FIRST_LOOK, n // 4), 1)
    linear: list[tuple[int, np.ndarray | float, int]] = [(-1, 1.0, 0)]
    bounded = []
    for place, column in enumerate(z):
        degree = min(len(column.counts) - 1, most)
        if column.nominal and len(column.counts) > 2:
            if len(column.counts) <= tuning.INDICATORS:
                linear += [(place, row, 1) for row in indicators(column, tuning.INDICATORS)[:-1]]
            continue
        values, scores, normality, _ = column.scales
        scales = [values] if degree < 3 or normality > tuning.NEARLY_NORMAL else [scores, values]
        linear += [(place, each, min(degree, 2)) for each in scales]
        if degree > 2:
            bounded.append((place, squashed(scales[0]), degree))
    source, vectors, degrees = zip(*linear, *bounded, (-2, 0.0, 0), (-3, 0.0, 0), strict=True)
    block = blank(len(vectors) + (MAX_FACTORS if z else 0), n)
    block[: len(vectors), n:] = 0
    for index, vector in enumerate(vectors):
        block[index, :n] = vector
    recurrence, known = np.empty((len(vectors), most + 1, 2)), np.zeros(len(vectors), np.int64)
    levels = np.array([column.levels for column in z], np.int32).reshape(len(z), n)
    counts = np.array([len(column.counts) for column in z], np.int64)
    return Regressors(block, len(linear), np.array(degrees), np.array(source), recurrence, known, levels, counts)


@inline
def next_polynomial(value: Vector, previous: Vector, current: Vector, recurrence: np.ndarray, degree: int) -> Vector:
    """The three-term recurrence, from the polynomials of degrees `degree - 2` and `degree - 1`."""
    raised = (value - recurrence[degree, 0]) * current - previous * recurrence[degree - 1, 1]
    return raised * (1 / recurrence[degree, 1])


@step
def learn_recurrence(regressors: Regressors, index: int, degree: int, scratch: np.ndarray) -> None:
    """Stieltjes' procedure, up to a degree."""
    if degree <= regressors.known[index]:
        return
    values, recurrence, n = regressors.values[index], regressors.recurrence[index], regressors.levels.shape[1]
    scale(scratch[0], regressors.values[0], 1.0)
    scale(scratch[2], values, 0.0)
    recurrence[0, 1] = 0.0
    for each in range(1, degree + 1):
        previous, current, raised = scratch[(each + 1) % 3], scratch[(each + 2) % 3], scratch[each % 3]
        multiply(raised, values, current)
        recurrence[each, 0] = dot(raised, current) / n
        blend(previous, previous, recurrence[each - 1, 1], current, recurrence[each, 0])
        blend(raised, raised, 1.0, previous, -1.0)
        recurrence[each, 1] = np.sqrt(dot(raised, raised) / n) + 1e-9
        scale(raised, raised, 1 / recurrence[each, 1])
    regressors.known[index] = degree


@step
def write_polynomials(regressors: Regressors, index: int, parent: np.ndarray, taken: int, out: np.ndarray) -> None:
    """A parent times each of the polynomials that follow degree `taken`."""
    recurrence = regressors.recurrence[index]
    for start in range(0, len(parent), LANES):
        value, current = load(regressors.values, (index, start)), load(parent, start)
        previous = current * 0.0
        for degree in range(1, taken + len(out) + 1):
            previous, current = current, next_polynomial(value, previous, current, recurrence, degree)
            if degree > taken:
                store(out, (degree - taken - 1, start), current)
