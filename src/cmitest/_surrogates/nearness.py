"""Which rows count as near, for the local and the guided shuffle."""

import numpy as np

from cmitest._data.categories import strata
from cmitest._data.columns import Column
from cmitest._knn.neighbours import Neighbours, find_neighbours, on_grid
from cmitest._regression.fit import Fit

MAX_Z = 8  # columns of Z kept beside the guide: more would only blur the match
MAX_GUIDES = 3  # coordinates for the location of an X of several columns, and as many for its spread
# The mismatch in location to allow at 400 rows, in noise standard deviations. It is less with more
# rows, where a smaller bias shows, and with fewer, where the fit itself adds more.
TOLERANCE = 0.17
SPREAD_WEIGHT = 0.3


def plain_neighbours(z: tuple[Column, ...], count: int, seed: int, threads: int) -> Neighbours:
    """Near in Z as the statistic sees it, and within the same categories."""
    stratum = strata(z)
    points = np.array([column.coordinates for column in z if not column.nominal] or [z[0].ranks])
    return find_neighbours(
        points if stratum is None else on_grid(points, stratum), _sizes(z, stratum, count), seed, threads
    )


def guided_neighbours(z: tuple[Column, ...], fit: Fit, count: int, seed: int, threads: int) -> Neighbours:
    """Near in the quantiles of Z, in where X lies and in how it scatters, and within the same categories."""
    n, stratum = len(z[0].ranks), strata(z)
    sizes = _sizes(z, stratum, count)
    kept = [i for i in (-fit.relevance).argsort(kind="stable").tolist() if not z[i].nominal][:MAX_Z]
    quantiles = np.array([z[i].doubled_midranks for i in kept]) / (2 * n)
    location = fit.location[: fit.n_x] / fit.noise[: fit.n_x]
    ties = z[kept[0]].ranks if z[kept[0]].tied else None
    if fit.missed is not None:
        plain = find_neighbours(on_grid(quantiles, stratum, ties), sizes, seed, threads).rows
        location = location + _allowance(fit, location, plain)
    guides = [_strongest(location)]
    if fit.spread is not None:
        guides.append(SPREAD_WEIGHT * _strongest((fit.spread.sharpness * np.log(fit.spread.relative))[: fit.n_x]))
    radius = 0.5 * (count / n) ** (1 / (len(kept) + 1))  # of a neighbourhood in the quantiles
    weight = radius / TOLERANCE * max(n / 400, 400 / n) ** 0.25
    points = np.concatenate((quantiles, *(weight * guide for guide in guides)))
    return find_neighbours(on_grid(points, stratum, ties), sizes, seed, threads)


def _sizes(z: tuple[Column, ...], stratum: np.ndarray | None, count: int) -> np.ndarray:
    """How many neighbours each row has. In a rare category, most rows are not near in the other columns."""
    if stratum is None:
        return np.full(len(z[0].ranks), count, np.int32)
    rows = np.bincount(stratum)
    room = rows if all(column.nominal for column in z) else 1 + rows // 4
    return np.minimum(room, count).astype(np.int32)[stratum]


def _allowance(fit: Fit, location: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """Where a rough fit misses the location of X, a row's own Y tells which way.

    The null holds Y fixed, so the neighbourhoods may depend on it. Nothing is missed between
    rows that are alike in Z, so the allowance is capped by how the fit varies among them.
    """
    assert fit.missed is not None
    hint = np.einsum("yx,yn->xn", fit.missed, fit.residuals[fit.n_x :] / fit.noise[fit.n_x :])
    size = np.abs(fit.missed).max(axis=0)[:, None]
    variation = ((location[:, plain] - location[:, :, None]) ** 2).mean(axis=2)
    return hint / (hint.std(axis=1, keepdims=True) + 1e-30) * np.minimum(size, variation)


def _strongest(guides: np.ndarray) -> np.ndarray:
    """A few coordinates that keep most of the variation: each further one dilutes the match on the rest."""
    if len(guides) <= MAX_GUIDES:
        return guides
    directions = np.linalg.eigh(np.cov(guides))[1][:, -MAX_GUIDES:]
    return np.einsum("gd,gn->dn", directions, guides)
