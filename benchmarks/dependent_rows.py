"""Models, as in `models.py`, whose rows depend on each other or come in some order."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.models import index, model, noises


def autoregress(innovations, coefficient=0.9):
    """AR(1) series of unit variance along the first axis, with no warm-up needed."""
    start = coefficient * innovations[:1]
    rest = lfilter([np.sqrt(1 - coefficient**2)], [1, -coefficient], innovations[1:], axis=0, zi=start)[0]
    return np.concatenate([innovations[:1], rest])


def series(width, equation, coefficient=0.9):
    """As `model`, but Z and both noises are AR(1)."""

    def draw(n, coupling, rng):
        z = autoregress(rng.normal(size=(n, width)), coefficient)
        return (*(equation(z, e) for e in autoregress(noises(n, coupling, rng).T, coefficient).T), z)

    return draw


def random_walks(n, coupling, rng):
    return (*noises(n, coupling, rng).cumsum(axis=1), np.empty((n, 0)))


def shared_season(n, coupling, rng):
    month = np.arange(n)[:, None] % 12
    angle = np.pi * month / 6
    return (*(2 * np.c_[np.sin(angle), np.cos(angle + 0.5)] + _short_noises(n, coupling, rng)).T, month)


def shared_trend(n, coupling, rng):
    time = np.arange(n)[:, None]
    return (*(time / n * [8, 6] + _short_noises(n, coupling, rng)).T, time)


def _short_noises(n, coupling, rng):
    """AR(0.3) with innovations of unit variance."""
    return autoregress(noises(n, coupling, rng).T, 0.3) / np.sqrt(1 - 0.3**2)


SERIES = {
    "no_z": series(0, lambda z, e: e),
    "unrelated_z": series(1, lambda z, e: e),
    "three_unrelated_z": series(3, lambda z, e: e),
    "common_driver": series(1, lambda z, e: z[:, 0] + e),
    "curved_drivers": series(2, lambda z, e: z[:, 0] ** 2 + np.tanh(2 * z[:, 1]) + e),
    "binary_series": series(1, lambda z, e: z[:, 0] + e > 0),
    "short_memory": series(2, lambda z, e: index(z) + e, 0.4),
    "random_walks": random_walks,
    "shared_season": shared_season,
    "shared_trend": shared_trend,
}


def subjects(n, coupling, rng):
    """Runs of ten rows, each with its own levels of X and Y."""
    levels = noises(n // 10 + 1, coupling, rng)[:, np.arange(n) // 10]
    return (*(levels + 0.5 * noises(n, coupling, rng)), np.empty((n, 0)))


_confounded = model(2, lambda z, e: z.sum(axis=1) + e)


def resampled(n, coupling, rng):
    return _take(_confounded(n, coupling, rng), rng.integers(n, size=n))


def appended(n, coupling, rng):
    return _take(_confounded(n // 2, coupling, rng), np.arange(n) % (n // 2))


def _take(arrays, rows):
    return tuple(array[rows] for array in arrays)


REPEATED = {"subjects": subjects, "resampled": resampled, "appended": appended}

ORDERS = {
    "unsorted": lambda x, y, z: np.arange(len(x)),
    "by X": lambda x, y, z: x,
    "by Y": lambda x, y, z: y,
    "by a cause": lambda x, y, z: z[:, 0],
    "by a rounded cause": lambda x, y, z: z[:, 0].round(),
}


def in_order(order, x, y, z):
    return _take((x, y, z), ORDERS[order](x, y, z).argsort(kind="stable"))


# The models below also return each row's group.


def scattered_subjects(n, coupling, rng):
    return _take((*subjects(n, coupling, rng), np.arange(n) // 10), rng.permutation(n))


def trials(n, coupling, rng):
    """Recordings of 25 steps, each with its own levels. X acts on Y a step later."""
    trial = np.arange(n) // 25
    x, y = autoregress(rng.normal(size=(n, 2)), 0.3).T
    levels = rng.normal(size=(2, trial[-1] + 1))[:, trial]
    return x + levels[0], y + coupling * np.roll(x, 1) + levels[1], np.empty((n, 0)), trial


def treatment(smallest, largest):
    """Half of the groups are treated. The model's `n` counts groups, and its coupling is about the t of their means."""

    def draw(count, coupling, rng):
        group = rng.permutation(np.arange(count).repeat(rng.integers(smallest, largest + 1, size=count)))
        treated = np.arange(count) % 2
        level = rng.normal(size=count) + 2 * coupling / np.sqrt(count) * treated
        return treated[group], level[group] + rng.normal(size=len(group)), np.empty((len(group), 0)), group

    return draw


TREATMENTS = {"10 rows a group": treatment(10, 10), "2 to 30 rows a group": treatment(2, 30)}


def lagged(link, driven=0.0):
    """X acts on Y a step later through `link`. With `driven`, the past of Z acts on both."""

    def draw(n, coupling, rng):
        z, own = autoregress(rng.normal(size=(n + 1, 2)), 0.6).T
        x = driven * np.roll(z, 1) + own
        effect = link(x / x.std())
        pushes = driven * z + coupling * (effect - effect.mean()) / effect.std()
        return x[1:], lfilter([1], [1, -0.5], pushes[:-1] + rng.normal(size=n)), z[1:, None]

    return draw


LAGGED = {
    "rising": lagged(np.positive),
    "falling": lagged(np.negative),
    "rising, shared driver": lagged(np.positive, 1),
    "falling, shared driver": lagged(np.negative, 1),
    "square": lagged(np.square),
    "absolute value, shared driver": lagged(np.abs, 1),
    "wave": lagged(lambda x: np.sin(3 * x)),
}
