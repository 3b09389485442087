"""The simple part of the guide: the products, bends and one-column waves for which there is evidence."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.basis import Basis, append, blend, dot, evidence, offer, solve, truncate, worthwhile
from cmitest._runtime.jit import kernel, part, signed, step
from cmitest._runtime.vector import LANES, load, store

ROUNDS = 3
MAX_CUBIC = 10  # the most columns among which products of three are tried
ENTRY = 2.5  # the evidence that a lone term needs, beyond what the number of candidates explains
TOLL = 0.75  # the evidence that each wave in a run needs
MARGIN = 1.5  # take this many times the waves that show, since the next ones are rarely nil


class Covariates(NamedTuple):
    """The columns of Z as `[column, row]`, padded with zeros."""

    scores: np.ndarray  # standardised normal scores, and last a row of ones
    waves: np.ndarray  # cos(pi * quantile)
    levels: np.ndarray  # the distinct values in each


class Terms(NamedTuple):
    relevance: np.ndarray  # for each column, the evidence for the terms that involve it
    frequencies: np.ndarray  # for each column, how many waves it was given
    steepness: float  # the sum of the first target's squared linear slopes, in noise variances
    curved: bool  # whether any product or wave was needed


def fit_terms(basis: Basis, z: Covariates, free: int, highest: int, limit: int) -> Terms:
    """Fill `basis` up to `limit`. `free` linear terms need no evidence, and waves go up to `highest`."""
    relevance, frequencies = np.zeros(len(z.levels)), np.zeros(len(z.levels), np.int64)
    scratch = np.empty((2, z.waves.shape[1]), np.float32)
    steepness, curved = _fit_terms(basis, z, relevance, frequencies, free, limit, np.empty(highest), scratch)
    return Terms(relevance, frequencies, steepness, curved)


@kernel
def _fit_terms(
    basis: Basis,
    z: Covariates,
    relevance: np.ndarray,
    frequencies: np.ndarray,
    free: int,
    limit: int,
    run: np.ndarray,
    scratch: np.ndarray,
) -> tuple[float, bool]:
    width = len(z.levels)
    _add_products(basis, z, signed(1), limit, relevance)
    _add_weak_columns(basis, z, relevance, free, limit)
    solve(basis)
    steepness, curved = 0.0, False
    for feature in range(1, basis.used[0]):
        steepness += basis.coefficients[feature, 0] ** 2 / basis.variances[0]
    for _ in range(ROUNDS):
        _add_bends(basis, limit, scratch[0])
        before = basis.used[0]
        for degree in range(2, 4 if width <= MAX_CUBIC else 3):
            _add_products(basis, z, degree, limit, relevance)
        for column in range(width):
            _add_waves(basis, z, column, limit, relevance, frequencies, run[: z.levels[column] - 1], scratch)
        if basis.used[0] == before:
            break
        curved = True
    return steepness, curved


@step
def _write_product(basis: Basis, z: Covariates, a: int, b: int, c: int) -> None:
    for start in range(0, z.scores.shape[1], LANES):
        product = load(z.scores, (a, start)) * load(z.scores, (b, start)) * load(z.scores, (c, start))
        store(basis.features, (basis.used[0], start), product)


@step
def _add_products(basis: Basis, z: Covariates, degree: int, limit: int, relevance: np.ndarray) -> None:
    """Add each product of `degree` columns that stands out among so many."""
    one = len(z.levels)  # the row of ones stands in for a missing factor
    bar = ENTRY + np.log(np.float64(one) ** degree / degree)
    for a in range(one):
        for b in range(a, one) if degree > 1 else range(one, one + 1):
            for c in range(b, one) if degree > 2 else range(one, one + 1):
                _write_product(basis, z, a, b, c)
                found = evidence(basis)
                if found > bar and basis.used[0] < limit:
                    append(basis)
                    for column in (a, b, c):
                        if column < one:
                            relevance[column] += found


@part
def _add_weak_columns(basis: Basis, z: Covariates, relevance: np.ndarray, free: int, limit: int) -> None:
    """Columns that are each too weak to show may still matter together."""
    first, one, found = basis.used[0], len(z.levels), 0.0
    for column in range(one):
        if not relevance[column] and basis.used[0] < limit:
            _write_product(basis, z, column, one, one)
            found += evidence(basis)
            append(basis)
    count = basis.used[0] - first
    if count > free and found < 2 * np.sqrt(count):
        truncate(basis, first)


@part
def _add_bends(basis: Basis, limit: int, fit: np.ndarray) -> None:
    """Add functions of each target's fit so far. Products need many terms to follow a threshold."""
    for target in range(len(basis.residuals)):
        for start in range(0, len(fit), LANES):
            store(fit, start, 0)
        for feature in range(1, basis.used[0]):
            blend(fit, 1.0, basis.features[feature], basis.weights[feature, target])
        blend(fit, np.sqrt(basis.n / (dot(fit, fit) + 1e-9)), fit, 0.0)
        for shape in range(3):
            for start in range(0, len(fit), LANES):
                value = load(fit, start)
                bent = value * value if shape == 0 else value / (value * value + 1)
                store(basis.features, (basis.used[0], start), bent * value if shape == 2 else bent)
            if basis.used[0] < limit:
                offer(basis, ENTRY)


@part
def _add_waves(
    basis: Basis,
    z: Covariates,
    column: int,
    limit: int,
    relevance: np.ndarray,
    frequencies: np.ndarray,
    run: np.ndarray,
    recent: np.ndarray,
) -> None:
    """Give a column more of cos(pi * f * quantile), f = 1, 2, ..., if a run of them stands out."""
    have, wanted = frequencies[column], len(run)
    for taking in (False, True):
        for f in range(1, wanted + 1):
            for start in range(0, recent.shape[1], LANES):  # Chebyshev's recurrence
                wave = load(z.waves, (column, start))
                if f == 1:
                    store(recent, (0, start), load(z.scores, (len(z.levels), start)))
                else:
                    wave = wave * 2 * load(recent, (1 - f % 2, start)) - load(recent, (f % 2, start))
                store(recent, (f % 2, start), wave)
                store(basis.features, (basis.used[0], start), wave)
            if f > have and not taking:
                run[f - 1] = evidence(basis)
            elif f > have and basis.used[0] < limit:
                append(basis)
                frequencies[column] = f
                relevance[column] += max(run[f - 1], 0.0)
        shown = worthwhile(run[have:], TOLL, 1.5 + np.log(len(z.levels)))
        wanted = min(int(MARGIN * (have + shown)), len(run)) if shown else 0
