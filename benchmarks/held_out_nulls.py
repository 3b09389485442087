"""True nulls that played no part in the design or its constants. Never tune anything on them.

They are models as in `models.py`, and ignore the coupling.
"""

import numpy as np
from scipy.special import expit

NULLS = {}


def _null(equations):
    """`equations` gives X and Y as the two rows of one array, and then Z."""

    def draw(n, coupling, rng):
        (x, y), z = equations(n, rng)
        return x, y, z

    NULLS[equations.__name__] = draw
    return equations


@_null
def weakest_part(n, rng):
    z = rng.normal(size=(n, 4))
    return 1.5 * z.min(axis=1) - rng.gumbel(0, 0.8, (2, n)), z


@_null
def body_mass(n, rng):
    """Both follow a ratio of two correlated columns."""
    height, age = rng.normal(1.7, 0.1, n), rng.integers(18, 80, n)
    weight = height**2 * rng.lognormal(3.2, 0.17, n)
    risk = (weight / height**2 - 23) ** 2 / 40 + age / 30
    return risk + rng.laplace(0, 0.8, (2, n)), np.c_[height, weight, age]


@_null
def wind(n, rng):
    """Both are downwind of one source, and the bearing wraps at 360 degrees."""
    bearing, speed = rng.uniform(0, 360, n), 6 * rng.weibull(2, n)
    plume = np.exp(2 * (np.cos(np.radians(bearing - 350)) - 1)) * np.sqrt(speed)
    return (0.5 + plume) * rng.lognormal(0, 0.5, (2, n)), np.c_[bearing, speed]


@_null
def clusters(n, rng):
    """Z falls into eight clumps, each with its own means."""
    clump = rng.integers(8, size=n)
    z = 3 * rng.normal(size=(8, 5))[clump] + 0.4 * rng.normal(size=(n, 5))
    return rng.normal(size=8)[clump] + rng.normal(size=(2, n)), z


@_null
def spiral(n, rng):
    """Both follow the distance along a rolled-up sheet."""
    turn = rng.uniform(1.5 * np.pi, 4.5 * np.pi, n)
    return turn / 3 + rng.normal(size=(2, n)), np.c_[turn * np.cos(turn), turn * np.sin(turn), rng.uniform(0, 20, n)]


@_null
def pass_rates(n, rng):
    """Two shares with one small denominator."""
    pupils, wealth = 2 + rng.geometric(0.08, n), rng.normal(size=n)
    return rng.binomial(pupils, expit(1 + wealth), (2, n)) / pupils, np.c_[pupils, wealth]


@_null
def tariff(n, rng):
    """Both follow a benefit that tapers with income, by a rule for each size of family."""
    income, children, rent = rng.lognormal(3.4, 0.6, n), rng.poisson(1.2, n), rng.gamma(5, 2, n)
    benefit = np.clip(5 * children + np.minimum(rent, 12) - 0.4 * np.maximum(income - 15, 0), 0, 22)
    return benefit + 4 * rng.standard_t(5, (2, n)), np.c_[income, children, rent]


@_null
def questionnaire(n, rng):
    """Two five-point answers follow the total of eight others."""
    items = np.clip(np.round(3 + rng.normal(size=(n, 1)) + rng.normal(size=(n, 8))), 1, 5)
    return np.digitize(1.5 * items.mean(axis=1) + rng.logistic(size=(2, n)), [2.5, 4, 5, 6.5]), items


@_null
def refusals(n, rng):
    """A refused answer is coded -99, and those who refuse differ."""
    answers, refused = rng.normal(size=(n, 3)), rng.random((n, 3)) < 0.1
    mean = np.where(refused, 1.5, answers) @ [1, 0.7, -0.5]
    return mean + rng.uniform(-1.7, 1.7, (2, n)), np.where(refused, -99, answers)


@_null
def mixture(n, rng):
    """Z is shares that sum to 1. Two waiting times grow longer and more regular with their diversity."""
    z = rng.dirichlet(np.full(5, 0.7), n)
    return rng.gamma(1 / (z**2).sum(axis=1) ** 2, size=(2, n)), z
