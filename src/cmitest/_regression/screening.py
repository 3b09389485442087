"""Scoring candidate terms against the residuals, and writing them out.

A candidate is a *parent*, the product of two stored factors, times either a run of a regressor's
series or a step in it. The *evidence* for one feature is its chi-square over all targets, less what
chance gives, in standard deviations of that.
"""

from typing import NamedTuple

import numpy as np

from cmitest._regression.basis import dot
from cmitest._regression.regressors import Series, next_chebyshev, series_at
from cmitest._runtime.jit import as_index, inline, kernel
from cmitest._runtime.vector import LANES, load, store, total

# Change answers.
TOLL = 0.6  # the evidence that each feature of a run must bring; set on the nulls of benchmarks/models.py
FEWEST_ROWS = 3  # on either side of a step


class Parents(NamedTuple):
    factors: np.ndarray  # [factor, row]
    pairs: np.ndarray  # [parent, 2]: its factors


class Runs(NamedTuple):
    """`[parent, regressor]`."""

    taken: np.ndarray  # the functions of the series that are in the fit
    limit: np.ndarray  # those to look at
    length: np.ndarray  # the best place to end the run...
    gain: np.ndarray  # ...and the evidence up to there, less the tolls


@inline
def evidence(chi_square: float, targets: int) -> float:
    return (chi_square - targets) / np.sqrt(2.0 * targets)


@kernel
def screen_runs(
    series: Series, parents: Parents, runs: Runs, scaled: np.ndarray, sums: np.ndarray, first: int, last: int
) -> None:
    """Score the runs of some parents. `scaled` holds the residuals at variance 1, and last each row's variance."""
    targets = len(scaled) - 1
    for parent in range(first, last):
        a, b = parents.pairs[parent, 0], parents.pairs[parent, 1]
        for regressor in range(runs.limit.shape[1]):
            taken, limit = runs.taken[parent, regressor], runs.limit[parent, regressor]
            for order in range(taken, limit):
                for target in range(targets + 1):
                    store(sums, (order, target, 0), 0)
            for start in range(0, scaled.shape[1] if taken < limit else 0, LANES):
                weight = load(parents.factors, (a, start)) * load(parents.factors, (b, start))
                previous, position = load(series.ones, start), load(series.bounded, (regressor, start))
                current = position
                for order in range(limit):
                    if order >= taken:
                        feature = weight * series_at(series, regressor, order, start, current)
                        for target in range(targets):
                            product = feature * load(scaled, (target, start))
                            store(sums, (order, target, 0), load(sums, (order, target, 0)) + product)
                        variance = feature * feature * load(scaled, (targets, start))
                        store(sums, (order, targets, 0), load(sums, (order, targets, 0)) + variance)
                    if order > 1:
                        previous, current = next_chebyshev(position, previous, current)
            gain, best, length = 0.0, -np.inf, taken
            for order in range(taken, limit):
                energy = 0.0
                for target in range(targets):
                    energy += total(load(sums, (order, target, 0))) ** 2
                gain += evidence(energy / (total(load(sums, (order, targets, 0))) + 1e-9), targets) - TOLL
                if gain > best:
                    best, length = gain, order + 1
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
    parent: np.ndarray, values: np.ndarray, ascending: np.ndarray, scaled: np.ndarray, span: np.ndarray, out: np.ndarray
) -> float:
    """Write the parent above the best threshold in a regressor, and return the evidence for what is new in it."""
    targets, n = len(scaled) - 1, len(ascending)
    whole = dot(parent, parent)
    for rank in range(n):  # first the chi-square of a cut after each rank, as in a regression tree
        out[rank] = 0
    for target in range(targets):
        slope, below = dot(parent, scaled[target]) / whole, np.float32(0)
        for rank in range(n):
            row = as_index(ascending[rank])
            below += parent[row] * (scaled[target, row] - slope * parent[row])
            out[rank] += below * below
    best, threshold, weight, least = np.float32(0), np.inf, np.float32(0), FEWEST_ROWS * whole / n
    for rank in range(n - 1):
        row = as_index(ascending[rank])
        weight += parent[row] * parent[row]
        room = weight * (whole - weight)
        if out[rank] > best * room and min(weight, whole - weight) >= least:
            if values[as_index(ascending[rank + 1])] > values[row]:
                best, threshold = out[rank] / room, values[row]
    for row in range(len(out)):
        out[row] = parent[row] if values[row] > threshold else 0
    energy, new = 0.0, 1.0001 * dot(out, out) + 1e-9
    for target in range(targets):
        energy += dot(out, scaled[target]) ** 2
    for feature in span:
        new -= dot(out, feature) ** 2
    return evidence(energy / new, targets) if new > 0 else 0.0
