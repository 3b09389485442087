"""Scoring candidate terms against the residuals, and writing them out.

A candidate is a parent times either a run of a regressor's series or a step in it. The *evidence* for one
feature is its chi-square over all targets, less what chance gives, in standard deviations of that.
"""

from typing import NamedTuple

import numpy as np

from cmitest._regression.algebra import blend, dot
from cmitest._regression.basis import EXACT
from cmitest._regression.regressors import Series, next_chebyshev, series_at
from cmitest._regression.terms import Candidates
from cmitest._runtime.jit import as_index, inline, kernel
from cmitest._runtime.vector import LANES, load, splat, store, total

# Change answers.
PENALTY = 0.6  # the evidence that each feature of a run must bring; set on the nulls of benchmarks/models.py
STRETCH = 10  # functions of a run that are taken at a time, at first
FEWEST_ROWS = 3  # on either side of a step


class Scaled(NamedTuple):
    residuals: np.ndarray  # [target, row], whitened
    variances: np.ndarray  # of each row


@inline
def evidence(chi_square: float, targets: int) -> float:
    return (chi_square - targets) / np.sqrt(2.0 * targets)


@kernel
def whiten(residuals: np.ndarray, energy: np.ndarray, freedom: int, factor: np.ndarray, out: Scaled) -> None:
    """Decorrelate the residuals, so that a link between X and Y is not counted twice. Write the Cholesky `factor`.

    A weak correlation is mostly left, since it may be what both fits have still to find.
    """
    targets, strongest = len(residuals), 0.0
    for a in range(targets):
        for b in range(a):
            factor[a, b] = dot(residuals[a], residuals[b]) / np.sqrt(energy[a] * energy[b] + 1e-30)
            strongest = max(strongest, min(abs(factor[a, b]), 0.999))
    for row in range(len(out.variances)):
        out.variances[row] = 0.5  # halfway between the pooled variance and White's estimate
    for a in range(targets):
        white, rest, scale = out.residuals[a], 1.0, np.float32(max(energy[a] / freedom, EXACT) ** -0.5)
        for row in range(len(white)):
            white[row] = residuals[a, row] * scale
        for b in range(a):
            entry = strongest * factor[a, b]
            for c in range(b):
                entry -= factor[a, c] * factor[b, c]
            factor[a, b] = entry / factor[b, b]
            rest -= factor[a, b] ** 2
            blend(white, 1.0, out.residuals[b], -factor[a, b])
        factor[a, a] = np.sqrt(max(rest, 1e-3))
        blend(white, 1 / factor[a, a], white, 0.0)
        for row in range(len(white)):
            out.variances[row] += white[row] * white[row] * np.float32(0.5 / targets)


@kernel
def weigh_features(
    block: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray,
    factor: np.ndarray,
    floors: np.ndarray,
    white: np.ndarray,
    out: np.ndarray,
) -> None:
    """The evidence for each orthonormal feature. `floors`, unless empty, inflate the variance of each weight.

    White's variance keeps noisy rows from passing for evidence, and the pooled one a few that agree by chance.
    """
    for new in range(len(block)):
        chi_square = 0.0
        for target in range(len(residuals)):
            weight, squares = dot(block[new], residuals[target]), splat(0, block)
            for start in range(0, block.shape[1], LANES):
                feature = load(block, (new, start))
                product = feature * (load(residuals, (target, start)) - feature * weight)
                squares += product * product
            pooled, robust = max(variances[target], EXACT), total(squares)
            variance = max((pooled + robust) / 2, robust, pooled * floors[new, target] if len(floors) else 0.0)
            white[target] = weight / np.sqrt(variance)
            for other in range(target):
                white[target] -= factor[target, other] * white[other]
            white[target] /= factor[target, target]
            chi_square += white[target] ** 2
        out[new] = evidence(chi_square, len(residuals))


@kernel
def screen_runs(
    series: Series, runs: Candidates, scaled: Scaled, stride: int, sums: np.ndarray, first: int, last: int
) -> None:
    """Score the runs of some parents, on every `stride`-th vector of rows."""
    targets = len(scaled.residuals)
    for parent in range(first, last):
        a, b = runs.pairs[parent, 0], runs.pairs[parent, 1]
        for regressor in range(runs.limit.shape[1]):
            taken, limit = runs.taken[parent, regressor], runs.limit[parent, regressor]
            for order in range(taken, limit):
                for target in range(targets + 1):
                    store(sums, (order, target, 0), 0)
            for start in range(0, len(scaled.variances) if taken < limit else 0, stride * LANES):
                weight = load(runs.factors, (a, start)) * load(runs.factors, (b, start))
                previous, position = load(series.ones, start), load(series.bounded, (regressor, start))
                current = position
                for order in range(limit):
                    if order >= taken:
                        feature = weight * series_at(series, regressor, order, start, current)
                        for target in range(targets):
                            product = feature * load(scaled.residuals, (target, start))
                            store(sums, (order, target, 0), load(sums, (order, target, 0)) + product)
                        variance = feature * feature * load(scaled.variances, start)
                        store(sums, (order, targets, 0), load(sums, (order, targets, 0)) + variance)
                    if order > 1:
                        previous, current = next_chebyshev(position, previous, current)
            gain, best, length = 0.0, -np.inf, taken
            for order in range(taken, limit):
                energy = 0.0
                for target in range(targets):
                    energy += total(load(sums, (order, target, 0))) ** 2
                gain += evidence(energy / (total(load(sums, (order, targets, 0))) + 1e-9), targets) - PENALTY
                if gain > best:
                    best, length = gain, order + 1
                if order < taken + max(taken, STRETCH):
                    runs.early[parent, regressor] = best
            runs.gain[parent, regressor], runs.length[parent, regressor] = best, length


@kernel
def write_run(series: Series, regressor: int, parent: np.ndarray, first: int, out: np.ndarray) -> None:
    """Write the parent times each function of a series, from number `first` on."""
    for start in range(0, len(parent), LANES):
        previous, position = load(series.ones, start), load(series.bounded, (regressor, start))
        current = position
        for order in range(first + len(out)):
            if order >= first:
                feature = load(parent, start) * series_at(series, regressor, order, start, current)
                store(out, (order - first, start), feature)
            if order > 1:
                previous, current = next_chebyshev(position, previous, current)


@kernel
def screen_steps(
    parent: np.ndarray, values: np.ndarray, ascending: np.ndarray, scaled: Scaled, span: np.ndarray, out: np.ndarray
) -> tuple[float, float]:
    """The evidence for the parent above the best threshold in a regressor, and that threshold. `out` is scratch."""
    targets, n = len(scaled.residuals), len(ascending)
    whole = dot(parent, parent)
    for rank in range(n):  # first the chi-square of a cut after each rank, as in a regression tree
        out[rank] = 0
    for target in range(targets):
        slope, below = dot(parent, scaled.residuals[target]) / whole, np.float32(0)
        for rank in range(n):
            row = as_index(ascending[rank])
            below += parent[row] * (scaled.residuals[target, row] - slope * parent[row])
            out[rank] += below * below
    best, threshold, weight, least = np.float32(0), np.inf, np.float32(0), FEWEST_ROWS * whole / n
    for rank in range(n - 1):
        row = as_index(ascending[rank])
        weight += parent[row] * parent[row]
        room = weight * (whole - weight)
        better = out[rank] > best * room and min(weight, whole - weight) >= least
        if better and values[as_index(ascending[rank + 1])] > values[row]:
            best, threshold = out[rank] / room, values[row]
    for row in range(len(out)):
        out[row] = parent[row] if values[row] > threshold else 0
    energy, new = 0.0, 1.0001 * dot(out, out) + 1e-9
    for target in range(targets):
        energy += dot(out, scaled.residuals[target]) ** 2
    for feature in span:
        new -= dot(out, feature) ** 2
    return evidence(energy / new, targets) if new > 0 else 0.0, threshold
