"""The slope of Y's mean on X at fixed Z, with its confidence interval."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cmitest._regression.fit import Fit
from cmitest._runtime.algebra import block_of


class Slope(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def estimate_slope(fit: Fit, x: np.ndarray, y: np.ndarray, confidence_level: float) -> Slope:
    """Robinson's (1988) regression of residuals on residuals, for `x` and `y` in their own units."""
    (x, of_x), (y, of_y), n = _centred(x), _centred(y), len(x)
    fit.basis.residualize(block := block_of([x, y], n))
    own, shared = fit.rows.sums(block, np.array([[0, 0], [0, 1]]), fit.hat).values.tolist()
    if own <= 0 or fit.hat.freedom < 2:
        return Slope()
    slope, term = shared / own, block[0] / np.sqrt(np.einsum("n,n", block[0], block[0]))
    block[1] -= slope * block[0]
    span, leverage, freedom = np.vstack((fit.hat.span, term)), fit.hat.leverage + term[:n] ** 2, fit.hat.freedom - 1
    sums = fit.rows.sums(block, np.array([[0, 1]]), fit.hat._replace(span=span, leverage=leverage, freedom=freedom))
    margin = stdtrit(np.min(sums.freedom), (1 + confidence_level) / 2) * math.sqrt(sums.variances[0]) / own
    return Slope(*np.ldexp([slope, slope - margin, slope + margin], of_y - of_x).tolist())


def _centred(values: np.ndarray) -> tuple[np.ndarray, int]:
    """At mean 0, and divided by a power of 2 so that no digit is lost and no square overflows; and that power."""
    power = math.frexp(np.abs(values).max())[1]
    values = np.ldexp(values, -power)
    values -= values[0]
    return values - values.mean(), power
