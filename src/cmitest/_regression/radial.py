"""A radial basis for what no few products of columns describe: ever narrower functions, in a learned metric."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.algebra import least_squares, rows_of
from cmitest._regression.screening import PENALTY
from cmitest._regression.selection import MARGIN, Selection
from cmitest._runtime.jit import inline, kernel
from cmitest._runtime.vector import LANES, Vector, load, minimum, splat, store, where

# Change answers. Set on the adversarial and real-covariate nulls of benchmarks/models.py.
PILOT = 32  # functions in the first look, and in a fit that only serves to learn the metric
PILOTS = 2
PILOT_ROWS = 2048
DIRECTIONS = 12  # the most relevant regressors, which span the space
WIDTH = 2.0  # of a function, in distances to the nearest earlier centre
FLATTEST = 0.05  # the least weight of a direction in the metric
ENTRY = 3.0  # the evidence that the functions need between them, beyond their penalties


class _Centres(NamedTuple):
    """Each centre is the row farthest from all earlier ones."""

    points: np.ndarray  # [direction, row]
    clearance: np.ndarray  # each row's squared distance to the nearest centre; negative in the padding
    rows: np.ndarray
    sharpness: np.ndarray


def add_radial(selection: Selection, targets: list[np.ndarray], limit: int, rough: int) -> bool:
    """Add the functions that the evidence calls for, up to `limit` features in all. Return whether any were.

    `rough` is how many to add with no evidence, since a fit that needed many terms has missed more.
    """
    basis, regressors = selection.basis, selection.regressors
    chosen = (-selection.relevance[: regressors.given]).argsort(kind="stable")[:DIRECTIONS]
    points, room = regressors.linear[chosen], limit - basis.size
    if room < 4 or regressors.orders[chosen].max() < 2:
        return False
    if not rough and not _shown(selection, _centres(points, basis.n, PILOT), min(PILOT, room), 0)[0]:
        return False
    stretched = np.einsum("ab,bn->an", _learn_metric(points[:, : basis.n], targets), points)
    shown, written = _shown(selection, _centres(stretched, basis.n, room), room, rough)
    basis.accept(count := min(max(int(MARGIN * shown), rough), written))
    return count > 0


def _centres(points: np.ndarray, n: int, count: int) -> _Centres:
    clearance = np.full(points.shape[1], -1, np.float32)
    clearance[:n] = np.inf
    return _Centres(points, clearance, np.empty(count, np.int64), np.empty(count, np.float32))


def _shown(selection: Selection, centres: _Centres, most: int, least: int) -> tuple[int, int]:
    """Offer functions until they have long stopped showing. Return how many show, and how many were offered."""
    shown, found = 0, np.empty(0)
    while len(found) < (wanted := min(max(2 * shown + 2 * PILOT, least), most)):
        _write(centres, len(found), selection.basis.slots(wanted)[len(found) :])
        found = np.append(found, selection.weigh(len(found), wanted))
        gains = (found - PENALTY / 2).cumsum()
        shown = int(gains.argmax()) + 1 if gains.max() > ENTRY + 2 else 0
    return shown, len(found)


def _learn_metric(points: np.ndarray, targets: list[np.ndarray]) -> np.ndarray:
    """Stretch each direction by how much the slope of a pilot fit varies along it."""
    kept = slice(None, None, -(-points.shape[1] // PILOT_ROWS))
    metric, n = np.eye(len(points), dtype=np.float32), len(points[0, kept])
    plain, values = rows_of([np.ones(n), *points[:, kept]]), rows_of([target[kept] for target in targets])
    count = min(PILOT + PILOT // 2, n // 4)
    for _ in range(PILOTS if len(points) > 1 else 0):
        centres = _centres(np.einsum("ab,bn->an", metric, plain[1:]), n, count)
        design = np.concatenate((np.empty((count, plain.shape[1]), np.float32), plain))
        _write(centres, 0, design[:count])
        slopes = np.zeros((len(values), *centres.points.shape), np.float32)
        _add_slopes(centres, least_squares(design, values), slopes)
        centred = slopes[..., :n] - slopes[..., :n].mean(axis=2, keepdims=True)
        sizes, vectors = np.linalg.eigh(metric @ np.einsum("tan,tbn->ab", centred, centred).astype(float) @ metric)
        metric = (vectors * np.sqrt(np.abs(sizes) / (sizes[-1] + 1e-30) + FLATTEST**2) @ vectors.T).astype(np.float32)
    return metric


@inline
def _squared_distance(points: np.ndarray, start: int, centre: int) -> Vector:
    distance = splat(0, points)
    for direction in range(len(points)):
        offset = load(points, (direction, start)) - points[direction, centre]
        distance += offset * offset
    return distance


@inline
def _decay(squared_distance: Vector, sharpness: float) -> Vector:
    """The square root of a function's height."""
    return splat(1, squared_distance) / (squared_distance * sharpness + 1)


@kernel
def _write(centres: _Centres, first: int, out: np.ndarray) -> None:
    """Choose the next centres, and write their functions."""
    for index in range(len(out)):
        centre, farthest = 0, centres.clearance[0]
        for row in range(len(centres.clearance)):
            if centres.clearance[row] > farthest:
                centre, farthest = row, centres.clearance[row]
        sharpness = 1 / (WIDTH**2 * (min(farthest, 9.0 * len(centres.points)) + 1e-9))
        centres.rows[first + index], centres.sharpness[first + index] = centre, sharpness
        for start in range(0, len(centres.clearance), LANES):
            distance, clearance = _squared_distance(centres.points, start, centre), load(centres.clearance, start)
            store(centres.clearance, start, minimum(clearance, distance))
            decay = _decay(distance, sharpness)
            store(out, (index, start), where(clearance > -1, decay * decay, 0))


@kernel
def _add_slopes(centres: _Centres, heights: np.ndarray, slopes: np.ndarray) -> None:
    """Sum the gradients of the fitted functions into `slopes[target, direction, row]`."""
    for index in range(len(centres.rows)):
        centre, sharpness = centres.rows[index], centres.sharpness[index]
        for start in range(0, len(centres.clearance), LANES):
            decay = _decay(_squared_distance(centres.points, start, centre), sharpness)
            for target in range(len(slopes)):
                rate = decay * decay * decay * (heights[index, target] * sharpness)
                for direction in range(len(centres.points)):
                    offset = load(centres.points, (direction, start)) - centres.points[direction, centre]
                    place = (target, direction, start)
                    store(slopes, place, load(slopes, place) + rate * offset)
