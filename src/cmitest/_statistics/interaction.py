"""The column of Z with which a slope changes: score tests of interactions, in the data's own units.

A test does not know which side is the outcome, and a constant slope of Y on X is a changing slope of X on Y wherever
a spread changes. So a change counts if it shows both ways round, or in a way round that the spreads speak for.
"""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from cmitest._data.columns import Column
from cmitest._regression.fit import Fit
from cmitest._runtime.algebra import block_of, normalize, orthonormalize, project
from cmitest._runtime.jit import kernel
from cmitest._statistics.features import MAX_MODIFIERS, modifiers_of
from cmitest._statistics.tails import deviances, log_chi_square_tail

BETTER_OF_TWO = 1.5  # about what it costs, as a factor of the p-value, to test a trend both alone and with its curve


class Way(NamedTuple):
    """The regression of one side on the other, given Z."""

    regressors: np.ndarray  # what Z leaves of the one, and then of curves in it; orthonormal
    errors: np.ndarray  # about the straight line
    binary: bool  # whether the outcome is, so that its spread follows from its mean


def modifier_of_slope(fit: Fit, level: float) -> int | None:
    """A place in the fit's Z, if any column shows at this level. X and Y are each one number, or have two levels."""
    columns = [modifiers_of(column) for column in fit.z[:MAX_MODIFIERS]]
    modifiers = block_of([each - each.mean() for column in columns for each in column], fit.basis.n)
    starts, x, y = np.cumsum([0, *map(len, columns)]), fit.x[0].column, fit.y[0].column
    ways = _regress(fit, x, y), _regress(fit, y, x)
    log_p = np.array(
        [_log_p(fit, way.errors, way.regressors[0] * modifiers, way.regressors[:1], starts) for way in ways]
    )
    shows = log_p <= math.log(level / len(columns))
    for column in log_p.min(axis=0).argsort()[: np.count_nonzero(shows.any(axis=0))]:
        own, showing = modifiers[starts[column] : starts[column + 1]], list(compress(ways, shows[:, column]))
        # A curve in a regressor that follows Z would pass for an interaction.
        if any(_log_p(fit, way.errors, way.regressors[0] * own, way.regressors) > math.log(level) for way in showing):
            continue
        if len(showing) == 2 or _spreads_favour(fit, showing[0], ways[int(shows[0, column])], own, level):
            return int(column)
    return None


def _regress(fit: Fit, regressor: Column, outcome: Column) -> Way:
    values, scores, *_ = regressor.scales
    functions = [values, scores * scores, scores][: len(regressor.counts) - 1]
    fit.basis.residualize(block := block_of([*functions, outcome.scales.values], fit.basis.n))
    _orthonormalize(block[:0], block[:-1], np.array([0, len(functions)]), np.empty((3, 3)))
    project(block[:1], block[-1:], np.empty((1, 1)))
    return Way(block[:-1], block[-1], len(outcome.counts) == 2)


def _spreads_favour(fit: Fit, way: Way, other: Way, modifiers: np.ndarray, level: float) -> bool:
    """Whether the noise is steady this way round, and no fewer things would have to change the other way round."""

    def steady(residuals: np.ndarray) -> bool:
        sizes = np.abs(residuals[: fit.basis.n])  # as in Glejser's test
        return bool(_log_p(fit, sizes - sizes.mean(), modifiers, modifiers[:0])[0] > math.log(level))

    if way.binary or not steady(way.errors):
        return False
    return other.binary or steady(way.regressors[0]) or not (steady(other.errors) or steady(other.regressors[0]))


def _log_p(
    fit: Fit, errors: np.ndarray, terms: np.ndarray, known: np.ndarray, starts: np.ndarray | None = None
) -> np.ndarray:
    """For each run of terms, the score test of adding it, or its first term alone, to orthonormal `known` ones."""
    n, starts = fit.basis.n, np.array([0, len(terms)]) if starts is None else starts
    block, weights = np.concatenate((block_of([errors[:n]], n), terms)), np.empty((len(terms), len(terms) + len(known)))
    project(known, block[:1], weights)
    _orthonormalize(known, block[1:], starts, weights)
    sums = fit.rows.sums(block, np.array([(0, index) for index in range(1, len(block))]), fit.hat)
    squares = deviances(sums.deviates, sums.cumulants)
    alone = log_chi_square_tail(squares[starts[:-1]], np.ones(len(starts) - 1))
    together = log_chi_square_tail(np.add.reduceat(squares, starts[:-1]), np.diff(starts))
    found: np.ndarray = np.minimum(alone, together) + math.log(BETTER_OF_TWO)
    return found


@kernel
def _orthonormalize(known: np.ndarray, block: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> None:
    """Each run of the block, on its own."""
    normalize(block)
    for run in range(len(starts) - 1):
        orthonormalize(known, block[starts[run] : starts[run + 1]], weights)
