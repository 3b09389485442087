"""A bound on the bias that the fit leaves in a sum of products."""

import numpy as np

from cmitest._runtime import tuning


def bias_bound(x: np.ndarray, y: np.ndarray, freedom: int, correlation: float = 0.0) -> np.ndarray:
    """`[target of X, target of Y]`: the bound in standard errors, with the sign of the bias.

    `x` and `y` are `[target, term]` t values. A term that is left out adds their product to the sum. A fit that has
    converged has strong terms and idle ones; where many only just showed, about as much again has been missed.
    What a link of the residuals' `correlation` would add to each product is taken out.
    """
    shared = x[:, None] * y - correlation * (x[:, None] ** 2 + y**2) / 2
    marginal = (shared / np.maximum(np.abs(shared) / tuning.MARGINAL, 1) ** 2).sum(axis=2)
    beyond_chance = marginal - marginal.clip(-tuning.MARGINAL, tuning.MARGINAL)
    bound: np.ndarray = tuning.BIAS * beyond_chance / freedom**0.5
    return bound
