"""The sharp part of the guide: boxes in Z across whose edges X or Y jumps."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.basis import Basis, append, make_basis, offer, standard_score, truncate
from cmitest._runtime.jit import kernel, step

SWEEPS = 4
FEWEST_ROWS = 3
KEEP = 2.0  # the evidence that a box needs beside the smooth fit


class _Search(NamedTuple):
    scores: np.ndarray  # [column, row]
    ascending: np.ndarray  # [column, rank]: the row
    boxes: np.ndarray  # [box, row]: whether the row is inside
    sums: np.ndarray  # scratch, [2, target]


def fit_edges(basis: Basis, scores: np.ndarray, targets: np.ndarray, most: int) -> int:
    """Find boxes in a fit of their own, then add to `basis` those that tell it something new."""
    n, width = basis.n, len(scores)
    # Halves of each column are only starting points, from which a jump with no marginal trace can be found.
    seeds = 1 + width
    boxes = np.ones((seeds + 2 * most, n), np.bool_)
    boxes[1:seeds] = scores[:, :n] > 0
    search = _Search(scores, scores[:, :n].argsort(kind="stable"), boxes, np.empty((2, len(targets))))
    count = _split_boxes(make_basis(targets, n, basis.inflation, 1 + 2 * most), search, seeds)
    first = basis.size
    _offer_boxes(basis, boxes[seeds:count], first + most)
    return basis.size - first


@step
def _best_split(basis: Basis, search: _Search, box: int) -> tuple[float, int, float]:
    """The chi-square, column and threshold of the best cut through a box."""
    inside, residuals = search.boxes[box], basis.residuals
    whole, below, size = search.sums[0], search.sums[1], 0
    for row in range(basis.n):
        size += inside[row]
    for target in range(len(residuals)):
        whole[target] = 0
        for row in range(basis.n):
            whole[target] += inside[row] * residuals[target, row]
    best = (0.0, 0, 0.0)
    for column in range(len(search.scores)):
        count, last = 0, -np.inf
        for target in range(len(residuals)):
            below[target] = 0
        for row in search.ascending[column]:
            if not inside[row]:
                continue
            if search.scores[column, row] > last and FEWEST_ROWS <= count <= size - FEWEST_ROWS:
                energy = 0.0
                for target in range(len(residuals)):
                    energy += below[target] ** 2 / basis.variances[target]
                energy *= size / (count * (size - count))
                if energy > best[0]:
                    best = (energy, column, last)
            count, last = count + 1, search.scores[column, row]
            for target in range(len(residuals)):
                below[target] += residuals[target, row] - whole[target] / size
    return best


@step
def _write_box(basis: Basis, inside: np.ndarray) -> None:
    for row in range(basis.features.shape[1]):
        basis.features[basis.used[0], row] = row < basis.n and inside[row]


@kernel
def _split_boxes(basis: Basis, search: _Search, count: int) -> int:
    """Cut each box in two wherever that pays, adding the halves to the boxes. Return their number."""
    for _ in range(SWEEPS):
        box, before = 0, count
        while box < count < len(search.boxes):
            energy, column, threshold = _best_split(basis, search, box)
            if standard_score(basis, energy) > np.log(basis.n * len(search.scores)):
                for row in range(basis.n):
                    above = search.scores[column, row] > threshold
                    search.boxes[count, row] = search.boxes[box, row] and above
                    search.boxes[count + 1, row] = search.boxes[box, row] and not above
                for half in search.boxes[count : count + 2]:
                    _write_box(basis, half)
                    append(basis)
                count += 2
            box += 1
        if count == before:
            break
    return count


@kernel
def _offer_boxes(basis: Basis, boxes: np.ndarray, limit: int) -> None:
    """Keep the boxes that add something, if together they add more than a search finds by chance."""
    first, gain = basis.used[0], 0.0
    by_chance = np.log(basis.n) - KEEP  # what a box chosen on noise may show
    for inside in boxes:
        if basis.used[0] < limit:
            _write_box(basis, inside)
            gain += max(offer(basis, KEEP) - by_chance, 0.0)
    if gain < KEEP:
        truncate(basis, first)
