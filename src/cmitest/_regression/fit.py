"""The regression of X and Y on Z: one stage, whose result nothing changes afterwards."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmitest._data.columns import Column
from cmitest._data.sample import Sample
from cmitest._data.scatter import Scatter
from cmitest._regression.basis import Basis
from cmitest._regression.effects import Effects, joint_levels, large_categories, missed_effects
from cmitest._regression.location import Location, Problem
from cmitest._regression.residuals import Residuals, studentize
from cmitest._regression.targets import targets_of
from cmitest._rows.independent import Rows
from cmitest._rows.sums import Hat
from cmitest._runtime import tuning

RESTARTS = 2  # with more fixed effects; it bounds the time


@dataclass(frozen=True, eq=False)
class Fit:
    """A role holds no target that is a function of Z, so it can be empty."""

    x: list[Residuals]
    y: list[Residuals]
    shapes: np.ndarray  # [function, row]: the fitted values of what Z does to the shape of the noise
    rows: Rows
    basis: Basis
    hat: Hat
    z: tuple[Column, ...]  # the most relevant first
    relevance: np.ndarray  # the evidence that each bears on X or Y
    scatter: Scatter
    cells: np.ndarray | None  # Z's values, numbered, if each has its own mean and rows are exchangeable within it

    @cached_property
    def values(self) -> tuple[np.ndarray, np.ndarray]:
        """`[target, row]`: the residuals of X, and those of Y."""
        return np.array([target.values for target in self.x]), np.array([target.values for target in self.y])


def fit_on_z(sample: Sample, rows: Rows) -> Fit:
    n, (*sides, z) = sample.n, (tuple(sorted(role, key=lambda column: column.signature)) for role in sample.roles)
    x, y = (targets_of(side, ranked=not z) for side in sides)
    if (cells := joint_levels(z, max(n / tuning.ROOMY, 2))) is None:
        location = _select(_whitened(Problem(x + y, len(x), z, large_categories(z, n)), rows), z)
        if location.selection:  # a mean for each value of Z is exact, and may cost little more than these terms
            cells = joint_levels(z, min(tuning.MARGIN * (n - location.basis.freedom), n / 2))
    if cells is not None:
        location = _whitened(Problem(x + y, len(x), (), Effects.none(n).plus(cells)), rows)
    if not rows.exchangeable:
        cells = None
    elif not z:
        cells = np.zeros(n, np.int32)
    return _completed(location, z, rows, cells)


def _whitened(problem: Problem, rows: Rows) -> Location:
    """The linear fit, with the whitening that the residuals of a first one call for."""
    location = Location(problem)
    if rows.exchangeable:
        return location
    whitening = rows.whitening(*np.split(location.errors(), [problem.split]))
    return Location(problem._replace(whitening=whitening)) if whitening.acts else location


def _select(location: Location, z: tuple[Column, ...]) -> Location:
    """Select terms, and start again if the residuals call for more fixed effects."""
    for attempt in range(RESTARTS + 1):
        if (selection := location.start()) is None:
            break
        problem = location.problem
        if attempt == RESTARTS or not (effects := missed_effects(z, problem.effects, selection.errors.standard)):
            location.finish(selection)
            break
        location = Location(problem._replace(effects=effects))
    return location


def _completed(location: Location, z: tuple[Column, ...], rows: Rows, cells: np.ndarray | None) -> Fit:
    """Studentise the residuals, which may add terms to the basis, and rank Z by what it did."""
    basis, (targets, split, *_) = location.basis, location.problem
    size, hat = basis.size, basis.hat()
    scatter = Scatter((*dict.fromkeys(target.column for target in targets), *z))
    found, shapes = studentize(location, z, hat.leverage, scatter)
    x, y = ([each for each in side if each] for side in (found[:split], found[split:]))
    relevance = np.bincount(location.regressors.source[1:-2], location.relevance[1:-2], len(z))
    order = (-relevance).argsort(kind="stable")
    hat = hat if basis.size == size else basis.hat()
    return Fit(x, y, shapes, rows, basis, hat, tuple(z[i] for i in order), relevance[order], scatter, cells)
