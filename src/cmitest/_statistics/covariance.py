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
from cmitest._statistics.bias import bias_bound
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


class Covariances(NamedTuple):
    probes: Probes
    columns: np.ndarray  # as in the layout
    trend: float  # the standard deviate of the first product
    bias: float  # the size of the bound


def covariance_probes(fit: Fit, features: Features) -> Covariances:
    layout = _layout(features.families, tuple(tuning.WEIGHTS.items()))
    if fit.cells is None:
        sums = fit.rows.sums(features.block, layout.pairs, fit.hat)
    else:
        sums = permutation_sums(features.block, layout.pairs, fit.cells)
    deviates, trend, size = sums.deviates, float(sums.deviates[0]), 0.0
    if fit.selected.start < fit.selected.stop:
        of_x, of_y = (np.array([target.t for target in role]) for role in (fit.x, fit.y))
        bound = bias_bound(of_x, of_y, fit.hat.freedom, sums.values[0] if len(of_x) == len(of_y) == 1 else 0)
        # The bound moves a lone trend of its sign towards 0. Elsewhere the sign is unknown, and it counts as noise.
        size = float(np.sqrt((bound * bound).mean()))
        deviates = deviates / np.hypot(1, tuning.BIAS * size)
        if bound.size == 1:
            deviates[0] = trend - sorted((0.0, trend, bound.item()))[1]
    live = sums.cumulants[0] > DEPENDENT  # else the two features never vary together, and the sum is rounding error
    freedom = np.add.reduceat(live, layout.starts, dtype=float)
    squares = np.add.reduceat(deviances(deviates * live, sums.cumulants), layout.starts)
    log_p = log_chi_square_tail(squares, np.maximum(freedom, 1))
    return Covariances(Probes(log_p, layout.weights * (freedom > 0), layout.kinds), layout.columns, trend, size)


def many_level_probes(fit: Fit, features: Features, rows: np.ndarray) -> Probes:
    """For each category with too many levels for indicators, an analysis of variance of the other side's trends."""
    log_p = []
    for side, role in enumerate((fit.y, fit.x)):
        for column in dict.fromkeys(target.column for target in role):
            if column.nominal and len(column.counts) > tuning.INDICATORS:
                trends = next(family for family in features.families if family.side == side)
                block = features.block[trends.first : trends.last].take(rows, axis=1)
                deviate, freedom = between_levels(block, column.levels[rows], None)
                square = max(freedom + deviate * (2 * freedom) ** 0.5, 0)
                log_p.append(log_chi_square_tail(np.array(square), np.array(freedom)).item())
    return Probes.of(TREND, tuning.WEIGHTS["trend", "trend"], log_p)


@lru_cache(maxsize=256)
def _layout(families: tuple[Family, ...], weights: tuple[tuple[tuple[str, str], float], ...]) -> Layout:
    """Products that are weighted by Z can be all but the same, so each is a probe, and they share their weight."""
    sharing, probes = Counter((family.side, family.name) for family in families), []
    pairs: list[tuple[int, int]] = []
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
    return Layout(np.array(pairs), *map(np.array, zip(*probes, strict=True)))
