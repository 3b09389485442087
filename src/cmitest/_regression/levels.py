"""Which levels of Z get a mean of their own, as fixed effects."""

from functools import reduce

import numpy as np

from cmitest._data.categories import MAX_INDICATORS, divided, strata
from cmitest._data.columns import Column
from cmitest._regression.location import Location

# Change answers. Set on integer codes with random effects, and on the mixed models of benchmarks/models.py.
ROOMY = 16  # rows for each level, with which a mean for each costs little power
FEWEST_ROWS = 2.5  # for each level, below which ties are taken for rounding and not for codes
LEVELS_A_TERM = 6  # a fit with a unit of roughness for so many levels is following them one by one
EVIDENCE = 2.0  # of the analysis of variance, in standard deviations


def all_levels(z: tuple[Column, ...]) -> np.ndarray | None:
    """The distinct values of Z, if they are few. The test is then exact."""
    levels, most = None, max(len(z[0].levels) / ROOMY, 2)
    for column in z:
        if len(column.counts) > most or (levels := divided(levels, column)).max() >= most:
            return None
    return levels


def large_categories(z: tuple[Column, ...]) -> np.ndarray | None:
    """The joint levels of the categories that have too many for indicators."""
    large = [column for column in z if column.nominal and len(column.counts) > MAX_INDICATORS]
    return reduce(divided, large, None)


def missed_levels(z: tuple[Column, ...], location: Location, roughness: float) -> np.ndarray | None:
    """Levels whose means still differ after the fit: codes that were given as numbers, or categories that interact."""
    basis, leading = location.basis, z[location.leading_column]
    n, best, found = basis.n, EVIDENCE, None
    candidates = [column.levels for column in z if not column.nominal and 3 < len(column.counts) <= n / FEWEST_ROWS]
    if sum(column.nominal for column in z) > 1:
        candidates.append(strata(z))  # type: ignore[arg-type]
    for levels in candidates:
        suspect = levels is leading.levels
        if basis.levels is not None:
            levels = np.unique(basis.levels.astype(np.int64) * n + levels, return_inverse=True)[1].astype(np.int32)
        sizes = np.bincount(levels)
        added = len(sizes) - len(basis.level_sizes)
        if added < 1 or len(sizes) > n / FEWEST_ROWS:
            continue
        if suspect and added < LEVELS_A_TERM * abs(roughness):
            return levels
        between = np.array([np.bincount(levels, residuals[:n]) ** 2 @ (1 / sizes) for residuals in basis.residuals])
        expected = added * basis.freedom / (n - len(basis.level_sizes))
        excess = (between / (basis.variances + 1e-30) - expected).sum()
        if (evidence := excess / np.sqrt(2 * len(between) * added * (1 - len(sizes) / n))) > best:
            best, found = evidence, levels
    return found
