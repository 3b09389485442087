"""The regression of X and Y on Z: one stage, run once for a question."""

from dataclasses import dataclass

import numpy as np

from cmitest._data.columns import Column
from cmitest._data.sample import Sample
from cmitest._regression.algebra import rows_of
from cmitest._regression.basis import CLEAR, EXACT, Basis
from cmitest._regression.dependence import Clusters, Serial
from cmitest._regression.levels import all_levels, large_categories, missed_levels
from cmitest._regression.location import EXPLAINED, INDICES, Location
from cmitest._regression.regressors import Regressors
from cmitest._regression.spread import fit_spreads, studentized
from cmitest._regression.targets import Target, targets_of

MAX_COVARIATES = 32  # that later stages are given; none uses more


@dataclass(eq=False)
class Residuals:
    """What Z leaves of one target."""

    column: Column
    values: np.ndarray  # over their spread, unless the target is discrete
    location: np.ndarray  # the fitted values, in units of the noise
    spread: np.ndarray | None  # as a multiple of the usual; None if Z does not bear on it
    discrete: bool
    explained: bool  # whether Z acts on the target enough to matter
    idle: bool  # whether Z shows no effect on it at all; `values` are then the target itself


@dataclass(eq=False)
class Fit:
    """A role holds no target that is a function of Z, so it can be empty."""

    x: list[Residuals]
    y: list[Residuals]
    basis: Basis
    covariates: np.ndarray  # [regressor, row]: bounded copies of Z, the most relevant first
    relevance: np.ndarray  # the evidence that each bears on X or Y
    saturated: bool  # whether each value of Z has a mean of its own, or there is no Z
    roughness: float  # it grows with what the fit has missed of both X and Y, and has its sign


def fit_on_z(sample: Sample, threads: int, ordered: bool) -> Fit:
    """If the rows may be `ordered` in time, terms need more evidence where they could follow the noise by chance."""
    z, n = sample.z, sample.n
    levels = all_levels(z) if z else None
    saturated = not z or levels is not None
    x, y = targets_of(sample.x, saturated), targets_of(sample.y, saturated)
    targets, regressors = x + y, Regressors(z, INDICES) if z else None
    if regressors is None or saturated:
        location = None
        basis, roughness = Basis(rows_of([target.values for target in targets]), n, levels), 0.0
        spreads: list[np.ndarray | None] = [None] * len(targets)
        relevance = np.ones(regressors.given if regressors else 0)
    else:
        dependence = Clusters(sample.groups) if sample.groups is not None else Serial() if ordered else None
        location = Location(targets, regressors, large_categories(z), dependence, threads)
        while (levels := missed_levels(z, location, roughness := location.roughness(len(x)))) is not None:
            location = Location(targets, regressors, levels, dependence, threads)
        basis = location.basis
        spreads, relevance = fit_spreads(location.selection, location.indices, location.limit // 2 + 1)
        relevance = (relevance + location.selection.relevance)[: regressors.given]

    found = [_residuals(basis, i, target, spreads[i], z) for i, target in enumerate(targets)]
    if location:  # after the residuals, to which every further term adds noise
        location.add_bends()
    of_x, of_y = ([part for part in role if part] for role in (found[: len(x)], found[len(x) :]))
    order = (-relevance).argsort(kind="stable")[:MAX_COVARIATES]
    covariates = regressors.series.bounded[order, :n] if regressors else np.empty((0, n), np.float32)
    return Fit(of_x, of_y, basis, covariates, relevance[order], saturated, roughness)


def _residuals(
    basis: Basis, index: int, target: Target, spread: np.ndarray | None, z: tuple[Column, ...]
) -> Residuals | None:
    """None for a function of Z."""
    variance = float(basis.variances[index])
    if variance < EXACT or basis.freedom < 1 or (variance < 0.5 and target.column.follows_any(z)):
        return None
    values, noise = basis.residuals[index, : basis.n], variance**0.5
    location, discrete = (target.values - values) / noise, target.is_discrete(noise)
    explained = variance < 1 - EXPLAINED
    if idle := bool(spread is None and not explained and basis.significance(variance) < CLEAR):
        values = target.values  # the fit would only blur its fine structure
    elif not discrete:
        values = studentized(basis, index, spread)
    return Residuals(target.column, values, location, spread, discrete, explained, idle)
