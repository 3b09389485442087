"""Functions of the residuals of X and of Y, free of Z."""

from functools import lru_cache
from itertools import accumulate, chain, combinations, pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from cmitest._data.categories import indicators
from cmitest._data.columns import Column, functions_of_rank
from cmitest._regression.fit import Fit, Residuals
from cmitest._regression.regressors import squashed
from cmitest._runtime import tuning
from cmitest._runtime.algebra import blank, multiply, normalize, orthonormalize, project
from cmitest._runtime.jit import kernel

SLOW, FAST, OWN, FITTED = slice(3, 6), slice(6, 11), slice(2, 6), slice(2, 7)  # half periods of cosines
# They bound the time for a wide X, Y or Z.
MAX_TRENDS, MAX_OTHERS = 64, 16  # features in a family
MAX_MODIFIERS, MAX_PAIRED = 16, 4  # columns of Z that the link may vary with, and with whose products
MAX_LEVELS, MAX_MODIFIED = 8, 4  # of such a column; and the trends that it multiplies


class Family(NamedTuple):
    """Features that are orthonormal, and that a probe takes together."""

    side: int  # 0 for X, 1 for Y
    name: str
    first: int
    last: int
    column: int = -1  # the place in the fit's Z of the column that multiplies them


class Features(NamedTuple):
    block: np.ndarray  # [feature, row]
    families: tuple[Family, ...]


def make_features(fit: Fit) -> Features:
    """All are projected off the basis, so a sum of products is biased only by what it has missed of both."""
    n, sides = fit.basis.n, [_functions(role, fit.basis.n, fit.cells is None) for role in (fit.x, fit.y)]
    columns = [modifiers_of(column) for column in fit.z[: min(MAX_MODIFIERS, n // 16)]]
    paired = [a[0] * b[0] for a, b in combinations(columns[:MAX_PAIRED], 2)]
    sizes = tuple((side, name, len(family)) for side in (0, 1) for name, family in sides[side].items())
    families, steps, factors = _plan(sizes, tuple(map(len, columns)), len(paired))

    # The modifiers wait at the end of the block, behind the products that are made of them.
    vectors, modifiers = [*chain(*sides[0].values(), *sides[1].values())], [*chain(*columns), *paired]
    plain, end = len(vectors), len(vectors) + len(factors)
    block = blank(end + len(modifiers), n)
    block[:, n:] = 0
    for index, vector in chain(enumerate(vectors), enumerate(modifiers, end)):
        block[index, :n] = vector
    fit.basis.residualize(block[:plain])
    if fit.hat.persistence and tuning.JUMP:  # or a few jumps in level would outweigh all the other changes
        largest = tuning.JUMP * np.abs(block[:plain]).sum(axis=1, keepdims=True) / n
        np.clip(block[:plain], -largest, largest, out=block[:plain])
        project(fit.hat.span, block[:plain], np.empty((plain, len(fit.hat.span))))
    _complete(block, plain, factors, steps, np.empty((MAX_TRENDS, MAX_TRENDS + 4 * MAX_OTHERS)))
    return Features(block[:end], families)


@lru_cache(maxsize=256)
def _plan(
    sizes: tuple[tuple[int, str, int], ...], widths: tuple[int, ...], pairs: int
) -> tuple[tuple[Family, ...], np.ndarray, np.ndarray]:
    """The families; in turn, the range that each is made orthogonal to, and its own; and the factors of products."""
    bounds = pairwise(accumulate((size for _, _, size in sizes), initial=0))
    families = [Family(side, name, *ends) for (side, name, _), ends in zip(sizes, bounds, strict=True)]
    trends, plain, steps = [family for family in families if family.name == "trend"], families[-1].last, []
    for side, name, first, last, _ in sorted(families, key=lambda family: family.name != "trend"):
        trend, start = trends[side], min(family.first for family in families if family.side == side)
        # Cosines of the column itself look for the same shapes as those of its residuals, so may overlap with them.
        earlier = {"fitted": (trend.first, trend.last), "own": (start, trend.last)}.get(name, (trend.first, first))
        steps.append((*earlier, first, last))
    factors: list[tuple[int, int]] = []
    for place, modifiers in enumerate(pairwise(accumulate((*widths, *[1] * pairs), initial=0))):
        for side, _, first, last, _ in trends:
            last, start = min(last, first + MAX_MODIFIED), plain + len(factors)
            factors += product(range(*modifiers), range(first, last))
            name = "trend by column" if place < len(widths) else "trend by pair"
            families.append(Family(side, name, start, plain + len(factors), place))
            steps.append((first, last, start, plain + len(factors)))
    offsets = np.array([plain + len(factors), 0])
    return tuple(families), np.array(steps), np.array(factors, np.int64).reshape(-1, 2) + offsets


@kernel
def _complete(block: np.ndarray, plain: int, factors: np.ndarray, steps: np.ndarray, scratch: np.ndarray) -> None:
    """Multiply out the features after the `plain` ones, and make each family orthonormal."""
    for family in range(len(steps)):
        first, last = steps[family, 2], steps[family, 3]
        for index in range(max(first, plain), last):
            multiply(block[index], block[factors[index - plain, 0]], block[factors[index - plain, 1]])
        if first >= plain:
            normalize(block[first:last])
        orthonormalize(block[steps[family, 0] : steps[family, 1]], block[first:last], scratch)


def modifiers_of(column: Column) -> list[np.ndarray]:
    """The functions of a column of Z by which a link may be multiplied."""
    if column.nominal and len(column.counts) > 2:
        return list(indicators(column, MAX_LEVELS)[-2::-1])
    bounded = squashed(column.scales.normal_scores)
    return [bounded, bounded * bounded] if len(column.counts) > 2 else [bounded]


def _functions(role: list[Residuals], n: int, inexact: bool) -> dict[str, list[np.ndarray]]:
    """The families of one side, with features of length about 1.

    "fitted" is no part of a probe. It spans most of what Z does to "own", which an `inexact` basis was not chosen for.
    """
    families: dict[str, list[np.ndarray]] = {name: [] for name in ("fitted", "trend", "square", "slow", "fast", "own")}
    table = functions_of_rank(n, tuning.LARGEST)
    for target in role:
        column = target.column
        shapes = 0 if column.nominal else len(column.counts) - 2  # beside the constant and the trend
        if target.ranks is None:
            families["trend"].append(trend := target.values / np.sqrt(np.einsum("n,n", target.values, target.values)))
            if shapes:
                families["square"].append(np.minimum(trend * trend * n, tuning.LARGEST**2) * n**-0.5)
        else:
            functions = list(table.take(target.ranks, axis=1))
            for name, part in ("trend", slice(1)), ("square", slice(1, 2)), ("slow", SLOW), ("fast", FAST):
                families[name] += functions[part]
        if shapes and (target.discrete or target.explained):  # else the residuals are the column itself
            families["own"] += list(table[OWN][:shapes].take(column.doubled_midranks >> 1, axis=1))
        if shapes and target.explained and inexact:
            families["fitted"] += list(table[FITTED].take((ndtr(target.centre) * (n - 1)).astype(int), axis=1))
    trends = list(zip(role, families["trend"], strict=True))[:MAX_OTHERS]
    families["square"] += [a * b * n**0.5 for (s, a), (t, b) in combinations(trends, 2) if s.column is not t.column]
    room = max(n // 8, 1)
    return {
        name: _folded(features, min(MAX_TRENDS if name == "trend" else MAX_OTHERS, room))
        for name, features in families.items()
        if features
    }


def _folded(features: list[np.ndarray], most: int) -> list[np.ndarray]:
    """At most so many features, to which every one contributes."""
    return features if len(features) <= most else [np.sum(features[first::most], axis=0) for first in range(most)]
