"""The little of Z that the information between residuals must still be conditioned on."""

import numpy as np
from scipy.special import chdtri

from cmitest._data.columns import Column
from cmitest._regression.fit import Fit
from cmitest._statistics.features import modifiers_of
from cmitest._statistics.size.link import unexplained
from cmitest._statistics.size.sides import standardized

# Change answers. Set on the models of benchmarks/known_sizes.py.
MAX_LOCATIONS, MAX_MODIFIERS = 3, 2  # each further column costs more in bias than it is likely to bring
MAX_COVARIATES = 32  # it bounds the time
MAX_TRENDS = 3  # of each side, whose products are searched for a modifier
FALSE_MODIFIER = 0.02  # the chance of taking one where the link is the same at every Z
BEYOND_CHANCE = 3.0  # how many times its share by chance a location must explain


def locations(fit: Fit) -> np.ndarray:
    """The principal components of the discrete targets' fitted values and spreads, in units of the noise.

    Such a target enters the estimate as it is, so it still depends on Z through these.
    """
    n, discrete = fit.basis.n, [target for target in fit.x + fit.y if target.discrete]
    fitted = [target.location for target in discrete]
    fitted += [
        np.log(target.spread) for target in discrete if target.spread is not None and len(target.column.counts) > 2
    ]
    if not fitted:
        return np.empty((0, n))
    centred = np.array(fitted) - np.mean(fitted, axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / n)
    kept = variances > BEYOND_CHANCE * (n - fit.basis.freedom) / n
    components: np.ndarray = axes.T[kept][::-1][:MAX_LOCATIONS] @ centred
    return components


def modifiers(fit: Fit, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> np.ndarray:
    """What the link changes with, chosen forward by score tests: columns of Z, a sum of them, or fitted values.

    `x` and `y` are the two sides' scores. What changes only with the columns in `given` is passed over.
    """
    n = fit.basis.n
    fitted = [target.location for target in fit.x[:MAX_TRENDS] + fit.y[:MAX_TRENDS] if target.explained]
    if not fit.z:
        return np.empty((0, n))
    products = standardized(_products(x[:MAX_TRENDS], y[:MAX_TRENDS]))
    covariates = standardized(np.array([each for column in fit.z for each in _covariates(column)][:MAX_COVARIATES]))
    index = products[:1] - unexplained(products[:1], covariates)
    candidates = standardized(np.array([*covariates, *fitted, *index]))
    shapes, threshold = _shapes(candidates), chdtri(2 * len(products), FALSE_MODIFIER / len(candidates))
    chosen: list[int] = []
    while len(chosen) < MAX_MODIFIERS:
        if len(known := _shapes(np.concatenate((given, candidates[chosen])))):
            products, shapes = (unexplained(block, known) for block in (products, shapes))
        squares = (shapes * shapes) @ (products * products).T
        evidence = ((shapes @ products.T) ** 2 / (squares + 1e-6 * n)).reshape(2, len(candidates), -1).sum(axis=(0, 2))
        evidence[-1] -= chdtri(len(covariates), FALSE_MODIFIER)  # what fitting the index can bring by chance
        if evidence.max() < threshold:
            break
        chosen.append(int(evidence.argmax()))
    return candidates[chosen]


def _covariates(column: Column) -> list[np.ndarray]:
    return modifiers_of(column)[: None if column.nominal else 1]


def _shapes(block: np.ndarray) -> np.ndarray:
    """A slope for each row, and then a bend for each."""
    return standardized(np.concatenate((block, np.abs(block))))


def _products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Products whose means move with the link: the Gaussian score of each correlation, and three for curves."""
    both = np.concatenate((x, y))
    partial = standardized(np.linalg.inv(both @ both.T / both.shape[1] + 1e-6 * np.eye(len(both))) @ both)
    a, b = standardized(np.abs([x[0], y[0]]))
    return np.array([*(f * g for f in partial[: len(x)] for g in partial[len(x) :]), a * y[0], x[0] * b, a * b])
