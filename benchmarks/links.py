"""Kinds of dependence on which power is scored. These models, as in `models.py`, ignore the coupling."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.models import index


def _standard(values):
    return (values - values.mean()) / values.std()


def _blend(signal, noise, correlation):
    return correlation * signal + np.sqrt(1 - correlation**2) * noise


# How Z acts: its width, and the means of X and of Y.
BACKGROUNDS = {
    "no_z": (0, lambda z: (0, 0)),
    "unrelated": (3, lambda z: (0, 0)),
    "linear": (3, lambda z: (index(z), index(z))),
    "tight": (3, lambda z: (5 * index(z), 5 * index(z))),
    "curved": (4, lambda z: (z[:, 0] ** 2 + z[:, 1], 2 * np.sin(2 * z[:, 0]) + z[:, 1])),
}

# The noise of Y, from the noise u of X, a fresh noise e, X and Z.
KINDS = {
    "agree": lambda u, e, x, z: _blend(u, e, 0.17),
    "oppose": lambda u, e, x, z: _blend(u, e, -0.17),
    "oppose_strong": lambda u, e, x, z: _blend(u, e, -0.5),
    "square": lambda u, e, x, z: _blend(_standard(u * u), e, 0.25),
    "spread": lambda u, e, x, z: e * np.exp(0.2 * u),
    "volatility": lambda u, e, x, z: e * np.exp(0.35 * abs(u)) / 1.35,
    "wave": lambda u, e, x, z: _blend(_standard(np.sin(5 * u)), e, 0.45),
    "of_x": lambda u, e, x, z: _blend(_standard(np.cos(3 * _standard(x))), e, 0.35),
    "flip": lambda u, e, x, z: _blend(u, e, 0.3 * np.sign(z[:, 0])),
    "corner": lambda u, e, x, z: _blend(u, e, np.where(z[:, 1] > 0.85, 0.6, 0)),
}
_WITHOUT_Z = {"agree", "square", "spread", "volatility", "wave"}


def _cell(background, kind):
    width, means = BACKGROUNDS[background]

    def draw(n, coupling, rng):
        z, (u, e) = rng.normal(size=(n, width)), rng.normal(size=(2, n))
        of_x, of_y = means(z)
        return of_x + u, of_y + KINDS[kind](u, e, of_x + u, z), z

    return draw


GRID = {
    (background, kind): _cell(background, kind)
    for background in BACKGROUNDS
    for kind in KINDS
    if background != "no_z" or kind in _WITHOUT_Z
}

FURTHER = {}


def _further(equations):
    """Add a kind. Z acts on X by `a` and on Y by `b`; u and e are noises."""

    def draw(n, coupling, rng):
        z, (u, e) = rng.normal(size=(n, 3)), rng.normal(size=(2, n))
        a, b = 0.8 * z[:, 0] + np.tanh(z[:, 1]), 0.6 * z[:, 0] + 0.5 * abs(z[:, 1]) - 0.4 * z[:, 2]
        x, y, *given = equations(a, b, u, e, z, rng)
        return x, y, given[0] if given else z

    FURTHER[equations.__name__] = draw
    return equations


@_further
def skew(a, b, u, e, z, rng):
    return a + u, b + _blend(np.sign(u) * (rng.exponential(size=len(u)) - 1), e, 0.85)


@_further
def splitting(a, b, u, e, z, rng):
    """One mode becomes two, with the same mean and variance."""
    return a + u, b + _blend(rng.choice([-1, 1], len(u)), e, 0.95 * (u > 0))


@_further
def circle(a, b, u, e, z, rng):
    angle = rng.uniform(0, 2 * np.pi, len(u))
    return a + 1.3 * np.cos(angle) + 0.6 * u, b + 1.3 * np.sin(angle) + 0.6 * e


@_further
def hidden_sign(a, b, u, e, z, rng):
    return a + u, b + _blend(u, e, rng.choice([-0.55, 0.55], len(u)))


@_further
def threshold(a, b, u, e, z, rng):
    return a + u, b + 0.8 * (a + u > 2) + e


@_further
def sawtooth(a, b, u, e, z, rng):
    return a + u, b + 1.2 * ((a + u) % 1.5) + e


@_further
def shared_shocks(a, b, u, e, z, rng):
    shock = 3 * rng.normal(size=len(u)) * (rng.random(len(u)) < 0.04)
    return a + u + shock, b + e + shock


@_further
def slope_by_product(a, b, u, e, z, rng):
    return a + u, b + 0.35 * z[:, 1] * z[:, 2] * u + e


@_further
def multiplicative(a, b, u, e, z, rng):
    return np.exp(a + u), np.exp(b + 0.15 * (a + u) + e)


@_further
def two_columns(a, b, u, e, z, rng):
    other = rng.normal(size=len(u))
    return np.c_[a + u, other - a], b + 0.35 * u * other + e


@_further
def treatment_by_dose(a, b, u, e, z, rng):
    treated = rng.random(len(u)) < expit(a)
    return treated, b + treated * (0.25 + 0.3 * z[:, 2]) + e


@_further
def spread_by_category(a, b, u, e, z, rng):
    level = np.digitize(a + u, [-1, 0, 1])
    return np.array(list("cadb"))[level], b + np.array([1, 1.4, 0.8, 1.1])[level] * e


@_further
def counts(a, b, u, e, z, rng):
    return a + u, rng.poisson(np.exp(0.5 * b + 0.2 * abs(a + u) - 0.3))


@_further
def choice(a, b, u, e, z, rng):
    appeal = np.c_[b, -b, 0.7 * np.cos(1.5 * (a + u))] + rng.gumbel(size=(len(u), 3))
    return a + u, np.array(list("pqr"))[appeal.argmax(axis=1)]


@_further
def parity(a, b, u, e, z, rng):
    x, switch = a + u > 0, z[:, 2] > 0
    return x, b + 0.5 * (x ^ switch) + e > 0.6, pd.DataFrame(z[:, :2]).assign(switch=switch)


@_further
def hurdle(a, b, u, e, z, rng):
    """An ordinal X acts on whether Y is zero, and not on its size."""
    rating = np.clip(np.round(a + u), -2, 2)
    return rating, (rng.random(len(u)) < expit(0.35 * rating)) * np.exp(0.5 * (b + e))


# The term of Y, from X, a column w of Z and a noise e.
_MODIFIED = {
    "sign of a square": lambda x, w, e: 0.4 * np.sign(w) * _standard(x * x) + e,
    "sign of a wave": lambda x, w, e: 0.4 * np.sign(w) * _standard(np.sin(2 * x)) + e,
    "size of a square": lambda x, w, e: 0.8 * expit(3 * w - 2) * _standard(x * x) + e,
    "size of a wave": lambda x, w, e: 0.8 * expit(3 * w - 2) * _standard(np.sin(2 * x)) + e,
    "spread rises with X": lambda x, w, e: np.exp(0.25 * x) * e,
    "spread rises with its size": lambda x, w, e: (0.6 + 0.4 * abs(x)) * e,
}


def _among(width, term):
    def draw(n, coupling, rng):
        z, (u, e) = rng.normal(size=(n, width)), rng.normal(size=(2, n))
        x = 0.6 * index(z[:, :3]) + 0.8 * u
        return x, index(z[:, 1:4]) + term(x, z[:, -1], e), z

    return draw


MODIFIED = {f"{name}, {width} in Z": _among(width, term) for name, term in _MODIFIED.items() for width in (5, 10)}
