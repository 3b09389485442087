"""The generalised covariance measure (Shah and Peters 2020), on features of the residuals and with weights in Z."""

from collections import Counter
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from cmitest._regression.effects import between_levels
from cmitest._regression.fit import Fit
from cmitest._rows.sums import permutation_sums
from cmitest._runtime import tuning
from cmitest._runtime.algebra import DEPENDENT
from cmitest._statistics.bias import allow_for_bias
from cmitest._statistics.cells import Cells
from cmitest._statistics.features import Family, Features
from cmitest._statistics.probes import CURVE, KINDS, TREND, VARIES, Probes
from cmitest._statistics.tails import deviances, log_chi_square_tail


class Layout(NamedTuple):
    """A probe is a chi-square over the products of one family of X with one of Y. The first is the trend."""

    pairs: np.ndarray  # [product, 2]: its features
    starts: np.ndarray  # each probe's first product
    weights: np.ndarray
    kinds: np.ndarray
    columns: np.ndarray  # the place in the fit's Z of the column that weighs each probe, or -1
    trends: int  # how many products the first probe has
    unweighted: int  # and how many, which come first, are not weighted by Z


class Covariances(NamedTuple):
    probes: Probes
    columns: np.ndarray  # as in the layout
    trend: float  # the standard deviate of the first product
    discount: float  # by which the bias divides any other deviate


def covariance_probes(fit: Fit, features: Features, apart: Cells) -> Covariances:
    """`apart` are some rows that are independent of each other."""
    layout = _layout(features.families, tuple(tuning.WEIGHTS.items()))
    if fit.cells is None:
        sums = fit.rows.sums(features.block, layout.pairs, fit.hat)
    else:
        sums = permutation_sums(features.block, layout.pairs, fit.cells)
    plain = layout.pairs[: layout.unweighted]
    deviates, discount = allow_for_bias(fit, features.block, plain, layout.trends, sums, apart)
    live = sums.cumulants[0] > DEPENDENT  # else the two features never vary together, and the sum is rounding error
    freedom = np.add.reduceat(live, layout.starts, dtype=float)
    squares = np.add.reduceat(deviances(deviates * live, sums.cumulants), layout.starts)
    probes = Probes(log_chi_square_tail(squares, np.maximum(freedom, 1)), layout.weights * (freedom > 0), layout.kinds)
    return Covariances(probes, layout.columns, float(sums.deviates[0]), discount)


def many_level_probes(fit: Fit, features: Features, rows: np.ndarray) -> Probes:
    """For each category with too many levels for indicators, an analysis of variance of the other side's trends."""
    log_p = []
    for side, role in enumerate((fit.y, fit.x)):
        for column in dict.fromkeys(target.column for target in role):
            if column.nominal and len(column.counts) > tuning.INDICATORS:
                trends = next(family for family in features.families if family[:2] == (side, "trend"))
                block = features.block[trends.first : trends.last].take(rows, axis=1)
                _, deviate, freedom = between_levels(block, column.levels[rows], None)
                square = max(freedom + deviate * (2 * freedom) ** 0.5, 0)
                log_p.append(log_chi_square_tail(np.array(square), np.array(freedom)).item())
    return Probes.of(TREND, tuning.WEIGHTS["trend", "trend"], log_p)


@lru_cache(maxsize=256)
def _layout(families: tuple[Family, ...], weights: tuple[tuple[tuple[str, str], float], ...]) -> Layout:
    """Products that are weighted by Z can be all but the same, so each is a probe, and they share their weight."""
    sharing, probes = Counter((family.side, family.name) for family in families), []
    pairs: list[tuple[int, int]] = []
    unweighted = 0
    for names, weight in weights:
        for a, b in product(families, families):
            if (a.name, b.name) == names and a.side != b.side and (a.side < b.side or a.name != b.name):
                kind = VARIES if b.column >= 0 else TREND if names == ("trend", "trend") else CURVE
                column = b.column if b.name == "trend by column" else -1
                products = list(product(range(a.first, a.last), range(b.first, b.last)))
                for part in [[pair] for pair in products] if kind == VARIES else [products]:
                    share = len(part) / len(products) / sharing[b.side, b.name]
                    probes.append((len(pairs), weight * share, KINDS.index(kind), column))
                    pairs += part
                unweighted = unweighted if kind == VARIES else len(pairs)
    starts, shares, kinds, columns = map(np.array, zip(*probes, strict=True))
    return Layout(np.array(pairs), starts, shares, kinds, columns, [*starts, len(pairs)][1], unweighted)
