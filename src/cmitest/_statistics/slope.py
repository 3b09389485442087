"""The slope of Y's mean on X at fixed Z, and the column of Z with which the link changes."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cmitest._regression.fit import Fit, t_values
from cmitest._runtime.algebra import block_of
from cmitest._statistics.bias import bias_bound
from cmitest._statistics.features import MAX_MODIFIERS, modifiers_of
from cmitest._statistics.tails import deviances, log_chi_square_tail


class Slope(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def estimate_slope(fit: Fit, x: np.ndarray, y: np.ndarray, confidence_level: float) -> Slope:
    """Robinson's (1988) regression of residuals on residuals, for `x` and `y` in their own units."""
    (x, of_x), (y, of_y) = _centred(x), _centred(y)
    block = block_of([x, y], len(x))
    fit.basis.residualize(block)
    own, shared = fit.rows.sums(block, np.array([[0, 0], [0, 1]]), fit.hat).values.tolist()
    if own <= 0:
        return Slope()
    slope = shared / own
    t = t_values(fit.basis, block := block_of([x, y - slope * x], len(x)), fit.selected)
    sums = fit.rows.sums(block, np.array([[0, 1]]), fit.hat)
    error, bias = math.sqrt(sums.variances[0]) / own, bias_bound(t[:1], t[1:], fit.hat.freedom).item()
    margin = float(stdtrit(np.min(sums.freedom), (1 + confidence_level) / 2))
    ends = slope - (margin + max(bias, 0)) * error, slope + (margin - min(bias, 0)) * error
    return Slope(*(value * of_y / of_x for value in (slope, *ends)))


def changes_of_slope(fit: Fit) -> np.ndarray:
    """For each column of the fit's Z, the log p-value of its interaction with X, given a constant slope."""
    n, columns = fit.basis.n, [modifiers_of(column) for column in fit.z[:MAX_MODIFIERS]]
    x, y = (t.values if t.spread is None else t.values * t.spread for t in (fit.x[0], fit.y[0]))
    block = block_of([y, x, *(x * modifier for modifiers in columns for modifier in modifiers)], n)
    fit.basis.residualize(block)
    starts = np.cumsum([2, *map(len, columns)]).tolist()
    _take_out(block[1], block[:1])
    _take_out(block[1], block[2:])
    for first, last in pairwise(starts):
        for index in range(first, last - 1):
            _take_out(block[index], block[index + 1 : last])
    sums = fit.rows.sums(block, np.array([(0, index) for index in range(2, len(block))]), fit.hat)
    squares, firsts = deviances(sums.deviates, sums.cumulants), np.array(starts[:-1]) - 2
    alone = log_chi_square_tail(squares[firsts], np.ones(len(firsts)))
    together = log_chi_square_tail(np.add.reduceat(squares, firsts), np.diff(starts))
    found: np.ndarray = np.minimum(alone, together) + math.log(1.5)  # about what the better of the two costs
    return found


def _take_out(vector: np.ndarray, block: np.ndarray) -> None:
    block -= np.einsum("fn,n->f", block, vector)[:, None] * (vector / (np.einsum("n,n", vector, vector) + 1e-300))


def _centred(values: np.ndarray) -> tuple[np.ndarray, float]:
    """At mean 0 and size 1, whatever the units; and that size."""
    size = float(np.abs(values).max())
    values = values / size
    return values - values.mean(), size
