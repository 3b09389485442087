"""True nulls drawn by a generator, so that no design can have been fitted to them. They ignore the coupling."""

import numpy as np
import pandas as pd

from benchmarks.models import ORDINARY


def _curve(values, rng):
    """A random smooth function of one column, with unit variance."""
    frequencies, phases = rng.normal(0, rng.uniform(0.5, 2), 4), rng.uniform(0, 2 * np.pi, 4)
    curve = np.cos(np.outer(values, frequencies) + phases) @ rng.normal(size=4) + rng.normal() * values
    return (curve - curve.mean()) / curve.std()


def _surface(z, rng):
    """A sum of up to four terms, each a product of the curves of up to three columns."""
    total = np.zeros(len(z))
    for _ in range(rng.integers(1, 5)):
        columns = rng.permutation(z.shape[1])[: rng.choice([1, 2, 3], p=[0.5, 0.35, 0.15])]
        total += rng.normal() * np.prod([_curve(z[:, column], rng) for column in columns], axis=0)
    return total / total.std()


def smooth_null(width):
    """Half of the time X and Y have the same surface, where an error of the fit does the most harm."""

    def draw(n, coupling, rng):
        z = rng.normal(size=(n, width))
        first = _surface(z, rng)
        second = first if rng.random() < 0.5 else _surface(z, rng)
        return (*(mean + rng.uniform(0.1, 1) * rng.normal(size=n) for mean in (first, second)), z)

    return draw


SMOOTH = {f"{width} in Z": smooth_null(width) for width in range(1, 7)}


def _continuous(mean, rng):
    return mean + rng.normal(size=len(mean))


def _heavy(mean, rng):
    noise = rng.standard_t(rng.choice([1, 2, 3]), len(mean))
    return mean + (noise if rng.random() < 0.7 else rng.lognormal(0, 1.5, len(mean)))


def _rare_event(mean, rng):
    return rng.random(len(mean)) < rng.uniform(0.01, 0.08) * (1 + np.tanh(mean))


def _rare_levels(mean, rng):
    appeal = np.log([0.6, 0.3, 0.04, 0.03, 0.02, 0.01]) + np.outer(mean, rng.normal(0, 0.5, 6))
    return pd.Categorical((appeal + rng.gumbel(size=appeal.shape)).argmax(axis=1))


def _sparse_counts(mean, rng):
    return rng.poisson(0.15 * (1 + np.tanh(mean)))


def _small_null(x_of, y_of):
    """On 0 to 3 columns of Z, and between a quarter of `n` and `n` rows."""

    def draw(n, coupling, rng):
        z = rng.normal(size=(rng.integers(n // 4, n + 1), rng.integers(4)))
        mean = z @ rng.normal(0, 0.6, z.shape[1])
        return x_of(mean, rng), y_of(mean, rng), z

    return draw


def _any_ordinary(n, coupling, rng):
    return rng.choice(list(ORDINARY.values()))(n, 0, rng)


SMALL = {
    "ordinary": _any_ordinary,
    "normal": _small_null(_continuous, _continuous),
    "heavy tails": _small_null(_heavy, _heavy),
    "rare event, heavy tail": _small_null(_rare_event, _heavy),
    "rare events": _small_null(_rare_event, _rare_event),
    "rare levels, normal": _small_null(_rare_levels, _continuous),
    "rare levels": _small_null(_rare_levels, _rare_levels),
    "sparse counts": _small_null(_sparse_counts, _sparse_counts),
}
