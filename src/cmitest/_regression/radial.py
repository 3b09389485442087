"""Radial functions for what no few products of columns describe: ever narrower, in a learned metric."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.basis import PANEL, offer
from cmitest._regression.evidence import best_prefix
from cmitest._regression.selection import Selection
from cmitest._runtime import tuning
from cmitest._runtime.algebra import blank, block_of, copy, inner, mix
from cmitest._runtime.jit import kernel

PILOT_ROWS = 2048  # on which the metric is learned; it bounds the time
FLATTEST = 0.05  # the least weight of a direction, which keeps the metric invertible


class _Centres(NamedTuple):
    """Each centre is the row farthest from all earlier ones, and its function is twice as wide as that distance."""

    points: np.ndarray  # [direction, row]
    clearance: np.ndarray  # each row's squared distance to the nearest centre; negative in the padding
    rows: np.ndarray
    sharpness: np.ndarray


class Radial:
    """The functions of one fit, in the space of the most relevant columns."""

    def __init__(self, selection: Selection, targets: np.ndarray) -> None:
        self._selection, self._targets, regressors = selection, targets, selection.regressors
        count, relevance = len(regressors.degrees) - 2, selection.runs.relevance
        source, degrees = regressors.source[:count], regressors.degrees[:count]
        # The first regressor of each number, by the relevance of its column; and every indicator, by its own.
        first = 1 + np.flatnonzero(((source[1:] != source[:-1]) | (degrees[1:] == 1))[: regressors.linear - 1])
        of_columns = np.bincount(source[1:], relevance[1:count])[source[first]]
        ranked = first[(-np.where(degrees[first] == 1, relevance[first], of_columns)).argsort(kind="stable")]
        self._points = regressors.values[ranked[: tuning.TRIPLES]]
        self._curved = degrees[ranked[: tuning.TRIPLES]].max() > 1
        self._centres: _Centres | None = None

    def extend(self, limit: int, least: int) -> bool:
        """Add the next functions that the evidence calls for, and `least` at least. Return whether any were."""
        selection, basis, points = self._selection, self._selection.basis, self._points
        n, size, room = basis.n, basis.size, limit - basis.size
        if room < 4 or not self._curved:
            return False
        if self._centres is None:
            if not least and not _shown(selection, _centres(points, n, room), min(tuning.RADIAL, room), 0)[0]:
                return False
            if len(points) > 1:
                points = mix(_learn_metric(points[:, :n], self._targets[:, :n]), points)
            self._centres = _centres(points, n, len(basis.terms))
        shown, written = _shown(selection, self._centres, room, least)
        selection.accept(basis.terms[size:][: min(max(int(tuning.MARGIN * shown), least), written)])
        return basis.size > size


def _centres(points: np.ndarray, n: int, count: int) -> _Centres:
    """The first is the row nearest the middle, and spans three standard deviations."""
    clearance = 9.0 * len(points) + 1 / (1 + np.einsum("dn,dn->n", points, points))
    clearance[n:] = -1
    return _Centres(points, clearance, np.empty(count, np.int64), np.empty(count))


def _shown(selection: Selection, centres: _Centres, most: int, least: int) -> tuple[int, int]:
    """Offer functions until they have long stopped showing. Return how many show, and how many were offered.

    They come in a fixed order, so each pays only a third of what a term's penalty is above chance.
    """
    basis, shown, written = selection.basis, 0, 0
    room = basis.terms[basis.size :]
    while written < (wanted := min(max(2 * shown + tuning.RADIAL, least), most)):
        for first in range(written, wanted, PANEL):
            _write(centres, first, panel := room[first : min(first + PANEL, wanted)])
            offer(basis, basis.size + first, panel)
        gain, length = best_prefix(room[:wanted], selection.errors.standard, (2 + tuning.PENALTY) / 3)
        shown, written = length if gain > tuning.ENTRY + tuning.CLEAR else 0, wanted
    return shown, written


def _learn_metric(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Stretch each direction by how much the slope of a pilot fit varies along it, twice over."""
    digits = (points.sum(axis=0) + targets.sum(axis=0)) * 1e3 % 1  # a choice of rows that their order does not affect
    kept = digits.argsort()[:PILOT_ROWS]
    metric, n = np.eye(len(points)), len(points[0, kept])
    plain, count = block_of([np.ones(n), *points[:, kept]], n), min(int(tuning.MARGIN * tuning.RADIAL), n // 4)
    aims = block_of(targets[: tuning.TRIPLES, kept], n)
    for _ in range(2):
        _write(centres := _centres(mix(metric, plain[1:]), n, count), 0, heights := blank(count, n))
        gram = inner(design := np.concatenate((heights, plain)), design)
        weights = np.linalg.solve(gram + 1e-5 * np.diag(gram.diagonal() + 1e-9), inner(design, aims))
        rates, places, outer = heights * np.sqrt(heights), centres.points, np.zeros_like(metric)
        for weight in weights[:count].T * centres.sharpness:
            slopes = (places * mix(weight[None], rates) - mix(places[:, centres.rows] * weight, rates))[:, :n]
            outer += inner(slopes := slopes - slopes.mean(axis=1, keepdims=True), slopes)
        sizes, vectors = np.linalg.eigh(metric @ outer @ metric)
        metric = vectors * np.sqrt(np.abs(sizes) / (sizes[-1] + 1e-30) + FLATTEST**2) @ vectors.T
    return metric


@kernel
def _write(centres: _Centres, first: int, out: np.ndarray) -> None:
    """Choose the next centres, and write their functions: (1 + (distance / width) ** 2) ** -2."""
    points, clearance = centres.points, centres.clearance
    for index in range(len(out)):
        centre, farthest, heights = 0, clearance[0], out[index]
        for row in range(len(clearance)):
            if clearance[row] > farthest:
                centre, farthest = row, clearance[row]
        sharpness = 1 / (4 * farthest + 1e-9)
        centres.rows[first + index], centres.sharpness[first + index] = centre, sharpness
        copy(heights, clearance, 0.0)
        for direction in range(len(points)):
            values, middle = points[direction], points[direction, centre]
            for row in range(len(heights)):
                heights[row] += (values[row] - middle) * (values[row] - middle)
        for row in range(len(heights)):
            clearance[row], root = min(clearance[row], heights[row]), 1 + heights[row] * sharpness
            heights[row] = (clearance[row] >= 0) / (root * root)
