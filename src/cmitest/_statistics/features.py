"""Functions of the residuals of X and of Y, and which of their products make up each probe."""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cmitest._data.columns import normal_quantiles, ranks_from
from cmitest._regression.algebra import centre_within, orthonormalize, project, rows_of
from cmitest._regression.fit import Fit, Residuals
from cmitest._statistics.score import CURVE, TREND, VARIES, Probe
from cmitest._surrogates.strata import Strata

# Change answers. The weights were set on the power grid and ordinary models of benchmarks/, to favour the plain.
WEIGHTS = {
    ("trend", "trend"): (TREND, 0.74),
    ("square", "trend"): (CURVE, 0.036),
    ("trend", "square"): (CURVE, 0.036),
    ("square", "square"): (CURVE, 0.026),
    ("slow", "trend"): (CURVE, 0.01),
    ("trend", "slow"): (CURVE, 0.01),
    ("fast", "trend"): (CURVE, 0.005),
    ("trend", "fast"): (CURVE, 0.005),
    ("own", "trend"): (CURVE, 0.014),
    ("trend", "own"): (CURVE, 0.014),
}
VARIES_WEIGHT = 0.06  # shared by the columns of Z
SLOW, FAST, OWN = slice(1, 4), slice(4, 9), slice(0, 4)  # cosines of 3 to 5, 6 to 10, and 2 to 5 half periods
MAX_TRENDS, MAX_OTHERS, MAX_MODIFIERS = 64, 16, 16  # they bound the time for a wide X, Y or Z
LARGEST = 1.9  # standard deviations at which a square levels off, lest a few rows that both fits missed decide


class Features(NamedTuple):
    """`[feature, row]` arrays, free of Z. A *lane* is the sum over the rows of one feature of X times one of Y."""

    x: np.ndarray
    y: np.ndarray
    lanes: np.ndarray  # [X or Y, lane]: the features
    probes: list[Probe]  # each takes the next run of lanes


def residual_ranks(target: Residuals) -> np.ndarray:
    """Ties are broken as in the column, never by the order of the rows."""
    if not target.column.tied:
        return ranks_from(target.values.argsort())
    by_rank = ranks_from(target.column.ranks)
    return ranks_from(by_rank[target.values[by_rank].argsort(kind="stable")])


def make_features(fit: Fit, ranks: dict[Residuals, np.ndarray], strata: Strata | None) -> Features:
    """`ranks` are those of the continuous residuals. Given `strata`, features are also centred in each."""
    n = fit.basis.n
    x, y = (_families(role, ranks, n) for role in (fit.x, fit.y))
    pairs = [(a, b, *WEIGHTS[a, b]) for a, b in WEIGHTS if a in x and b in y]
    modifiers = fit.covariates[: min(MAX_MODIFIERS, n // 16)]
    trends = _folded(y["trend"], max(MAX_OTHERS // 4, 1))
    for index, modifier in enumerate(modifiers):
        once = [modifier * trend for trend in trends]
        y[f"by {index}"] = once + [modifier * product for product in once]
        pairs.append(("trend", f"by {index}", VARIES, VARIES_WEIGHT / len(modifiers)))
    (x_block, x_places), (y_block, y_places) = (_free_of_z(role, fit, strata) for role in (x, y))
    lanes = [(i, j) for a, b, _, _ in pairs for i in x_places[a] for j in y_places[b]]
    probes = [Probe(kind, weight, len(x[a]) * len(y[b])) for a, b, kind, weight in pairs]
    return Features(x_block, y_block, np.array(lanes).T.copy(), probes)


def _families(role: list[Residuals], ranks: dict[Residuals, np.ndarray], n: int) -> dict[str, list[np.ndarray]]:
    families: dict[str, list[np.ndarray]] = {name: [] for name in ("trend", "square", "slow", "fast", "own")}
    table = _functions_of_rank(n)
    for target in role:
        column = target.column
        shapes = 0 if column.nominal else len(column.counts) - 2  # beside the constant and the trend
        if target.discrete:
            trend = target.values / (np.sqrt(np.einsum("n,n", target.values, target.values) / n) + 1e-30)
            families["trend"].append(trend)
            if shapes:
                scaled = trend if target.spread is None else trend / target.spread
                families["square"].append(np.minimum(scaled * scaled, LARGEST**2))
        else:
            trend, square, *cosines = table.take(ranks[target], axis=1)
            families["trend"].append(trend)
            families["square"].append(square)
            families["slow"] += cosines[SLOW]
            families["fast"] += cosines[FAST]
        if shapes and (target.discrete or target.explained):  # else the residuals are the column itself
            families["own"] += list(table[2:][OWN][:shapes].take(column.doubled_midranks >> 1, axis=1))
    trends = list(zip(role, families["trend"], strict=True))[:MAX_OTHERS]
    families["square"] += [a * b for (s, a), (t, b) in combinations(trends, 2) if s.column is not t.column]
    room = max(n // 8, 1)
    return {
        name: _folded(features, min(MAX_TRENDS if name == "trend" else MAX_OTHERS, room))
        for name, features in families.items()
        if features
    }


@lru_cache(maxsize=2)
def _functions_of_rank(n: int) -> np.ndarray:
    """`[function, rank]`: the normal score, its square, and cosines of 2 half periods and more."""
    scores, angles = normal_quantiles(n), np.pi * (np.arange(n) + 0.5) / n
    return np.array(
        [scores, np.minimum(scores**2, LARGEST**2), *(np.cos(order * angles) for order in range(2, FAST.stop + 2))],
        np.float32,
    )


def _folded(features: list[np.ndarray], most: int) -> list[np.ndarray]:
    """At most so many features, to which every one contributes."""
    return features if len(features) <= most else [np.sum(features[first::most], axis=0) for first in range(most)]


def _free_of_z(
    families: dict[str, list[np.ndarray]], fit: Fit, strata: Strata | None
) -> tuple[np.ndarray, dict[str, range]]:
    """The features in one array, and where each family lies.

    All are projected off the basis of both fits, so a lane is biased only by what both have missed.
    """
    block, places, first = rows_of([feature for family in families.values() for feature in family]), {}, 0
    for name, family in families.items():
        places[name], first = range(first, first + len(family)), first + len(family)
    fit.basis.project(block)
    if strata is not None:
        centre_within(block, strata.labels, strata.sizes)
    block[np.einsum("fn,fn->f", block, block) < 1e-7 * fit.basis.n] = 0  # nothing but rounding error is left
    # The later families look for the same shapes by other means, so they are kept apart from the trend alone.
    trends, split = places["trend"].stop, max(places.get(name, range(0)).stop for name in ("trend", "square", "fast"))
    orthonormalize(block[:split])
    own = places.get("own", range(split, split)).stop
    for part in (block[split:own], block[own:]):
        if len(part):
            project(block[:trends], part)
            orthonormalize(part)
    return block, places
