"""What Z leaves of X and of Y, on the scales that the estimate takes."""

from typing import NamedTuple

import numpy as np

from cmitest._data.columns import Column, normal_quantiles, ranks_from, ranks_of
from cmitest._regression.fit import Fit, Residuals
from cmitest._statistics.size.link import SPREAD_GAIN, slopes, unexplained

# Change answers. Set on the models of benchmarks/known_sizes.py.
NORMAL_ENOUGH = 0.9  # the correlation with their normal scores from which residuals are taken as they are
BLURRED, MOST_BLUR = 100.0, 0.1  # times the chance of a tie, and at most; in standard deviations
APART = 4.0  # standard deviations between the levels of a category


class Side(NamedTuple):
    """Arrays are `[target, row]`, at mean 0 and variance 1."""

    targets: list[Residuals]
    residuals: np.ndarray
    scores: np.ndarray  # their normal scores, unless the target is discrete

    @property
    def continuous(self) -> bool:
        return not any(target.discrete for target in self.targets)

    def light_tailed(self) -> np.ndarray:
        """The residuals, which keep a sum a sum, or their scores where ties or outliers would mislead a regression."""
        normality = np.einsum("tn,tn->t", self.residuals, self.scores) / self.scores.shape[1]
        usable = (normality > NORMAL_ENOUGH) & [not target.column.tied for target in self.targets]
        return np.where(usable[:, None], self.residuals, self.scores)


def sides_of(fit: Fit, rng: np.random.Generator) -> tuple[Side, Side]:
    targets, split = fit.x + fit.y, len(fit.x)
    residuals = _residuals(targets)
    for row, target in zip(residuals, targets, strict=True):
        if target.column.tied and not target.discrete:  # its exact value could show Z, so blur neighbouring values
            ties = target.column.counts @ (target.column.counts - 1) / len(row) ** 2
            row += min(BLURRED * ties, MOST_BLUR) * rng.normal(size=len(row))
    scores = _scores(targets, residuals)
    return Side(fit.x, residuals[:split], scores[:split]), Side(fit.y, residuals[split:], scores[split:])


def mixed_coordinates(x: Side, y: Side, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A coordinate for each column, where some are discrete. Those enter as they are: their residuals would show Z.

    A continuous target gets back the part of its fit that came through them, as a function of `given`. Each level
    then shifts it by the same amount at every Z.
    """
    targets, split = x.targets + y.targets, len(x.targets)
    residuals, scores = np.concatenate((x.residuals, y.residuals)), np.concatenate((x.scores, y.scores))
    discrete = np.array([target.discrete for target in targets])
    if len(given) and not discrete.all():
        weights = slopes(residuals[~discrete], residuals[discrete])
        shifts = weights @ np.array([target.location for target in targets if target.discrete])
        residuals[~discrete] += shifts - unexplained(shifts, given)
        scores = _scores(targets, residuals)
    return _by_column(x.targets, scores[:split]), _by_column(y.targets, scores[split:])


def standardized(block: np.ndarray) -> np.ndarray:
    """Each row at mean 0 and variance 1, or 0 if it is constant."""
    block = block - block.sum(axis=1, keepdims=True) / block.shape[1]
    scaled: np.ndarray = block / (np.sqrt(np.einsum("fn,fn->f", block, block) / block.shape[1])[:, None] + 1e-12)
    return scaled


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Of values with no ties."""
    return normal_quantiles(len(values))[ranks_from(values.argsort())]


def _scores(targets: list[Residuals], residuals: np.ndarray) -> np.ndarray:
    quantiles = normal_quantiles(residuals.shape[1])
    pairs = zip(targets, residuals, strict=True)
    return np.array([row if t.discrete else quantiles[ranks_of(row, t.column)] for t, row in pairs])


def _residuals(targets: list[Residuals]) -> np.ndarray:
    """Over their spreads only if a joint normal law fits clearly better so."""
    divided = np.array([target.values for target in targets], float)
    if all(target.spread is None or target.discrete for target in targets):
        return standardized(divided)
    n = divided.shape[1]
    spreads = np.array([np.ones(n) if t.spread is None or t.discrete else t.spread for t in targets])
    plain = divided * spreads
    gain = n * (_log_volume(plain) - _log_volume(divided)) - np.log(spreads).sum()
    return standardized(divided if gain > SPREAD_GAIN else plain)


def _log_volume(block: np.ndarray) -> float:
    gram = block @ block.T
    return float(np.linalg.slogdet(gram + 1e-9 * np.diag(gram.diagonal()))[1]) / 2


def _by_column(targets: list[Residuals], scores: np.ndarray) -> np.ndarray:
    columns = {target.column: (target.discrete, row) for target, row in zip(targets, scores, strict=True)}
    return np.array([_levels(column) if discrete else row for column, (discrete, row) in columns.items()])


def _levels(column: Column) -> np.ndarray:
    return APART * column.levels if column.nominal or len(column.counts) == 2 else column.scales.normal_scores
