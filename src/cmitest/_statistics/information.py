"""The information between what Z leaves of X and of Y, as a term for each row."""

import numpy as np

from cmitest._data.columns import Column, normal_quantiles
from cmitest._knn.pointwise import pointwise_cmi
from cmitest._regression.fit import Fit, Residuals
from cmitest._runtime.threads import Report
from cmitest._statistics.conditions import locations, modifiers, standardized
from cmitest._statistics.features import residual_ranks
from cmitest._statistics.units import Units

# Change answers. Set on the models of benchmarks/effect_sizes.py.
NEIGHBOURS = 6
JITTER = 1e-3  # breaks ties: far above the rounding of a fit, and too small to hide a link
APART = 4.0  # standard deviations between the levels of a category
MODIFIER_SCALE = 0.7  # a link changes more slowly with Z than a density does with X


def trends(role: list[Residuals]) -> np.ndarray:
    """`[target, row]`: the residuals at variance 1, as normal scores unless they are discrete."""
    scores = normal_quantiles(len(role[0].values))
    return standardized(np.array([t.values if t.discrete else scores[residual_ranks(t)] for t in role], float))


def information(
    fit: Fit, x: np.ndarray, y: np.ndarray, units: Units, threads: int, report: Report = None
) -> np.ndarray:
    """Terms whose mean estimates I(X; Y | Z), in the order of the units. `x` and `y` are the `trends`."""
    n, given = fit.basis.n, locations(fit)
    given = np.concatenate((given, MODIFIER_SCALE * modifiers(fit, x, y, given)))
    rng = np.random.default_rng(0)
    parts = (_coordinates(fit.x, x), _coordinates(fit.y, y), given)
    x, y, given = ((part + JITTER * rng.random(part.shape))[:, units.order] for part in parts)
    others = n - int((units.barred[1] - units.barred[0]).max())
    k = max(min(round(NEIGHBOURS * units.design_effect), others // 4), 1)
    return pointwise_cmi(x, y, given, k, units.barred, threads, report)


def _coordinates(role: list[Residuals], scores: np.ndarray) -> np.ndarray:
    """A discrete column enters as it is, since its residuals would mostly show Z."""
    by_column = {target.column: (target.discrete, row) for target, row in zip(role, scores, strict=True)}
    return np.array([_levels(column) if discrete else row for column, (discrete, row) in by_column.items()])


def _levels(column: Column) -> np.ndarray:
    return APART * column.levels if column.nominal or len(column.counts) == 2 else column.normal_scores
