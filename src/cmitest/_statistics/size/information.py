"""The information between what Z leaves of X and of Y, as a term for each row.

Neighbours underestimate a strong link, the more so in many dimensions. So a regression of one side on the
other takes out as much as it can, and they measure the rest. The sum is the same whatever the regression finds.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from cmitest._data.columns import normal_quantiles, ranks_from
from cmitest._knn.pointwise import pointwise_cmi
from cmitest._regression.fit import Fit
from cmitest._rows.units import Units
from cmitest._runtime.threads import Report, weighted
from cmitest._statistics.size.conditions import locations, modifiers
from cmitest._statistics.size.link import Link, blur, fit_link, unexplained
from cmitest._statistics.size.sides import Side, mixed_coordinates, normal_scores, standardized

# Change answers. Set on the models of benchmarks/known_sizes.py.
NEIGHBOURS = 8  # more would narrow the interval near 0, and miss more of a fine structure
SMOOTHER = 3  # times as many for the information with the conditions alone, which is slight
JITTER = 1e-3  # breaks ties: far above the rounding of a fit, and it hides no link under 6 nats


class Information(NamedTuple):
    terms: np.ndarray  # in the order of the units
    blur: float  # what the error of the fit on Z is reckoned to have taken from their mean
    fitted: float  # that error's variance, as a share of the noise's


@dataclass(frozen=True)
class Neighbours:
    """The nearest-neighbour estimator for rows in these units."""

    units: Units
    rng: np.random.Generator
    threads: int
    report: Report

    def terms(self, x: np.ndarray, y: np.ndarray, given: np.ndarray, k: int = NEIGHBOURS) -> np.ndarray:
        found, (parts, design_effect) = np.empty(x.shape[1]), self.units.subsamples(self.rng)
        for rows, barred in parts:
            others = barred.shape[1] - int((barred[1] - barred[0]).max())
            count = max(min(round(k * design_effect), others // 4), 1)
            report = weighted(self.report, 1 / len(parts))
            found[rows] = pointwise_cmi(x[:, rows], y[:, rows], given[:, rows], count, barred, self.threads, report)
        return found

    def for_share(self, share: float) -> Neighbours:
        """For work that is this share of the progress."""
        return replace(self, report=weighted(self.report, share))


def information(fit: Fit, x: Side, y: Side, neighbours: Neighbours) -> Information:
    """Terms whose mean estimates I(X; Y | Z)."""
    n, rng = fit.basis.n, neighbours.rng
    fitted, located = (n - 1 - fit.basis.freedom) / n, locations(fit)
    given = np.concatenate((located, modifiers(fit, x.scores, y.scores, located)))

    def arranged(*blocks: np.ndarray) -> list[np.ndarray]:
        return [(block + JITTER * rng.random(block.shape))[:, neighbours.units.order] for block in blocks]

    if x.continuous and y.continuous:
        causes, effects, given = arranged(x.light_tailed(), y.light_tailed(), given)
        return _by_regression(causes, effects, given, fitted, neighbours)
    first, second, given = arranged(*mixed_coordinates(x, y, located), given)
    return Information(neighbours.terms(first, second, given), 0.0, fitted)


def _by_regression(
    x: np.ndarray, y: np.ndarray, given: np.ndarray, fitted: float, neighbours: Neighbours
) -> Information:
    """By the chain rule over the narrower side, or else the one that the other explains better."""
    design_effect = neighbours.units.design_effect
    options = [(a, b, fit_link(b[0], a, given, design_effect)) for a, b in ((x, y), (y, x)) if len(a) >= len(b)]
    x, y, link = max(options, key=lambda option: option[2].gain)
    terms, lost, column = np.zeros(x.shape[1]), 0.0, y[0]
    for place in range(len(y)):
        if place:
            given = np.concatenate((given, y[place - 1 : place]))
            column = standardized(unexplained(y[[place]], given))[0]
            link = fit_link(column, x, given, design_effect)
        terms += _one_column(column, x, given, link, neighbours.for_share(1 / len(y)))
        lost += blur(link, column, x, given, design_effect, fitted)
    return Information(terms, lost, fitted)


def _one_column(y: np.ndarray, x: np.ndarray, given: np.ndarray, link: Link, neighbours: Neighbours) -> np.ndarray:
    """With E the link's errors, I(X; Y | W) = H(Y) - H(E) - mean log spread + I(X; E | W) + I(W; E) - I(W; Y)."""
    design_effect, errors = neighbours.units.design_effect, normal_scores(link.errors)[None]
    terms = surprisal(y, design_effect) - surprisal(link.errors, design_effect) - np.log(link.spread)
    terms += np.log1p(-min((len(x) - 1) / len(y), 0.5)) / 2  # columns gain by chance, unseen by neighbours in as many
    if len(given):
        neighbours = neighbours.for_share(1 / 3)
        for sign, values in (1, errors), (-1, normal_scores(y)[None]):
            terms += sign * neighbours.terms(given, values, given[:0], SMOOTHER * NEIGHBOURS)
    total: np.ndarray = terms + neighbours.terms(x, errors, given)
    return total


def surprisal(values: np.ndarray, design_effect: float) -> np.ndarray:
    """Minus the log density of each value, up to a constant. They have mean 0 and variance 1.

    It is the normal law's, corrected by Vasicek's spacings against those of normal quantiles. No law of
    that variance has more entropy, so a correction that would say otherwise is left out.
    """
    n, order = len(values), values.argsort()
    reach = max(min(round((n * design_effect) ** 0.5 / 2), n // 4), 1)
    low, high = np.maximum(np.arange(-reach, n - reach), 0), np.minimum(np.arange(reach, n + reach), n - 1)
    ascending, normal = values[order], normal_quantiles(n)
    spans = np.arange(1, 2 * reach + 1)
    unbiased = (np.log(spans) - digamma(spans))[high - low - 1]  # the log of a random spacing falls short by this
    spacings = (ascending[high] - ascending[low] + 1e-12) / (normal[high] - normal[low])
    corrected = np.log(spacings) + unbiased + normal * normal / 2
    found: np.ndarray = corrected[ranks_from(order)] if corrected.mean() < 0.5 else values * values / 2
    return found
