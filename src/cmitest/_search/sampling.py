"""Parts of a table. Each is given as its rows, in their order, and their design."""

from dataclasses import replace

import numpy as np

from cmitest._data.design import Design

STRETCHES = 10  # changes answers: enough for 252 different halves of a series, and few enough to have few joins

Part = tuple[np.ndarray, Design]


def observations(design: Design, n: int) -> int:
    """How many `n` rows stand for."""
    return n if design.counts is None else int(design.counts.values.sum())


def chronological(design: Design, n: int) -> np.ndarray:
    """The rows by time and then by the name of their group, which no shuffle can change. Without time, as they are."""
    if design.time is None:
        return np.arange(n)
    if design.groups is None:
        return design.time.values.argsort()
    codes, places = np.unique(design.groups.values, return_inverse=True)
    return np.lexsort([design.groups.in_order(codes).argsort()[places], design.time.values])


def draw_sample(design: Design, n: int, size: int, rng: np.random.Generator) -> Part:
    """So many of the observations, at random. Groups and series are thinned, and stay groups and series."""
    if design.counts is None:
        rows = np.sort(rng.choice(chronological(design, n), size, replace=False))
        return rows, design.rows(rows)
    drawn = rng.multivariate_hypergeometric(design.counts.values, size)
    rows = np.flatnonzero(drawn)
    return rows, replace(design, counts=replace(design.counts, values=drawn)).rows(rows)


def draw_half(design: Design, n: int, series: bool, rng: np.random.Generator) -> Part:
    """Half of the groups, of the stretches of a series, or else of the observations."""
    if design.groups is not None:
        units = np.unique(design.groups.values, return_inverse=True)[1]
    elif design.counts is None and (series or design.time is not None or design.dated):
        units = design.arrange(np.arange(n)).argsort() * STRETCHES // n
    else:
        return draw_sample(design, n, (observations(design, n) + 1) // 2, rng)
    count = units.max() + 1
    rows = np.flatnonzero(rng.permutation(count)[units] < count / 2)
    return rows, design.rows(rows)
