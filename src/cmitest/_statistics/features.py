"""Functions of the residuals of X and of Y, free of Z."""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cmitest._data.categories import indicators
from cmitest._data.columns import Column, normal_quantiles
from cmitest._regression.fit import Fit, Residuals
from cmitest._regression.regressors import squashed
from cmitest._runtime import tuning
from cmitest._runtime.algebra import blank, multiply, normalize, orthonormalize, project
from cmitest._runtime.jit import kernel

SLOW, FAST, OWN = slice(3, 6), slice(6, 11), slice(2, 6)  # half periods of cosines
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
    n, families = fit.basis.n, []
    vectors: list[np.ndarray] = []
    for side, role in enumerate((fit.x, fit.y)):
        for name, family in _functions(role, n).items():
            families.append(Family(side, name, len(vectors), len(vectors) + len(family)))
            vectors += family
    trends = [family for family in families if family.name == "trend"]
    # [first, last] of what each family is made orthogonal to; then its own. Cosines of the column itself look
    # for the same shapes as those of its residuals, so they are kept apart from the trend alone.
    steps = [
        (trends[f.side].first, trends[f.side].last if f.name == "own" else f.first, f.first, f.last) for f in families
    ]

    plain = len(vectors)
    products: list[tuple[int, int]] = []
    columns = [modifiers_of(column) for column in fit.z[: min(MAX_MODIFIERS, n // 16)]]
    paired = [[a[0] * b[0]] for a, b in combinations(columns[:MAX_PAIRED], 2)]
    for place, modifiers in enumerate(columns + paired):
        name, weights = "trend by column" if place < len(columns) else "trend by pair", len(vectors)
        vectors += modifiers
        for side, _, first, last, _ in trends:
            last, start = min(last, first + MAX_MODIFIED), len(products)
            products += [(weight, trend) for weight in range(weights, len(vectors)) for trend in range(first, last)]
            families.append(Family(side, name, plain + start, plain + len(products), place))
            steps.append((first, last, plain + start, plain + len(products)))

    # The modifiers wait at the end of the block, behind the products that are made of them.
    block = blank(len(vectors) + len(products), n)
    block[:, n:] = 0
    for index, vector in enumerate(vectors):
        block[index + len(products) * (index >= plain), :n] = vector
    fit.basis.residualize(block[:plain])
    if fit.hat.persistence and tuning.JUMP:  # or a few jumps in level would outweigh all the other changes
        largest = tuning.JUMP * np.abs(block[:plain]).sum(axis=1, keepdims=True) / n
        np.clip(block[:plain], -largest, largest, out=block[:plain])
        project(fit.hat.span, block[:plain], np.empty((plain, len(fit.hat.span))))
    factors = np.array(products, np.int64).reshape(-1, 2) + np.array([len(products), 0])
    _complete(block, plain, factors, np.array(steps), np.empty((MAX_TRENDS, MAX_TRENDS + 4 * MAX_OTHERS)))
    return Features(block[: plain + len(products)], tuple(families))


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


def _functions(role: list[Residuals], n: int) -> dict[str, list[np.ndarray]]:
    """The families of one side, with features of length about 1."""
    families: dict[str, list[np.ndarray]] = {name: [] for name in ("trend", "square", "slow", "fast", "own")}
    table = _functions_of_rank(n, tuning.LARGEST)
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
    trends = list(zip(role, families["trend"], strict=True))[:MAX_OTHERS]
    families["square"] += [a * b * n**0.5 for (s, a), (t, b) in combinations(trends, 2) if s.column is not t.column]
    room = max(n // 8, 1)
    return {
        name: _folded(features, min(MAX_TRENDS if name == "trend" else MAX_OTHERS, room))
        for name, features in families.items()
        if features
    }


@lru_cache(maxsize=2)
def _functions_of_rank(n: int, largest: float) -> np.ndarray:
    """`[function, rank]`: the normal score, its square, and then cosines by their number of half periods."""
    scores, angles = normal_quantiles(n), np.pi * (np.arange(n) + 0.5) / n
    functions = [scores, np.minimum(scores**2, largest**2), *(np.cos(order * angles) for order in range(2, FAST.stop))]
    found: np.ndarray = np.array(functions) * n**-0.5
    return found


def _folded(features: list[np.ndarray], most: int) -> list[np.ndarray]:
    """At most so many features, to which every one contributes."""
    return features if len(features) <= most else [np.sum(features[first::most], axis=0) for first in range(most)]
