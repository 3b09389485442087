"""The columns of Z as regressors, each with its polynomials that are orthonormal on the data."""

from typing import NamedTuple

import numpy as np

from cmitest._data.categories import indicators
from cmitest._data.columns import Column
from cmitest._runtime import tuning
from cmitest._runtime.algebra import blank, copy, dot, multiply, scale
from cmitest._runtime.jit import step, summing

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


@summing
def raise_degree(
    previous: np.ndarray, current: np.ndarray, values: np.ndarray, recurrence: np.ndarray, degree: int
) -> None:
    """The three-term recurrence: replace the polynomial of `degree - 2` by that of `degree`."""
    centre, below, factor = recurrence[degree, 0], recurrence[degree - 1, 1], 1 / recurrence[degree, 1]
    for row in range(len(values)):
        previous[row] = ((values[row] - centre) * current[row] - below * previous[row]) * factor


@step
def learn_recurrence(regressors: Regressors, index: int, degree: int, scratch: np.ndarray) -> None:
    """Stieltjes' procedure, up to a degree."""
    if degree <= regressors.known[index]:
        return
    values, recurrence, n = regressors.values[index], regressors.recurrence[index], regressors.levels.shape[1]
    copy(scratch[0], regressors.values[0], 1.0)
    copy(scratch[1], values, 0.0)
    recurrence[0, 1] = 0.0
    for each in range(1, degree + 1):
        raised, current = scratch[each % 2], scratch[1 - each % 2]
        multiply(scratch[2], values, current)
        recurrence[each, 0], recurrence[each, 1] = dot(scratch[2], current) / n, 1.0
        raise_degree(raised, current, values, recurrence, each)
        recurrence[each, 1] = np.sqrt(dot(raised, raised) / n) + 1e-9
        scale(raised, 1 / recurrence[each, 1])
    regressors.known[index] = degree


@step
def write_polynomials(
    regressors: Regressors, index: int, parent: np.ndarray, taken: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    """A parent times each of the polynomials that follow degree `taken`."""
    copy(scratch[0], parent, 1.0)
    copy(scratch[1], parent, 0.0)
    for degree in range(1, taken + len(out) + 1):
        raised = scratch[degree % 2]
        raise_degree(raised, scratch[1 - degree % 2], regressors.values[index], regressors.recurrence[index], degree)
        if degree > taken:
            copy(out[degree - taken - 1], raised, 1.0)
