"""Fixed effects: which levels of Z get them, and how they are absorbed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cmitest._data.categories import divided
from cmitest._data.columns import Column
from cmitest._runtime import tuning
from cmitest._runtime.algebra import DEPENDENT, dot, sweep
from cmitest._runtime.jit import as_index, kernel

# Alternating projections stop when a sweep takes this share of what is left, or after so many.
CONVERGED, SWEEPS = 1e-7, 50

MAX_SETS = 6  # past which small ones are not added; it bounds the time

type Candidate = tuple[np.ndarray, np.ndarray | None]  # levels, and the variable that each has a slope on, if any


class Effects(NamedTuple):
    """Sets of fixed effects that add. Each gives every level a coefficient for one variable: a constant, or a slope."""

    levels: np.ndarray  # [set, row]
    variables: np.ndarray  # [set, row], at length 1 within each level

    @staticmethod
    def none(n: int) -> Effects:
        return Effects(np.empty((0, n), np.int32), np.empty((0, n)))

    def plus(self, levels: np.ndarray, variable: np.ndarray | None = None) -> Effects:
        """With another set, and without those that it holds."""
        variable = np.ones(len(levels)) if variable is None else variable
        variable = variable / np.sqrt(np.bincount(levels, variable**2) + 1e-300)[levels]

        def holds(old_levels: np.ndarray, old: np.ndarray) -> bool:
            probe = old * np.sin(old_levels + 1.0)  # a vector of the old set that lies in no smaller space
            return bool(np.allclose(probe, variable * np.bincount(levels, probe * variable)[levels]))

        kept = [not holds(*old) for old in zip(*self, strict=True)]
        return Effects(
            np.vstack((self.levels[kept], levels), dtype=np.int32), np.vstack((self.variables[kept], variable))
        )

    def split(self, room: int) -> tuple[Effects, np.ndarray]:
        """Those to absorb; and `[level, row]` terms for the smallest sets that fit in the room, but never for all.

        Alternating projections are slow, and only one set needs none.
        """
        if len(self.levels) < 2:
            return self, self.variables[:0]
        counts = self.levels.max(axis=1) + 1
        order = counts.argsort(kind="stable")
        small, large = np.split(order, [np.count_nonzero(counts[order[:-1]].cumsum() <= room)])
        terms = [(self.levels[each] == np.arange(counts[each])[:, None]) * self.variables[each] for each in small]
        return Effects(self.levels[large], self.variables[large]), np.concatenate([self.variables[:0], *terms])


@kernel
def absorb(effects: Effects, block: np.ndarray, sums: np.ndarray) -> None:
    """Take the fixed effects out of each vector, by alternating projections."""
    sets = len(effects.levels)
    for index in range(len(block) if sets else 0):
        vector = block[index]
        first = energy = dot(vector, vector) if sets > 1 else 0.0
        for _ in range(SWEEPS):
            for each in range(sets):
                sweep(vector, effects.levels[each], effects.variables[each], 1.0, sums)
            before, energy = energy, dot(vector, vector) if sets > 1 else 0.0
            if before - energy <= CONVERGED * energy or energy < DEPENDENT * DEPENDENT * first:
                break


def joint_levels(columns: tuple[Column, ...], most: float) -> np.ndarray | None:
    """None if there are no columns, or over `most` levels."""
    if any(len(column.counts) > most for column in columns):
        return None
    levels = None
    for column in columns:
        if (levels := divided(levels, column)).max() + 1 > most:
            return None
    return levels


def large_categories(z: tuple[Column, ...], n: int) -> Effects:
    """Those that have too many levels for indicators."""
    effects = Effects.none(n)
    for column in sorted(z, key=lambda column: len(column.counts)):
        if column.nominal and len(column.counts) > tuning.INDICATORS:
            effects = effects.plus(column.levels)
    return effects


def missed_effects(z: tuple[Column, ...], effects: Effects, errors: np.ndarray) -> Effects | None:
    """With the strongest set that an analysis of variance of `[target, row]` errors clearly calls for.

    Any small sets that are still called for come with it.
    """
    n, found = effects.levels.shape[1], None
    candidates = list(_candidates(z, n))
    while True:
        analyses = [(between_levels(errors, *candidate), candidate) for candidate in candidates]
        if not (clear := [each for each in analyses if each[0].deviate > tuning.CLEAR]):
            return found
        (_, (levels, variable)), *others = sorted(clear, key=lambda each: -each[0].excess)
        found = (found or effects).plus(levels).plus(levels, variable)
        candidates = [each for _, each in others if len(found.levels) < MAX_SETS and each[0].max() < tuning.INDICATORS]
        if not candidates:
            return found
        absorb(Effects.none(n).plus(levels).plus(levels, variable), errors := errors.copy(), np.empty(n))


def _candidates(z: tuple[Column, ...], n: int) -> Iterator[Candidate]:
    """Numbers that are really codes, interactions of categories, and slopes that differ by category."""
    categories = tuple(column for column in z if column.nominal or len(column.counts) == 2)
    numbers = [column for column in z if column not in categories]
    for columns in dict.fromkeys([*((column,) for column in numbers), categories if categories[1:] else z, z]):
        if (levels := joint_levels(columns, tuning.MOST_LEVELS * n)) is not None and levels.max() > tuning.DEGREE:
            yield levels, None
    for category in (column for column in categories if tuning.DEGREE < len(column.counts) <= n / 4):
        for column in numbers[: tuning.TRIPLES]:
            values, levels = column.scales.values, category.levels
            yield levels, (values - (np.bincount(levels, values) / category.counts)[levels]).round(12)


class Analysis(NamedTuple):
    excess: float  # the sum of squares between levels, beyond chance
    deviate: float
    freedom: float


def between_levels(block: np.ndarray, levels: np.ndarray, variable: np.ndarray | None) -> Analysis:
    """An analysis of variance that allows for unequal variances."""
    variable = np.ones(len(levels)) if variable is None else variable
    excess, variance, squares = _between_levels(block, levels, variable, np.empty((levels.max() + 1, 4)))
    return Analysis(excess, excess / (variance + 1e-300) ** 0.5, max(variance**2 / (squares + 1e-300), 1))


@kernel
def _between_levels(
    block: np.ndarray, levels: np.ndarray, variable: np.ndarray, sums: np.ndarray
) -> tuple[float, float, float]:
    """The sum of squares between levels less each row's own part; its variance; and the sum of squared variances."""
    excess = variance = squares = 0.0
    for index in range(len(block)):
        for level in range(len(sums)):
            sums[level, 0] = sums[level, 1] = sums[level, 2] = sums[level, 3] = 0.0
        for row in range(len(levels)):
            own, product = sums[as_index(levels[row])], block[index, row] * variable[row]
            own[0] += variable[row] * variable[row]
            own[1] += product
            own[2] += product * product
            own[3] += product * product * product * product
        for level in range(len(sums)):
            size, first, second, fourth = sums[level, 0] + 1e-12, sums[level, 1], sums[level, 2], sums[level, 3]
            part = 2 * max(second * second - fourth, 0.0) / (size * size)
            excess, variance, squares = excess + (first * first - second) / size, variance + part, squares + part * part
    return excess, variance, squares
