"""Models whose slope is known, and models in which it does or does not change with a column of Z."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from benchmarks.known_sizes import autoregressive, grouped, independent

ROWS = {"independent": independent, "series": autoregressive(0.7), "groups": grouped(10, 0.5)}


class Draw(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    options: dict
    slope: float
    terms: np.ndarray  # [row, term]: the functions of Z that truly act on Y


def confounded(rng, n, of_x, of_y, rows):
    """Three of five columns act on X and on Y through the same curves, and Y's mean is linear in X."""
    (a, options), (e, _) = ROWS[rows](rng, n), ROWS[rows](rng, n)
    z = np.array([ROWS[rows](rng, n)[0] for _ in range(5)]).T
    terms = np.c_[np.sin(2 * z[:, 0]), z[:, 1] ** 2 - 1, z[:, 0] * z[:, 2], np.tanh(2 * z[:, 2])]
    on_x, on_y = terms @ [0.8, 0.4, 0.4, 0.5], terms @ [1, 0.5, 0.6, -0.5]
    if "skewed" in (of_x, of_y):
        z = np.exp(z)
    x = {"continuous": on_x + a, "binary": ndtr(a) < expit(on_x), "skewed": np.exp(0.5 * (np.tanh(on_x) + a))}[of_x]
    options = options | ({"time": np.arange(n)} if rows == "series" else {})
    if of_y == "binary":  # a linear probability, which would leave 0 to 1 in under one row in 1000
        slope, terms = 0.2 if of_x == "binary" else 0.05, np.c_[terms, np.tanh(on_y)]
        return Draw(x, ndtr(e) < 0.4 + slope * x + 0.2 * terms[:, -1], z, options, slope, terms)
    return Draw(x, 0.5 * x + on_y + (e if of_y == "continuous" else np.exp(0.8 * e)), z, options, 0.5, terms)


KINDS = ("continuous", "binary", "skewed")
SLOPES = list(product(KINDS, KINDS, ROWS))


def modified(
    rng, n, slope=0.3, change=None, of_x="continuous", of_y="continuous", curved=False, spread=False, last=None
):
    """Z has 8 columns, and the slope gains `change` of the last. `last` recodes that column."""
    z, (a, e) = rng.normal(size=(n, 8)), rng.normal(size=(2, n))
    z[:, 7] = z[:, 7] if last is None else last(z[:, 7])
    on_x, on_y = 0.5 * (z[:, 0] + z[:, 1] + z[:, 7]), 0.5 * (z[:, 0] - z[:, 2] + z[:, 7])
    if curved:
        on_x, on_y = on_x + np.sin(2 * z[:, 0]) + 0.5 * (z[:, 1] ** 2 - 1), on_y + z[:, 0] * z[:, 2] + np.abs(z[:, 1])
    if spread:
        a, e = a * np.exp(0.4 * z[:, 3]), e * np.exp(0.4 * z[:, 4] - 0.3 * z[:, 3])
    x = {"continuous": on_x + a, "binary": on_x + a > 0, "skewed": np.exp(0.5 * (on_x + a))}[of_x]
    effect = (slope + (change(z[:, 7]) if change else 0)) * x
    if of_y == "binary":
        return x, ndtr(e) < 0.35 + effect + 0.15 * np.tanh(on_y), z
    return x, effect + on_y + (e if of_y == "continuous" else np.exp(0.8 * e)), z


CHANGING = {
    "rises with it": {"change": lambda z: 0.2 * z},
    "changes sign": {"slope": 0, "change": lambda z: 0.3 * np.tanh(2 * z)},
    "a step": {"change": lambda z: 0.5 * (z > 0.5)},
    "larger in its tails": {"change": lambda z: 0.35 * np.abs(z)},
    "strong, and rises": {"slope": 2, "change": lambda z: 0.2 * z},
    "by a flag": {"change": lambda z: 0.4 * z, "last": lambda z: z > 0},
    "binary X": {"slope": 0.6, "change": lambda z: 0.5 * z, "of_x": "binary"},
    "both binary": {"slope": 0.15, "change": lambda z: 0.25 * np.tanh(2 * z), "of_x": "binary", "of_y": "binary"},
    "skewed X": {"change": lambda z: 0.4 * np.tanh(z), "of_x": "skewed"},
    "curved confounding": {"change": lambda z: 0.2 * z, "curved": True},
    "spreads change": {"change": lambda z: 0.2 * z, "spread": True},
}
CONSTANT = {
    "weak": {"slope": 0.1},
    "strong": {"slope": 2},
    "binary X": {"slope": 1, "of_x": "binary"},
    "binary X, strong": {"slope": 4, "of_x": "binary"},
    "both binary": {"slope": 0.3, "of_x": "binary", "of_y": "binary"},
    "skewed X": {"slope": 1, "of_x": "skewed"},
    "skewed Y": {"slope": 0.5, "of_y": "skewed"},
    "spreads change": {"spread": True},
    "spreads change, strong": {"slope": 2, "spread": True},
    "curved confounding": {"curved": True},
    "curved confounding, strong": {"slope": 2, "curved": True},
    "curved confounding, binary X": {"slope": 1, "curved": True, "of_x": "binary"},
}
