"""Kinds of dependence that played no part in the design or its constants. Never tune anything on them.

A kind gives X and Y, and the feature of each that carries the link. Its strength is set with no test: the model's
coupling is the correlation of those two features given Z. So a test that was told the features and the effect of Z
would have a t of about the coupling times the root of the rows.
"""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

LINKS = {}


def _covariates(n, rng):
    """Two correlated normals, a uniform and a skewed column."""
    first, second = rng.normal(size=(2, n))
    return np.c_[first, 0.5 * first + 0.87 * second, rng.uniform(-1.7, 1.7, n), rng.gamma(3, 0.58, n)]


def _draw(kind, strength, z, rng):
    a = 0.6 * z[:, 0] + 0.4 * z[:, 2] + 0.5 * np.log(z[:, 3])
    b = np.logaddexp(0, 1.5 * z[:, 1]) - 0.9 + 0.3 * z[:, 2] * z[:, 0] - 0.3 * (z[:, 3] - 1.7)
    return kind(strength, a, b, *rng.normal(size=(2, len(z))), z, rng)


@cache
def strength_of(kind, correlation):
    """Two draws on the same Z differ by noise alone, so the correlation of their differences is that given Z."""

    def excess(strength):
        rng = np.random.default_rng(0)
        z = _covariates(40_000, rng)
        first, second = (np.array(_draw(kind, strength, z, rng)[2:], float) for _ in range(2))
        return abs(np.corrcoef(first - second)[0, 1]) - correlation

    return brentq(excess, 0, 10, xtol=1e-3) if correlation else 0


def _link(kind):
    """Z acts on X by `a` and on Y by `b`; u and e are noises. At strength `s` = 0 there is no link."""

    def draw(n, coupling, rng):
        z = _covariates(n, rng)
        return *_draw(kind, strength_of(kind, coupling), z, rng)[:2], z

    LINKS[kind.__name__] = draw
    return kind


@_link
def saturating_dose(s, a, b, u, e, z, rng):
    dose = np.exp(a + u)
    bound = dose**2 / (0.25 + dose**2)
    return dose, (y := b + s * bound + e), bound, y


@_link
def narrow_window(s, a, b, u, e, z, rng):
    window = np.exp(-3 * (a + u - 0.7) ** 2)
    return a + u, (y := b + s * window + e), window, y


@_link
def censored_survival(s, a, b, u, e, z, rng):
    lifetime = rng.weibull(1.5, len(u)) * np.exp(0.4 * b - 0.1 * s * (a + u))
    return a + u, (y := np.minimum(lifetime, rng.uniform(0.5, 3, len(u)))), u, y


@_link
def bottleneck(s, a, b, u, e, z, rng):
    """Demand beyond the supply X is partly lost."""
    return a + u, (y := b + e - 0.1 * s * np.maximum(b + e - a - u, 0)), u, y


@_link
def phase_locking(s, a, b, u, e, z, rng):
    x = (a + 2 * u) % (2 * np.pi)
    y = (x + b + rng.vonmises(0, s, len(u))) % (2 * np.pi)
    return x, y, np.cos(x), np.cos(y - b)


@_link
def contamination(s, a, b, u, e, z, rng):
    """X sets how often Y has a gross error, of either sign."""
    gross = rng.random(len(u)) < expit(s * (a + u) - 2)
    error = e + gross * rng.choice([-1, 1], len(u)) * rng.uniform(3, 8, len(u))
    return a + u, b + error, u, abs(error) > 2.7


@_link
def heaping(s, a, b, u, e, z, rng):
    """X sets how often Y is reported as a round number."""
    rounded = rng.random(len(u)) < expit(s * (a + u))
    return a + u, np.where(rounded, 2 * np.round((b + e) / 2), b + e), u, rounded


@_link
def shares(s, a, b, u, e, z, rng):
    """Two parts of a whole, whose fixed remainder shrinks with the strength."""
    parts = np.exp(0.5 * np.array([a + u, b + e]))
    x, y = parts / (1 + s * parts.sum(axis=0))
    return x, y, np.log(x), np.log(y)


@_link
def selection(s, a, b, u, e, z, rng):
    """Of twelve applicants one is seen, who tends to excel at either X or Y."""
    talents = rng.normal(size=(len(u), 12, 2))
    merit = s * talents.max(axis=2) + rng.gumbel(size=(len(u), 12))
    u, e = talents[np.arange(len(u)), merit.argmax(axis=1)].T
    return a + u, b + e, u, e


@_link
def one_bad_batch(s, a, b, u, e, z, rng):
    batch = np.floor(1.5 * (a + u)).astype(int) % 9
    return np.array(list("ecagibhdf"))[batch], (y := b - s * (batch == 2) + e), batch == 2, y


@_link
def distance_to_source(s, a, b, u, e, z, rng):
    place = np.c_[a + u, z[:, 1] / 2 + rng.normal(size=len(u))]
    exposure = 1 / (1 + ((place - [0.5, -0.3]) ** 2).sum(axis=1))
    return place, (y := b + s * exposure + e), exposure, y


@_link
def undercutting(s, a, b, u, e, z, rng):
    """A sale is likelier if the price X is under a rival's, which is a column of Z."""
    cheaper = a + u < z[:, 2]
    return a + u, (sold := rng.random(len(u)) < expit(b + s * (cheaper - 0.5))), cheaper, sold
