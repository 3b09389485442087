"""Fitting X and Y to categories, by changes that leave the true CMI as it is but sharpen the test."""

from dataclasses import replace

import numpy as np

from cmitest._data.columns import Column, ranks_from, ranks_within
from cmitest._data.fields import digest
from cmitest._knn.neighbours import binary_digits

# These change answers.
MAX_LEVELS = 16  # the commonest levels of a category in Z that bear on the order of another's levels
ROOM = 1.2  # rows in a level for each neighbour: a local shuffle changes the counts a little


def strata(z: tuple[Column, ...]) -> np.ndarray | None:
    """A number for each combination of the categorical columns, or None if there are none."""
    stratum = None
    for column in z:
        if column.nominal:
            stratum = divided(stratum, column)
    return stratum


def divided(stratum: np.ndarray | None, column: Column) -> np.ndarray:
    """Number the parts into which a column's levels divide the strata."""
    if stratum is None:
        return column.levels
    codes = stratum.astype(np.int64) * len(column.counts) + column.levels
    if codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1].astype(np.int32)
    numbers: np.ndarray = (np.bincount(codes) > 0).cumsum(dtype=np.int32) - 1  # the same without sorting
    return numbers[codes]


def within_strata(column: Column, stratum: np.ndarray) -> Column:
    """Rank or centre a column within each stratum of a categorical Z.

    A ball of many neighbours spans several strata, and shifts between them would drown what happens inside.
    """
    sizes, key = np.bincount(stratum), (*column.key, "within", digest(stratum))
    if column.coordinates.dtype.kind == "f":
        centred = column.coordinates - (np.bincount(stratum, column.coordinates) / sizes)[stratum]
        return replace(
            column,
            key=key,
            coordinates=centred / (centred.std() or 1),
            ranks=ranks_from(centred.argsort(kind="stable")),
        )
    n = len(stratum)
    inner = ranks_within(stratum, column.ranks) - (sizes.cumsum() - sizes)[stratum]
    # The offset is drawn, so that strata of one size do not tie and one row alone may lie anywhere.
    offsets = np.random.default_rng(int.from_bytes(column.pattern[:8])).random(n)
    ranks = ranks_from(((inner + offsets) / sizes[stratum]).argsort())
    return replace(column, key=key, coordinates=ranks, ranks=ranks)


def indicators(column: Column, most: int = MAX_LEVELS) -> np.ndarray:
    """`[level, row]`: whether each row has each of the commonest levels."""
    return column.levels == column.counts.argsort(kind="stable")[-most:, None]


def in_order_of(column: Column, z: tuple[Column, ...]) -> Column:
    """Line up the levels of a category so that those which occur at similar Z are adjacent.

    A ball of many neighbours spans adjacent levels, so an arbitrary order would blur a trend through them.
    """
    if not z or not column.nominal or len(column.counts) < 3 or column.tie_order is None:
        return column
    n = len(column.levels)
    quantiles = np.array([other.doubled_midranks / n - 1 for other in z if not other.nominal]).reshape(-1, n)
    features = np.concatenate([quantiles, quantiles**2, *(indicators(other) for other in z if other.nominal)])
    features = (features - features.mean(axis=1, keepdims=True)) / (features.std(axis=1, keepdims=True) + 1e-9)
    sums = np.array([np.bincount(column.levels, feature) for feature in features])
    direction = np.linalg.svd(sums / np.sqrt(column.counts), full_matrices=False)[0][:, 0]
    position = np.round(direction @ sums / column.counts, 9)
    order = (position * np.sign(position[column.counts.argmax()] + 1e-10)).argsort(kind="stable")
    levels = order.argsort().astype(np.int32)[column.levels]
    ranks = ranks_within(levels, column.tie_order)
    coordinates = ranks if column.coordinates.dtype.kind == "i" else (ranks - n / 2) / ranks.std()
    key = (*column.key, "ordered", digest(levels))
    return replace(column, key=key, levels=levels, counts=column.counts[order], ranks=ranks, coordinates=coordinates)


def choose_separate(
    x: tuple[Column, ...], y: tuple[Column, ...], z: tuple[Column, ...], k: int
) -> tuple[Column, ...] | None:
    """The role, if any, whose levels can be set so far apart that no ball spans two.

    It must be one category with room for k neighbours in each level. A second category would cut
    those levels into pieces that are too small, so only one role is chosen, and none beside such a Z.
    """
    if any(column.nominal for column in z):
        return None
    roomy = [role for role in (x, y) if len(role) == 1 and role[0].nominal and role[0].counts.min() > ROOM * k]
    return max(roomy, key=lambda role: (len(role[0].counts), role[0].pattern), default=None)


def separated(column: Column) -> np.ndarray:
    """Coordinates in which rows of one level coincide, and rows of two levels are as far apart as can be."""
    return (binary_digits(column.levels) * (len(column.levels) - 1)).astype(column.coordinates.dtype)
