"""Models, as in `models.py`, of tables that are easy to get wrong. They ignore the coupling, and shaped the design."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit


def _categories(codes):
    return pd.DataFrame(codes).astype("category")


def _filtered(n, coefficients, rng):
    values = lfilter([1], np.r_[1, -np.asarray(coefficients)], rng.normal(size=n + 300))[300:]
    return values / values.std()


def expanded_counts(n, coupling, rng):
    z = rng.integers(4, size=n)
    x = rng.random(n) < 0.3 + 0.1 * z
    y = rng.random(n) < expit(x - 1 + z / 4)
    order = np.lexsort((y, x, z))
    return x[order], y[order], _categories(z[order])


def paired(n, coupling, rng):
    subject, x = np.arange(n // 2).repeat(2), np.tile([0, 1], n // 2)
    return x, 2 * rng.normal(size=n // 2)[subject] + 0.5 * x + rng.normal(size=len(x)), _categories(subject)


def factorial(n, coupling, rng):
    a, b, c, _ = np.indices((3, 4, 2, n // 24)).reshape(4, -1)
    return pd.Categorical(b), a + b + c + rng.normal(size=len(a)), _categories(np.c_[a, c])


def sorted_by_two_keys(n, coupling, rng):
    group, x = rng.integers(2, size=n), rng.normal(size=n)
    order = np.lexsort((x, group))
    return x[order], (x + group + rng.normal(size=n))[order], _categories(group[order])


def raters(n, coupling, rng):
    x = rng.integers(2, size=n)
    return x, np.where(rng.random(n) < 0.9, x, 1 - x), rng.integers(20, size=n)


def postcode_and_region(n, coupling, rng):
    x = rng.integers(50, size=n)
    return pd.Categorical(x), pd.Categorical(x % 5), np.empty((n, 0))


def unit_and_year(n, coupling, rng):
    unit, year = np.indices((n // 40, 40)).reshape(2, -1)
    shared = rng.normal(size=n // 40)[unit] + rng.normal(size=40)[year]
    x = shared + rng.normal(size=len(unit))
    return x, shared + x + rng.normal(size=len(unit)), _categories(np.c_[unit, year])


# True links, in rows that look like a series or like copies, each with its number of rows.
LINKS = {
    expanded_counts: 500,
    paired: 200,
    factorial: 120,
    sorted_by_two_keys: 200,
    raters: 500,
    postcode_and_region: 500,
    unit_and_year: 1600,
}


def latent_class(n, coupling, rng):
    z = rng.normal(size=(n, 2))
    return *(4 * (rng.random((2, n)) < expit(z[:, 0])) + z[:, 1] + 0.5 * rng.normal(size=(2, n))), z


def shared_censoring(n, coupling, rng):
    z, end = rng.normal(size=(n, 2)), rng.uniform(0.2, 3, n)
    return *np.minimum(rng.exponential(np.exp(0.5 * z[:, 0]), (2, n)), end), np.c_[z, end]


def county_counts(n, coupling, rng):
    people, w = np.exp(10 + 1.5 * rng.normal(size=n)).round(), rng.normal(size=n)
    return *rng.poisson(people * 1e-3 * np.exp(0.3 * w), (2, n)), np.c_[people, w]


def site_slopes(n, coupling, rng):
    site, w = rng.integers(40, size=n), rng.normal(size=n)
    return *(rng.normal(size=40)[site] * w + rng.normal(size=(2, n))), _categories(site).assign(w=w)


def cell_means(n, coupling, rng):
    z = rng.integers(3, size=(n, 5))
    return *(rng.normal(size=243)[z @ 3 ** np.arange(5)] + rng.normal(size=(2, n))), _categories(z)


def drift(n, coupling, rng):
    return *(2 * rng.normal(size=(2, n)).cumsum(axis=1) / n**0.5 + rng.normal(size=(2, n))), rng.normal(size=n)


def volatility(n, coupling, rng):
    return [np.exp(0.7 * _filtered(n, [0.98], rng)) * rng.normal(size=n) for _ in "xyz"]


def seasonal_memory(n, coupling, rng):
    return *(_filtered(n, [0] * 11 + [0.8], rng) for _ in "xy"), rng.normal(size=n)


INDEPENDENT = {m.__name__: m for m in (latent_class, shared_censoring, county_counts, site_slopes, cell_means)}
DEPENDENT = {m.__name__: m for m in (drift, volatility, seasonal_memory)}
