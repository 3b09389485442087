"""Cells of rows that are alike: the leaves of a k-d tree."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.fit import Fit
from cmitest._runtime.jit import as_index, kernel

MOST_LEVERAGE = 0.3  # beyond it a row's two residuals are small together, so it is left out
MAX_COORDINATES = 6  # of each kind; it bounds the time
SAMPLED = 32  # speed only: about the most rows of a cell from which its cut is chosen


class Cells(NamedTuple):
    order: np.ndarray  # the rows, cell by cell, with similar cells side by side; at random within a cell
    bounds: np.ndarray  # where each cell starts in that order, and last the number of rows


def scattered(fit: Fit, rows: np.ndarray) -> Cells:
    """One cell of some rows."""
    order, used = fit.scatter.order(0), np.zeros(fit.basis.n, bool)
    used[rows] = fit.hat.leverage[rows] < MOST_LEVERAGE
    return Cells(order := order[used[order]], np.array([0, len(order)]))


def weighted_z(fit: Fit) -> np.ndarray:
    """`[coordinate, row]`: the normal scores of the most relevant columns, with more weight for more relevance."""
    weights = ((fit.relevance[:MAX_COORDINATES] + 5) / (fit.relevance[:1] + 5)) ** 0.25 / 2
    scores = np.array([column.scales.normal_scores for column in fit.z[:MAX_COORDINATES]]).reshape(-1, fit.basis.n)
    found: np.ndarray = scores * weights[:, None]
    return found


def divide(cells: Cells, points: np.ndarray, most: int) -> Cells:
    """Cut cells at the mean of their widest coordinate in `[coordinate, row]`, until none has over `most` rows."""
    order, cuts = cells.order.copy(), np.zeros(len(cells.order) + 1, np.bool_)
    cuts[cells.bounds] = True
    _divide(points, order, cuts, most)
    return Cells(order, np.flatnonzero(cuts))


@kernel
def _divide(points: np.ndarray, order: np.ndarray, cuts: np.ndarray, most: int) -> None:
    first = last = 0
    while first < len(order):
        if last - first <= most:
            first, last = last, last + 1
            while last < len(order) and not cuts[last]:
                last += 1
            continue
        widest, width, centre = 0, 0.0, 0.0
        for coordinate in range(len(points)):
            origin, total, squares, count = points[coordinate, order[first]], 0.0, 0.0, 0
            for place in range(first, last, 1 + (last - first) // SAMPLED):
                offset = points[coordinate, as_index(order[place])] - origin
                total, squares, count = total + offset, squares + offset * offset, count + 1
            if squares - total * total / count > width:
                widest, width, centre = coordinate, squares - total * total / count, origin + total / count
        middle = first
        for place in range(first, last if len(points) else first):
            row = order[place]
            order[place], order[middle] = order[middle], row
            middle += points[widest, as_index(row)] < centre
        last = middle if first < middle < last else (first + last) // 2  # rows that coincide are halved at random
        cuts[last] = True
