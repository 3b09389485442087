"""The bias that the fit leaves in sums of products: two estimates of it, and the allowance for them."""

import math

import numpy as np

from cmitest._regression.fit import Fit
from cmitest._rows.sums import Sums
from cmitest._runtime import tuning
from cmitest._runtime.jit import kernel, summing
from cmitest._statistics.cells import Cells, divide, weighted_z


def allow_for_bias(
    fit: Fit, block: np.ndarray, pairs: np.ndarray, trends: int, sums: Sums, apart: Cells
) -> tuple[np.ndarray, float]:
    """The deviates of the sums, and the factor by which those other than the trends' have been divided.

    A bias moves its own sum towards 0, and what is unsure of it counts as noise. On any other sum all of it does.
    `pairs` are the first few products, of which so many are of `trends`. `apart` are the rows of low leverage.
    """
    known, nearby, missed, lone = np.zeros(len(sums.values)), 0.0, 0.0, len(fit.x) == len(fit.y) == 1
    if fit.z and fit.cells is None and fit.rows.exchangeable and len(apart.order) > 2:
        chain = divide(apart, weighted_z(fit), 1).order
        known[: len(pairs)] = nearby_bias(block, pairs, chain, fit.basis.n) / np.sqrt(sums.variances[: len(pairs)])
        nearby = _size(np.maximum(known[:trends] * np.sign(sums.values[:trends]), 0))
    if len(fit.x[0].t):
        of_x, of_y = (np.array([target.t for target in role]) for role in (fit.x, fit.y))
        bounds = bias_bound(of_x, of_y, fit.hat.freedom, sums.values[0] if lone else 0)
        known[0] += bounds.item() if lone else 0  # with more, each feature mixes targets, so has no bound
        missed = tuning.BIAS * _size(bounds.ravel())
    deviates = sums.deviates - np.minimum(np.maximum(known, np.minimum(sums.deviates, 0)), np.maximum(sums.deviates, 0))
    deviates[:trends] /= math.hypot(1, tuning.UNSURE * nearby + (tuning.UNSURE if lone else 1) * missed)
    deviates[trends:] /= (discount := math.hypot(1, nearby + missed))
    return deviates, discount


def _size(values: np.ndarray) -> float:
    return math.sqrt(values @ values / len(values))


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


def nearby_bias(block: np.ndarray, pairs: np.ndarray, chain: np.ndarray, n: int) -> np.ndarray:
    """That of each sum over `n` rows, from a chain of rows in which each is near the next in Z.

    X in one row can covary with Y in another only through what the fit has missed. That covariance, extrapolated to
    no distance, is the bias of a row's own product.
    """
    ordered, found = block[: pairs.max() + 1].take(chain, axis=1), np.empty(len(pairs))
    _extrapolate(ordered, pairs, tuning.NEARBY, tuning.BEYOND, found)
    return found * (n / len(chain))


@kernel
def _extrapolate(block: np.ndarray, pairs: np.ndarray, least: float, beyond: float, out: np.ndarray) -> None:
    for pair in range(len(pairs)):
        adjacent, further, squares = _lagged_sums(block[pairs[pair, 0]], block[pairs[pair, 1]])
        decay = min(max(1 - further / (adjacent + 1e-300), 0.0), 1.0)
        shrinkage = max(1 - least * least * squares / (adjacent * adjacent + 1e-300), 0.0)  # the nonnegative garrote
        out[pair] = adjacent * (1 + beyond * decay) * shrinkage


@summing
def _lagged_sums(f: np.ndarray, g: np.ndarray) -> tuple[float, float, float]:
    """Of the products one place apart, and two; and of the squares of the first."""
    adjacent = further = squares = 0.0
    f1, g1, f2, g2 = f[1:], g[1:], f[2:], g[2:]
    for place in range(len(f2)):
        product = (f[place] * g1[place] + f1[place] * g[place]) / 2
        adjacent, squares = adjacent + product, squares + product * product
        further += (f[place] * g2[place] + f2[place] * g[place]) / 2
    return adjacent, further, squares
