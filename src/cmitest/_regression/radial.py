"""The flexible part of the guide: ever narrower bumps, in a metric that follows the slopes of the fit."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.basis import Basis, append, make_basis, plain_evidence, solve, truncate, worthwhile
from cmitest._runtime.arrays import aligned
from cmitest._runtime.jit import inline, kernel
from cmitest._runtime.vector import LANES, Vector, load, minimum, splat, store

PILOT = 40  # bumps in a fit that only serves to learn the metric
PILOTS = 2
WIDTH = 2.0  # of a bump, in distances to the nearest earlier centre
FLATTEST = 0.05  # the least weight of a direction in the metric
TOLL = 0.5  # the evidence that each bump needs...
ENTRY = 4.0  # ...and that they need between them
MARGIN = 1.5  # take this many times the bumps that show, since the next ones are rarely nil


class _Bumps(NamedTuple):
    """Each is centred on the row farthest from all earlier centres."""

    points: np.ndarray  # [direction, row]
    clearance: np.ndarray  # each row's squared distance to the nearest centre
    centres: np.ndarray
    sharpness: np.ndarray
    evidence: np.ndarray
    first: int  # the feature that the first bump is


def fit_bumps(basis: Basis, scores: np.ndarray, targets: np.ndarray, most: int) -> int:
    """Add to `basis` the bumps that the evidence calls for, and return their number."""
    metric = None  # Euclidean
    for pilot in range(PILOTS if len(scores) > 1 else 0):
        trial = make_basis(targets, basis.n, basis.inflation, 1 + len(scores) + PILOT)
        for column in scores:
            trial.features[trial.size] = column
            append(trial)
        bumps = _make_bumps(trial, metric, scores, min(PILOT, most))
        shown = _add_bumps(trial, bumps, len(bumps.centres))
        if pilot == 0 and not shown:
            return 0
        metric = _learn_metric(trial, bumps, metric)

    bumps = _make_bumps(basis, metric, scores, most)
    count = shown = 0
    while count < min(2 * shown + 64, most):
        count = min(2 * shown + 64, most)
        shown = _add_bumps(basis, bumps, count)
    count = min(int(MARGIN * shown), count)
    truncate(basis, bumps.first + count)
    return count


def _make_bumps(basis: Basis, metric: np.ndarray | None, scores: np.ndarray, count: int) -> _Bumps:
    points = aligned(scores.shape, np.float32)
    points[:] = scores if metric is None else np.einsum("ab,bn->an", metric, scores)
    clearance = np.full(scores.shape[1], np.inf, np.float32)
    return _Bumps(points, clearance, np.empty(count, np.int64), np.empty(count), np.empty(count), basis.size)


def _learn_metric(basis: Basis, bumps: _Bumps, metric: np.ndarray | None) -> np.ndarray:
    """Stretch each direction by how much the fit's slope along it varies."""
    slopes = np.zeros((len(basis.residuals), *bumps.points.shape), np.float32)
    _add_slopes(basis, bumps, slopes)
    centred = slopes[..., : basis.n].astype(np.float64)
    centred -= centred.mean(axis=2, keepdims=True)
    spread = np.einsum("tan,tbn->ab", centred, centred)
    values, vectors = np.linalg.eigh(spread if metric is None else metric @ spread @ metric)
    return vectors * np.sqrt(values / (values[-1] + 1e-30) + FLATTEST**2) @ vectors.T


@inline
def _squared_distance(points: np.ndarray, start: int, centre: int) -> Vector:
    distance = splat(0, points)
    for direction in range(len(points)):
        offset = load(points, (direction, start)) - points[direction, centre]
        distance += offset * offset
    return distance


@inline
def _decay(squared_distance: Vector, sharpness: float) -> Vector:
    """The square root of a bump's height."""
    return splat(1, squared_distance) / (squared_distance * sharpness + 1)


@kernel
def _add_bumps(basis: Basis, bumps: _Bumps, count: int) -> int:
    """Add bumps until there are `count`, and return how many of them show."""
    for bump in range(basis.used[0] - bumps.first, count):
        centre, farthest = 0, bumps.clearance[0]
        for row in range(basis.n):
            if bumps.clearance[row] > farthest:
                centre, farthest = row, bumps.clearance[row]
        sharpness = 1 / (WIDTH**2 * (min(farthest, 9.0 * len(bumps.points)) + 1e-9))
        bumps.centres[bump], bumps.sharpness[bump] = centre, sharpness
        for start in range(0, len(bumps.clearance), LANES):
            distance = _squared_distance(bumps.points, start, centre)
            store(bumps.clearance, start, minimum(load(bumps.clearance, start), distance))
            decay = _decay(distance, sharpness)
            store(basis.features, (basis.used[0], start), decay * decay * load(basis.features, (0, start)))
        append(basis)
    for bump in range(count):
        bumps.evidence[bump] = plain_evidence(basis, bumps.first + bump)
    return worthwhile(bumps.evidence[:count], TOLL, ENTRY)


@kernel
def _add_slopes(basis: Basis, bumps: _Bumps, slopes: np.ndarray) -> None:
    """Sum the gradients of the fitted bumps into `slopes[target, direction, row]`."""
    solve(basis)
    for feature in range(bumps.first, basis.used[0]):
        centre, sharpness = bumps.centres[feature - bumps.first], bumps.sharpness[feature - bumps.first]
        for target in range(len(slopes)):
            height = basis.coefficients[feature, target] / np.sqrt(basis.variances[target])
            for start in range(0, len(bumps.clearance), LANES):
                decay = _decay(_squared_distance(bumps.points, start, centre), sharpness)
                rate = decay * decay * decay * (height * sharpness)
                for direction in range(len(bumps.points)):
                    offset = load(bumps.points, (direction, start)) - bumps.points[direction, centre]
                    index = (target, direction, start)
                    store(slopes, index, load(slopes, index) + rate * offset)
