"""The regression of X and Y on Z: one stage, whose result nothing changes afterwards."""

from dataclasses import dataclass

import numpy as np

from cmitest._data.columns import Column, normal_quantiles, ranks_from, ranks_of
from cmitest._data.sample import Sample
from cmitest._data.scatter import Scatter
from cmitest._regression.basis import Basis
from cmitest._regression.effects import Effects, joint_levels, large_categories, missed_effects
from cmitest._regression.location import Location, Problem
from cmitest._regression.spread import fit_spreads
from cmitest._regression.targets import targets_of
from cmitest._rows.independent import Independent, Rows
from cmitest._rows.sums import LEAST_FREE, Hat
from cmitest._runtime import tuning
from cmitest._runtime.algebra import block_of

MAX_SETS = 4  # of fixed effects that are added on evidence; it bounds the time


@dataclass(frozen=True, eq=False)
class Residuals:
    """What Z leaves of one target."""

    column: Column
    values: np.ndarray  # over their spread, unless the target is discrete
    ranks: np.ndarray | None  # of those; None if the target is discrete
    location: np.ndarray  # the fitted values, in units of the noise
    spread: np.ndarray | None  # as a multiple of the usual; None if Z does not bear on it
    explained: bool  # whether Z shows any effect on it. If not, `values` are the target, which the fit would only blur
    t: np.ndarray  # its t value on each term that was selected for the locations

    @property
    def discrete(self) -> bool:
        return self.ranks is None


@dataclass(frozen=True, eq=False)
class Fit:
    """A role holds no target that is a function of Z, so it can be empty."""

    x: list[Residuals]
    y: list[Residuals]
    rows: Rows
    basis: Basis
    hat: Hat
    selected: slice  # the terms that were selected for the locations
    z: tuple[Column, ...]  # the most relevant first
    relevance: np.ndarray  # the evidence that each bears on X or Y
    scatter: Scatter
    cells: np.ndarray | None  # Z's values, numbered, if each has its own mean and rows are exchangeable within it

    def values(self) -> tuple[np.ndarray, np.ndarray]:
        """`[target, row]`: the residuals of X, and those of Y."""
        return np.array([target.values for target in self.x]), np.array([target.values for target in self.y])


def fit_on_z(sample: Sample, rows: Rows) -> Fit:
    n, (*sides, z) = sample.n, (tuple(sorted(role, key=lambda column: column.signature)) for role in sample.roles)
    x, y = (targets_of(side, ranked=not z) for side in sides)
    if (cells := joint_levels(z, max(n / tuning.ROOMY, 2))) is None:
        location = _select(_whitened(Problem(x + y, len(x), z, large_categories(z, n)), rows), z)
        # A mean for each value of Z is exact, and may cost little more than the terms that were selected.
        cells = (
            joint_levels(z, min(tuning.MARGIN * (n - location.basis.freedom), n / 2)) if location.selection else None
        )
    if cells is not None:
        location = _whitened(Problem(x + y, len(x), (), Effects.none(n).plus(cells)), rows)
    if type(rows) is not Independent:
        cells = None
    elif not z:
        cells = np.zeros(n, np.int32)
    return _studentize(location, z, rows, cells)


def _whitened(problem: Problem, rows: Rows) -> Location:
    """The linear fit, with the whitening that the residuals of a first one call for."""
    location = Location(problem)
    if type(rows) is Independent:
        return location
    whitening = rows.whitening(*np.split(location.errors(), [problem.split]))
    return Location(problem._replace(whitening=whitening)) if whitening.acts else location


def _select(location: Location, z: tuple[Column, ...]) -> Location:
    """Select terms, and start again whenever the residuals call for more fixed effects."""
    for attempt in range(MAX_SETS + 1):
        if (selection := location.start()) is None:
            break
        problem = location.problem
        if attempt == MAX_SETS or not (effects := missed_effects(z, problem.effects, selection.errors.standard)):
            location.finish(selection)
            break
        location = Location(problem._replace(effects=effects))
    return location


def _studentize(location: Location, z: tuple[Column, ...], rows: Rows, cells: np.ndarray | None) -> Fit:
    """Fit the spreads, and then let the basis take in whatever else the residuals' shapes call for."""
    basis, selection, (targets, split, *_) = location.basis, location.selection, location.problem
    n, freedom, hat, selected = basis.n, max(basis.freedom, 1), basis.hat(), slice(location.linear, basis.size)
    values, errors = location.values[: len(targets)], location.errors()
    noise = np.sqrt(np.einsum("tn,tn->t", errors, errors) / freedom + 1e-300)
    left = np.abs(errors).sum(axis=1) / np.abs(values).sum(axis=1)
    kept = [i for i, target in enumerate(targets) if not target.is_function(left[i], z)]
    smooth = [i for i in kept if not targets[i].is_discrete(noise[i])]
    # The F statistic of the whole fit, in standard deviations.
    explained = (n / noise**2 - (n - 1)) / (2 * max(n - 1 - freedom, 1)) ** 0.5 > tuning.CLEAR
    t = t_values(basis, values.copy(), selected) if basis.size > location.linear else np.empty((len(targets), 0))

    standard, spreads = errors.copy(), dict.fromkeys(smooth)
    limit = min(basis.size + int(n**0.5), location.limit)
    standard[smooth] /= np.sqrt(np.maximum(1 - hat.leverage, LEAST_FREE))
    if selection and smooth:
        spreads = dict(zip(smooth, fit_spreads(selection, standard[smooth], hat.leverage, limit), strict=True))
    for i in kept:
        if (spread := spreads.get(i)) is not None:
            standard[i], explained[i] = standard[i] / spread, True
        elif not explained[i]:
            standard[i] = values[i, :n]
    scatter = Scatter((*dict.fromkeys(target.column for target in targets), *z))
    ties = {i: ranks_from(scatter.order(1 + i)) for i in smooth if targets[i].column.tied}
    ranks = {i: ranks_of(standard[i], targets[i].column, ties.get(i)) for i in smooth}
    if selection and smooth and (basis.size > location.linear or any(s is not None for s in spreads.values())):
        scores = normal_quantiles(n)[np.array(list(ranks.values()))]
        basis.residualize(block := block_of([*scores, *np.minimum(scores * scores, tuning.LARGEST**2)], n))
        selection.aim(block, len(block))
        while selection.round(limit):
            pass

    fitted = (values[:, :n] - errors) / noise[:, None]
    x, y = (
        [
            Residuals(targets[i].column, standard[i], ranks.get(i), fitted[i], spreads.get(i), bool(explained[i]), t[i])
            for i in kept
            if (i < split) == of_x
        ]
        for of_x in (True, False)
    )
    source = location.regressors.source[1:-2]
    relevance = np.bincount(source, location.relevance[1:-2], len(z))
    order = (-relevance).argsort(kind="stable")
    hat = hat if basis.size == selected.stop else basis.hat()
    return Fit(x, y, rows, basis, hat, selected, tuple(z[i] for i in order), relevance[order], scatter, cells)


def t_values(basis: Basis, block: np.ndarray, terms: slice) -> np.ndarray:
    """`[vector, term]`, for some terms of a basis. The block is replaced by its residuals."""
    weights = basis.residualize(block)[:, terms]
    found: np.ndarray = weights / np.sqrt(np.einsum("tn,tn->t", block, block) / max(basis.freedom, 1) + 1e-300)[:, None]
    return found
