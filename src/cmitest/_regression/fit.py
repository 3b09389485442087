"""Where X and Y lie, and how widely they scatter, as functions of Z. Both are fitted on one basis."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cmitest._data.columns import Column
from cmitest._data.sample import Sample
from cmitest._regression.basis import Basis, orthonormalize, rows_of
from cmitest._regression.clusters import Clusters
from cmitest._regression.levels import all_levels, large_categories, missed_levels
from cmitest._regression.regressors import Regressors
from cmitest._regression.selection import EXACT, Selection
from cmitest._regression.targets import Target, targets_of

# Change answers. Set on the nulls of benchmarks/models.py.
BENT = 4  # the targets, those that Z explains best, whose fitted values become regressors
EXPLAINED = 0.08  # the share of a target's variance from which Z counts as acting on it
BENDS = 5  # functions of such fitted values that are taken with no evidence
BETTER_SCALE = 0.02  # the gain in log likelihood, for each row, that moves a target to its other scale
LEAST_SPREAD = 0.3  # as a share of the usual root of a residual's size
TIGHT = 1e-6  # a residual variance at which the linear fit is taken out in float64
ROUNDING = 1e-13  # and one that is the rounding of float32 data
BASIS_BYTES = 1 << 29  # bounds the terms from 250,000 rows up


@dataclass(eq=False)
class Residuals:
    """What Z leaves of one target."""

    column: Column
    values: np.ndarray  # over their spread, unless the target is discrete
    location: np.ndarray  # the fitted values, in units of the noise
    spread: np.ndarray | None  # as a multiple of the usual; None if Z does not bear on it
    discrete: bool
    explained: bool  # whether Z acts on the target


@dataclass(eq=False)
class Fit:
    """A role holds no target that is a function of Z, so it can be empty."""

    x: list[Residuals]
    y: list[Residuals]
    basis: Basis
    covariates: np.ndarray  # [regressor, row]: bounded copies of Z, the most relevant first
    relevance: np.ndarray  # the evidence that each bears on X or Y
    saturated: bool  # whether each value of Z has a mean of its own, or there is no Z


def fit_on_z(sample: Sample, threads: int = 1) -> Fit:
    x, y, z, n = targets_of(sample.x), targets_of(sample.y), sample.z, sample.n
    targets = x + y
    regressors = Regressors(z, BENT) if z else None
    levels = all_levels(z) if z else None
    if saturated := regressors is None or levels is not None:
        for target in targets:  # only the means of levels are fitted, so take the scale with the lighter tails
            if target.other is not None and target.values is target.column.values:
                target.switch()
        basis, spreads = Basis(rows_of([target.values for target in targets]), n, 0, levels), None
        relevance = np.ones(regressors.given if regressors else 0)
    else:
        assert regressors is not None
        clusters = None if sample.groups is None else Clusters(sample.groups)
        select = partial(_fit_locations, targets, regressors, clusters, threads)
        selection = select(large_categories(z))
        while (levels := missed_levels(z, selection.basis)) is not None:
            selection = select(levels)
        basis = selection.basis
        spreads, spread_relevance = _fit_spreads(selection)
        relevance = (selection.relevance + spread_relevance)[: regressors.given]

    found = [_residuals(basis, i, target, spreads, z) for i, target in enumerate(targets)]
    order = (-relevance).argsort(kind="stable")
    covariates = regressors.series.bounded[order[:32], :n] if regressors else np.empty((0, n), np.float32)
    of_x, of_y = ([part for part in role if part] for role in (found[: len(x)], found[len(x) :]))
    return Fit(of_x, of_y, basis, covariates, relevance[order[:32]], saturated)


def _fit_locations(
    targets: list[Target], regressors: Regressors, clusters: Clusters | None, threads: int, levels: np.ndarray | None
) -> Selection:
    n, given = regressors.n, regressors.given
    limit = min(given + int(8 * n**0.5), max(BASIS_BYTES // (4 * n), given + 32))
    basis = Basis(rows_of([target.values for target in targets]), n, limit + BENT * BENDS, levels)
    limit = min(limit, max(basis.freedom // 3, min(given + 8, basis.freedom // 2)) + 1)
    selection = Selection(basis, regressors, limit, clusters, threads)
    selection.add_linear()
    _choose_scales(basis, targets)
    for index in np.flatnonzero(basis.variances < TIGHT).tolist():
        _loosen(basis, index, targets[index], regressors.z)
    bend = partial(_offer_locations, selection, targets)
    selection.grow(bend)
    if selection.curved and _choose_scales(basis, targets):
        selection.grow(bend)
    count = min(BENDS, n // 40 if clusters is None else len(clusters.sizes) // 40)
    for regressor in bend() if count else ():
        basis.add(regressors.series.low[regressor, 1 : 1 + count])
    return selection


def _choose_scales(basis: Basis, targets: list[Target]) -> bool:
    """Move each target to its other scale if normal errors fit better there. Return whether any moved."""
    undecided = [(i, target) for i, target in enumerate(targets) if target.other is not None]
    if not undecided:
        return False
    others = rows_of([target.other for _, target in undecided])  # type: ignore[misc]
    basis.project(others)
    moved = False
    for (index, target), residuals in zip(undecided, others, strict=True):
        ratio = (float(np.einsum("n,n", residuals, residuals)) + 1e-20) / (basis.energy[index] + 1e-20)
        if target.stretch - 0.5 * np.log(ratio) > BETTER_SCALE:
            target.values, target.other, target.stretch = target.other, target.values, -target.stretch  # type: ignore[assignment]
            basis.replace(index, residuals)
            moved = True
    return moved


def _loosen(basis: Basis, index: int, target: Target, z: tuple[Column, ...]) -> None:
    """Replace a target that is all but linear in Z by what is left of it, which float32 would lose."""
    design = np.array([np.ones(basis.n), *(column.values for column in z if not column.nominal)]).T
    rest = target.values - design @ np.linalg.lstsq(design, target.values)[0]
    if ROUNDING < rest.var() < TIGHT:
        target.values, target.other = rest / rest.std(), None
        basis.project(residuals := rows_of([target.values]))
        basis.replace(index, residuals[0])


def _offer_locations(selection: Selection, targets: list[Target]) -> list[int]:
    """Make regressors of the fitted values, so that a function of an index takes few terms. Return their numbers."""
    basis, regressors = selection.basis, selection.regressors
    variances, offered = basis.variances, []
    for regressor, index in enumerate(variances.argsort(kind="stable")[:BENT].tolist(), regressors.given):
        if EXACT < variances[index] < 1 - EXPLAINED:
            regressors.put(regressor, targets[index].values - basis.residuals[index, : basis.n], basis.n)
            selection.renew(regressor)
            offered.append(regressor)
    selection.indices = offered
    return offered


def _fit_spreads(location: Selection) -> tuple[np.ndarray | None, np.ndarray]:
    """The spread of each target at each row, or None if Z does not bear on it; and each regressor's relevance."""
    n, fitted = location.basis.n, location.basis
    free = np.maximum(1 - fitted.leverage(), 0)
    roots = np.sqrt(np.abs(fitted.residuals[:, :n]) / np.sqrt(free + 1e-6))  # far less skewed than squares
    usual = roots.sum(axis=1, keepdims=True) / max(np.count_nonzero(free > 1e-3), 1) + 1e-30
    roots = np.where(free > 1e-3, roots / usual, 1)  # a row that is fitted exactly says nothing
    basis = Basis(rows_of(roots), n, location.limit // 2 + 1)
    selection = Selection(basis, location.regressors, location.limit // 2, location.clusters, location.threads)
    for regressor in location.indices:
        selection.renew(regressor)
    selection.grow()
    spreads = np.maximum(roots - basis.residuals[:, :n], LEAST_SPREAD) ** 2 if selection.curved else None
    return spreads, selection.relevance


def _residuals(
    basis: Basis, index: int, target: Target, spreads: np.ndarray | None, z: tuple[Column, ...]
) -> Residuals | None:
    """None for a function of Z."""
    n, variance = basis.n, float(basis.variances[index])
    if variance < EXACT or basis.freedom < 1 or (variance < 0.5 and target.column.follows_any(z)):
        return None
    values, noise = basis.residuals[index, :n], variance**0.5
    location, discrete = (target.values - values) / noise, target.is_discrete(noise)
    spread = None if spreads is None else spreads[index]
    if spread is not None and not discrete:
        values = _weighted_residuals(basis, values, spread)
    elif basis.size > 1 and not discrete:
        values = values / np.sqrt(np.maximum(1 - basis.leverage(), 0.05))
    return Residuals(target.column, values, location, spread, discrete, variance < 1 - EXPLAINED)


def _weighted_residuals(basis: Basis, residuals: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Fit the same terms by weighted least squares: where the spread is small, the first fit's error would dominate."""
    weighted = rows_of(basis.span[:, : basis.n] / spread)
    orthonormalize(weighted[:0], weighted)
    leverage = np.einsum("fn,fn->n", weighted, weighted)[: basis.n]
    orthonormalize(weighted, rest := rows_of([residuals / spread]))
    return rest[0, : basis.n] * (basis.freedom / np.maximum(1 - leverage, 0.05)) ** 0.5
