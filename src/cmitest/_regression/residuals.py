"""What Z leaves of each target, over its spread."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cmitest._data.columns import Column, functions_of_rank, ranks_of
from cmitest._data.scatter import Scatter
from cmitest._regression.basis import Basis
from cmitest._regression.location import Location
from cmitest._regression.selection import Selection
from cmitest._regression.spread import fit_spreads
from cmitest._rows.sums import LEAST_FREE
from cmitest._runtime import tuning
from cmitest._runtime.algebra import block_of


@dataclass(frozen=True, eq=False)
class Residuals:
    column: Column
    values: np.ndarray  # over their spread, unless the target is discrete
    ranks: np.ndarray | None  # of those; None if the target is discrete
    location: np.ndarray  # the fitted values, in units of the noise
    centre: np.ndarray  # those of its normal scores
    spread: np.ndarray | None  # as a multiple of the usual; None if Z does not bear on it
    explained: bool  # whether Z shows any effect on it. If not, `values` are the target, which the fit would only blur
    t: np.ndarray  # its t value on each term that was selected for the locations

    @property
    def discrete(self) -> bool:
        return self.ranks is None


def studentize(
    location: Location, z: tuple[Column, ...], leverage: np.ndarray, scatter: Scatter
) -> tuple[list[Residuals | None], np.ndarray]:
    """Those of each target, or None for a function of Z; and the fitted shapes. The basis grows for them."""
    basis, selection, targets = location.basis, location.selection, location.problem.targets
    n, limit = basis.n, min(basis.size + min(int(basis.n**0.5), tuning.RADIAL), location.limit)
    values, errors = location.values[: len(targets), :n], location.errors()
    shows = _shows_an_effect(basis, noise := basis.noise(errors)).tolist()
    left = (np.abs(errors).sum(axis=1) / np.abs(values).sum(axis=1)).tolist()
    kept = [i for i, target in enumerate(targets) if not target.is_function(left[i], z)]
    smooth = [i for i in kept if not targets[i].is_discrete(noise[i])]
    t, standard, spreads = location.t_values(), errors.copy(), {}
    if smooth:
        standard[smooth] /= np.sqrt(np.maximum(1 - leverage, LEAST_FREE))
    if smooth and selection:
        spreads = dict(zip(smooth, fit_spreads(selection, standard[smooth], leverage, limit), strict=True))

    found: list[Residuals | None] = [None] * len(targets)
    ranked = []
    for i in kept:
        column, spread, ranks = targets[i].column, spreads.get(i), None
        explained = spread is not None or shows[i]
        own = values[i] if not explained else standard[i] if spread is None else standard[i] / spread
        if i in smooth:
            ranked.append(ranks := ranks_of(own, column, scatter.places(1 + i) if column.tied else None))
        fitted = (values[i] - errors[i]) / noise[i]
        found[i] = Residuals(column, own, ranks, fitted, location.fitted_scores(i), spread, explained, t[i])
    return found, _fit_shapes(selection, np.array(ranked), limit) if selection and ranked else np.empty((0, n))


def _shows_an_effect(basis: Basis, noise: np.ndarray) -> np.ndarray:
    """Whether the F statistic of the whole fit is clear, for each of some targets that had variance 1."""
    terms = max(basis.n - 1 - basis.freedom, 1)
    found: np.ndarray = basis.n / noise**2 - (basis.n - 1) > tuning.CLEAR * (2 * terms) ** 0.5
    return found


def _fit_shapes(selection: Selection, ranks: np.ndarray, limit: int) -> np.ndarray:
    """Select for a few functions of the residuals' ranks. Return the fitted values of those that Z clearly bears on."""
    basis, n = selection.basis, selection.basis.n
    shapes = _shapes_of_rank(n, tuning.LARGEST).take(ranks, axis=1).reshape(-1, n)
    basis.residualize(block := block_of(shapes, n))
    selection.aim(block, len(block))
    while selection.round(limit):
        pass
    errors = basis.whitening.undone(block, n)[:, :n]
    fitted: np.ndarray = (shapes - errors)[_shows_an_effect(basis, basis.noise(errors))]
    return fitted


@lru_cache(maxsize=2)
def _shapes_of_rank(n: int, largest: float) -> np.ndarray:
    """The normal score, its square, and the cosine of three half periods, which shows a skew. Standardised."""
    shapes = functions_of_rank(n, largest)[[0, 1, 3]]
    found: np.ndarray = (shapes - shapes.mean(axis=1, keepdims=True)) / (shapes.std(axis=1, keepdims=True) + 1e-300)
    return found
