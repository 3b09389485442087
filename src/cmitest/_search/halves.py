"""Half-samples that keep dependent rows together."""

from dataclasses import replace

import numpy as np

from cmitest._data.design import Design

STRETCHES = 10  # changes answers: enough for 252 different halves of a series, and few enough to have few joins


def draw_half(design: Design, n: int, series: bool, rng: np.random.Generator) -> tuple[np.ndarray, Design]:
    """Half of the groups, of the stretches of a series, or of the observations: their rows in order, and design."""
    if design.groups is not None:
        units = np.unique(design.groups.values, return_inverse=True)[1]
    elif design.counts is not None:
        counts = design.counts.values
        drawn = rng.multivariate_hypergeometric(counts, (counts.sum() + 1) // 2)
        rows = np.flatnonzero(drawn)
        return rows, replace(design, counts=replace(design.counts, values=drawn)).rows(rows)
    elif series or design.time is not None or design.dated:
        units = design.arrange(np.arange(n)).argsort() * STRETCHES // n
    else:
        units = np.arange(n)
    count = units.max() + 1
    rows = np.flatnonzero(rng.permutation(count)[units] < count / 2)
    return rows, design.rows(rows)
