"""Models whose conditional mutual information is known, by a closed form or an integral of their densities."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import signal, special, stats

NODES, WEIGHTS = stats.norm.ppf((np.arange(400) + 0.5) / 400), np.full(400, 1 / 400)  # for a mean over one normal


class Case(NamedTuple):
    family: str
    name: str
    truth: Callable[[], float]
    draw: Callable  # (rng, n) -> x, y, z, options


def backgrounds(kind, z):
    """What Z adds to X and to Y."""
    index = z.sum(axis=1) / np.sqrt(z.shape[1])
    if kind == "curved":
        return np.sin(2 * z[:, 0]) + z[:, 1] ** 2, z[:, 0] * z[:, 1] + 2 * np.tanh(index)
    return {"idle": (0, 0), "linear": (index, -index), "tight": (10 * index, 10 * index)}[kind]


def correlated(nats, a, e):
    rho = np.sqrt(-np.expm1(-2 * nats))
    return rho * a + np.sqrt(1 - rho**2) * e


def independent(rng, n):
    return rng.normal(size=n), {}


def normal(family, name, nats, kind="linear", dz=3, noise=independent):
    def draw(rng, n):
        (a, options), (e, _) = noise(rng, n), noise(rng, n)
        z = np.array([noise(rng, n)[0] for _ in range(dz)]).T
        of_x, of_y = backgrounds(kind, z)
        return of_x + a, of_y + correlated(nats, a, e), z, options

    return Case(family, f"{name}, {nats}", lambda: nats, draw)


def changing(name, rho, dz, summed=1):
    """The correlation is a function of one column of Z, or of the sum of several."""

    def draw(rng, n):
        z, (a, e) = rng.normal(size=(n, dz)), rng.normal(size=(2, n))
        (of_x, of_y), r = backgrounds("linear", z), rho(z[:, :summed].sum(axis=1) / np.sqrt(summed))
        return of_x + a, of_y + r * a + np.sqrt(1 - r**2) * e, z, {}

    return Case("changes with Z", f"{name}, {dz} columns", lambda: -0.5 * np.log1p(-(rho(NODES) ** 2)).mean(), draw)


def mixture_information(shares, means, sds):
    """Between a normal mixture and its component, by the trapezoid rule. `shares` is `[mixture, component]`."""
    means, sds = np.broadcast_arrays(means, sds)
    grid = np.linspace((means - 7 * sds).min(), (means + 7 * sds).max(), 6000)
    density = shares @ stats.norm.pdf(grid, means[:, None], sds[:, None])
    return float((np.trapezoid(special.entr(density), grid) - shares @ stats.norm.entropy(0, sds)).mean())


def category(levels, shift, dz):
    """X follows a multinomial logit in Z, and shifts Y."""
    slopes, means = np.linspace(-1, 1, levels) * levels / 3, shift * (np.arange(levels) * 3 % levels)

    def shares(index):
        return special.softmax(np.outer(index, slopes), axis=1)

    def draw(rng, n):
        z = rng.normal(size=(n, dz))
        index = backgrounds("linear", z)[0]
        x = (shares(index).cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)
        return x, index + means[x] + rng.normal(size=n), z, {"categorical": "x"}

    name = f"{levels} levels, shift {shift}, {dz} columns"
    return Case("categorical X", name, lambda: mixture_information(shares(NODES), means, 1.0), draw)


def two_binaries(log_odds):
    def truth():
        x, y = special.expit(NODES), special.expit(NODES + log_odds * np.array([[-0.5], [0.5]]))
        within = stats.bernoulli.entropy(y)
        return (stats.bernoulli.entropy((1 - x) * y[0] + x * y[1]) - (1 - x) * within[0] - x * within[1]).mean()

    def draw(rng, n):
        z = rng.normal(size=(n, 3))
        index = backgrounds("linear", z)[0]
        x = rng.random(n) < special.expit(index)
        return x, rng.random(n) < special.expit(index + log_odds * (x - 0.5)), z, {}

    return Case("both binary", f"log odds ratio {log_odds}", truth, draw)


def shaped(name, mean, sd, through_x=False):
    """Y's mean and spread follow X's noise, or with `through_x` X itself."""

    def truth():
        offsets = NODES[10::20] if through_x else [0]
        return np.mean([mixture_information(WEIGHTS[None], mean(NODES + o), sd(NODES + o)) for o in offsets])

    def draw(rng, n):
        z, (a, e) = rng.normal(size=(n, 3)), rng.normal(size=(2, n))
        of_x, of_y = backgrounds("linear", z)
        cause = of_x + a if through_x else a
        return of_x + a, of_y + mean(cause) + sd(cause) * e, z, {}

    return Case("curves and spread", name, cache(truth), draw)


def wide(dx, dy, nats):
    """The sum of X's columns is linked to that of Y's."""

    def draw(rng, n):
        z, a, e = (rng.normal(size=(n, width)) for width in (3, dx, dy))
        along = e.sum(axis=1) / np.sqrt(dy)
        e += (correlated(nats, a.sum(axis=1) / np.sqrt(dx), along) - along)[:, None] / np.sqrt(dy)
        return z[:, :1] + a, z[:, :1] + e, z, {}

    return Case("several columns", f"{dx} and {dy}, {nats}", lambda: nats, draw)


def autoregressive(phi):
    def noise(rng, n):
        return signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=n + 200))[200:], {}

    return noise


def grouped(size, shared):
    """Groups of half, once and one and a half times the size, with this intraclass correlation."""

    def noise(rng, n):
        groups = np.arange(n).repeat(np.resize([size // 2, size, size + size // 2], n))[:n]
        values = np.sqrt(shared) * rng.normal(size=n)[groups] + np.sqrt(1 - shared) * rng.normal(size=n)
        return values, {"groups": groups}

    return noise


CASES = [
    *(
        normal(f"{kind} Z", f"{dz} columns", nats, kind, dz)
        for kind in ("idle", "linear", "tight", "curved")
        for dz in (2, 20)
        for nats in (0, 0.15, 0.8)
    ),
    *(changing("sign", lambda z: 0.9 * np.tanh(2 * z), dz) for dz in (2, 20)),
    changing("sign by their sum", lambda z: 0.9 * np.tanh(2 * z), 5, 5),
    changing("strength", lambda z: 0.95 * special.ndtr(z), 5),
    changing("only in the tails", lambda z: 0.8 * (np.abs(z) > 1), 5),
    *(category(levels, shift, dz) for levels, dz in ((2, 3), (2, 20), (4, 3)) for shift in (0, 1, 2.5)),
    *(two_binaries(log_odds) for log_odds in (0, 1.5, 4)),
    shaped("square", np.square, np.ones_like),
    shaped("sine", lambda a: np.sin(3 * a), lambda a: 0.5),
    shaped("spread", np.zeros_like, lambda a: np.exp(a / 2)),
    shaped("tanh of X itself", lambda x: 2 * np.tanh(x), np.ones_like, True),
    shaped("square of X itself", lambda x: x**2 / 2, np.ones_like, True),
    *(wide(dx, dy, nats) for dx, dy in ((2, 2), (5, 1)) for nats in (0, 0.5)),
    *(normal("series", f"AR({phi})", nats, noise=autoregressive(phi)) for phi in (0.5, 0.9) for nats in (0, 0.4)),
    *(
        normal("groups", f"of {size}, sharing {shared}", nats, noise=grouped(size, shared))
        for size, shared in ((4, 0.9), (10, 0.5), (20, 0.9), (10, 0.99))
        for nats in (0, 0.4)
    ),
]
