"""Where X and Y lie, and how widely they scatter, as functions of Z."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cmitest._data.categories import MAX_LEVELS, indicators
from cmitest._data.columns import Column
from cmitest._data.sample import Sample
from cmitest._regression.basis import Basis, make_basis
from cmitest._regression.radial import fit_bumps
from cmitest._regression.splits import fit_edges
from cmitest._regression.terms import Covariates, fit_terms
from cmitest._runtime.arrays import aligned, padded
from cmitest._runtime.jit import as_index, kernel

MAX_FLEXIBLE = 16  # the most relevant columns, in which bumps and edges are sought
SPREAD_WAVES = 8

# What a fit misses grows with how rough it had to be. Roughness is counted in bumps.
SMOOTH_WAVES = 8  # each wave in a column past these counts as one
EDGE_ROUGHNESS = 7.0
SLOPE_ROUGHNESS = 0.6  # ranks jitter about the true quantiles, so even a straight line is rough in them
CHANCE_ROUGHNESS = 10
MISSED = 0.42  # noise variances, summed over the rows, for each unit of roughness


class Spread(NamedTuple):
    relative: np.ndarray  # the scatter at each row, as a multiple of the usual
    sharpness: np.ndarray  # how little the size of a residual varies, given that


class Fit(NamedTuple):
    """Arrays are `[target, row]`, in normal scores: first the targets of X, then those of Y."""

    n_x: int
    location: np.ndarray
    residuals: np.ndarray
    noise: np.ndarray  # the residuals' standard deviation
    spread: Spread | None  # None if Z does not bear on it
    relevance: np.ndarray  # of each column of Z
    missed: np.ndarray | None  # [y, x]: the correlation of residuals to expect from what the fit could not resolve


def fit_guide(sample: Sample, inflation: float = 1.0) -> Fit:
    """For rows with memory, `inflation` is how many of them are worth one independent row."""
    n = len(sample.x[0].ranks)
    n_x, targets, z = _normal_scores(sample)
    distinct, copies = _copies(sample)
    inflation *= copies
    root = math.sqrt(distinct)
    limit, waves = min(distinct // 3, len(z.levels) + 256) + 1, min(distinct // 5, int(4 * root), 160)
    bumps, edges = min(distinct // 3, int(6 * root), 256), min(distinct // 10, 40)

    basis = make_basis(targets, n, inflation, limit + bumps + edges)
    terms = fit_terms(basis, z, int(n / 40 / inflation), waves, limit)
    first_fine = min(basis.size, (len(z.levels) + 1 + basis.size) // 2)
    roughness = sum(max(given - SMOOTH_WAVES, 0) for given in terms.frequencies.tolist())
    roughness += SLOPE_ROUGHNESS * min(terms.steepness, 25)
    if len(z.levels):
        flexible = z.scores[np.sort((-terms.relevance).argsort(kind="stable")[: min(MAX_FLEXIBLE, n // 4)])]
        roughness += fit_bumps(basis, flexible, targets, bumps)
        if terms.curved:
            roughness += EDGE_ROUGHNESS * fit_edges(basis, flexible, targets, edges)

    missed = _missed(basis, first_fine if basis.size > len(z.levels) + 4 else 1, n_x, roughness)

    spread, spread_relevance = _fit_spread(basis, z, min(SPREAD_WAVES, waves), limit)
    relevance = terms.relevance + spread_relevance
    if len(relevance) > len(sample.z):  # a category gets the sum over its indicators
        relevance = np.bincount([i for i, column in enumerate(sample.z) for _ in range(_n_parts(column))], relevance)
    residuals = basis.residuals[:, :n]
    return Fit(n_x, targets[:, :n] - residuals, residuals, np.sqrt(basis.variances)[:, None], spread, relevance, missed)


def _missed(basis: Basis, first_fine: int, n_x: int, roughness: float) -> np.ndarray | None:
    """X and Y are taken to be as alike in what the fit missed as in the finest features that it found."""
    excess = roughness - min(CHANCE_ROUGHNESS, basis.n / 40)
    if excess <= 0:
        return None
    fine = basis.weights[first_fine : basis.size]
    fine = fine / (np.linalg.norm(fine, axis=0) + 1e-30)
    return MISSED * excess / basis.n * fine[:, n_x:].T @ fine[:, :n_x]


def _copies(sample: Sample) -> tuple[int, float]:
    """The distinct rows, and how often a typical row occurs, if rows were copied whole as in a bootstrap.

    Copies pass for evidence, and would lead the fit through every row. Rows of discrete
    columns also coincide, but by chance, and those count in full.
    """
    columns = sample.x + sample.y + sample.z
    finest = max(columns, key=lambda column: len(column.counts))
    n, distinct = len(finest.levels), len(finest.counts)
    if n / 4 < distinct < n:
        example = np.empty(distinct, np.int64)
        example[finest.levels] = np.arange(n)
        alike = np.logical_and.reduce([column.levels == column.levels[example][finest.levels] for column in columns])
        if alike.sum() - distinct > 0.7 * (n - distinct):
            return distinct, float(finest.counts @ finest.counts / n)
    return n, 1.0


def _fit_spread(location: Basis, z: Covariates, waves: int, limit: int) -> tuple[Spread | None, np.ndarray]:
    roots = np.sqrt(np.abs(location.residuals))  # far less skewed than squares
    basis = make_basis(roots, location.n, location.inflation, limit)
    relevance = fit_terms(basis, z, 0, waves, limit).relevance
    if basis.size == 1:
        return None, relevance
    usual = basis.weights[0, :, None] / math.sqrt(basis.n) + 1e-30
    relative = np.maximum((roots - basis.residuals)[:, : basis.n] / usual, 0.3) ** 2
    return Spread(relative, usual / np.sqrt(basis.variances)[:, None]), relevance


def _normal_scores(sample: Sample) -> tuple[int, np.ndarray, Covariates]:
    """The number of targets that X gives, the targets of X and Y, and Z."""
    n = len(sample.x[0].ranks)
    x, y, z = ([part for column in role for part in _numeric_parts(column)] for role in sample.roles)
    scores, waves = aligned((2, len(x + y + z) + 1, padded(n)), np.float32)
    _score(np.array([places for places, _ in x + y + z]), *_tables(n), scores, waves)
    count, levels = len(x + y), np.array([levels for _, levels in z], np.int64)
    return len(x), scores[:count], Covariates(scores[count:], waves[count:], levels)


def _n_parts(column: Column) -> int:
    return min(len(column.counts), MAX_LEVELS) if column.nominal and len(column.counts) > 2 else 1


def _numeric_parts(column: Column) -> list[tuple[np.ndarray, int]]:
    """A column as twice its midranks, or a category as indicators; each with its number of levels."""
    if _n_parts(column) == 1:
        return [(column.doubled_midranks, len(column.counts))]
    return [(indicator, 2) for indicator in indicators(column).astype(np.int32)]


@lru_cache(maxsize=4)
def _tables(n: int) -> tuple[np.ndarray, np.ndarray]:
    """The normal score and the wave of each doubled midrank."""
    quantiles = np.arange(1, 2 * n) / (2 * n)
    return ndtri(quantiles).astype(np.float32), np.cos(np.pi * quantiles).astype(np.float32)


@kernel
def _score(places: np.ndarray, normal: np.ndarray, cosine: np.ndarray, scores: np.ndarray, waves: np.ndarray) -> None:
    width, n = places.shape
    for column in range(width + 1):
        for row in range(scores.shape[1]):
            scores[column, row] = waves[column, row] = row < n
    for column in range(width):
        mean = square = 0.0
        for row in range(n):
            value = np.float64(normal[as_index(places[column, row])])
            mean, square = mean + value / n, square + value * value / n
        scale = 1 / np.sqrt(square - mean * mean)
        for row in range(n):
            place = as_index(places[column, row])
            scores[column, row], waves[column, row] = (normal[place] - mean) * scale, cosine[place]
