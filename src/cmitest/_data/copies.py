"""Telling copied rows, as from a bootstrap or a table appended to itself, from rows that coincide by chance."""

from functools import reduce

import numpy as np

from cmitest._data.categories import divided
from cmitest._data.columns import Column

# Change answers. Set so that no table of independent rows in benchmarks/models.py loses one.
FEWEST_DISTINCT = 30  # rows, below which counts can share a factor by design
MOST_COPIES = 20  # of the mean row
AGREEMENT = 0.25  # rows are copies if they disagree in one role this much less often than chance would have it
SURPRISE = 12.0  # minus the log of the chance of so much agreement


def originals(x: tuple[Column, ...], y: tuple[Column, ...], z: tuple[Column, ...]) -> np.ndarray | None:
    """The positions of the rows that are no copy of an earlier one, or None if that is all of them."""
    if not x or not y or not all(column.tied for column in x + y + z):
        return None
    coarse, fine = sorted((x, y), key=lambda role: [(len(column.counts), column.pattern) for column in role])
    by_z = reduce(divided, z, None)
    by_fine = reduce(divided, fine, by_z)
    whole = reduce(divided, coarse, by_fine)
    counts, n = np.bincount(whole), len(whole)  # type: ignore[arg-type]
    if not FEWEST_DISTINCT <= len(counts) < n:
        return None

    # Among pairs that agree in Z, does agreeing in one role make them agree in the other?
    identical, alike = _pairs(whole, n), _pairs(by_fine, n)
    if apart := _pairs(by_z, n) - alike:
        chance = (_pairs(reduce(divided, coarse, by_z), n) - identical + 1) / (apart + 2)
    else:
        chance = (_pairs(reduce(divided, coarse, None), n) + 1) / (_pairs(None, n) + 2)
    copied = alike - identical < AGREEMENT * (1 - chance) * alike and -identical * np.log(chance) > SURPRISE
    if copied and n <= MOST_COPIES * len(counts) and by_fine.max() >= n / MOST_COPIES:  # type: ignore[union-attr]
        kept = np.ones_like(counts)
    elif (factor := np.gcd.reduce(counts)) > 1:
        kept = counts // factor
    else:
        return None
    order = whole.argsort(kind="stable")  # type: ignore[union-attr]
    occurrence = np.arange(n) - (counts.cumsum() - counts).repeat(counts)
    return np.sort(order[occurrence < kept.repeat(counts)])


def _pairs(levels: np.ndarray | None, n: int) -> int:
    """How many pairs of rows share a level."""
    counts = np.array([n]) if levels is None else np.bincount(levels)
    return int(counts @ (counts - 1)) // 2
