"""The test's regression, for one variable on a few others. It takes the bulk of a link off the neighbours' hands."""

from typing import NamedTuple

import numpy as np

from cmitest._data.columns import make_column
from cmitest._data.fields import Field
from cmitest._regression.basis import Basis, new_basis
from cmitest._regression.effects import Effects
from cmitest._regression.regressors import regressors_of
from cmitest._regression.selection import Selection
from cmitest._regression.spread import fit_spreads
from cmitest._rows.whitening import Whitening
from cmitest._runtime import tuning
from cmitest._runtime.algebra import block_of

MAX_TERMS = 40  # beyond the linear ones; it bounds the time
# Change answers. Set on the models of benchmarks/known_sizes.py.
ENTRY = 3.0  # evidence for a run of terms. It is more than the test asks, since a false term would count as a link
SPREAD_GAIN = 20.0  # the log likelihood that fitted spreads must bring; spreads fitted to noise blur a strong link


class Link(NamedTuple):
    errors: np.ndarray  # over their spread, so at variance 1
    spread: np.ndarray
    linear: bool

    @property
    def gain(self) -> float:
        """In log likelihood for each row, if the variable had variance 1."""
        return -float(np.log(self.spread).mean())


def fit_link(y: np.ndarray, x: np.ndarray, given: np.ndarray, design_effect: float) -> Link:
    """Where y lies and how widely it scatters, given `[column, row]` regressors."""
    n, columns = len(y), [make_column(Field(None, values, None, False), False, 0, 0) for values in (*x, *given)]
    regressors = regressors_of(tuple(columns), n)
    basis = _basis_of(regressors.values[: min(regressors.linear, max(n // 3, 2)), :n], 3 * MAX_TERMS)
    linear, limit = basis.size, basis.size + min(MAX_TERMS, n // 8)
    basis.residualize(residuals := block_of([y], n))
    selection = Selection(basis, regressors, np.zeros(len(regressors.degrees)))
    selection.rules = selection.rules._replace(penalty=tuning.PENALTY * design_effect, entry=ENTRY * design_effect)
    selection.aim(residuals, 1)
    while selection.round(limit):
        pass
    even = _link(errors := residuals[0, :n], np.ones(n), basis.size == linear)
    if (spread := fit_spreads(selection, errors[None], basis.hat().leverage, limit)[0]) is None:
        return even
    uneven = _link(errors, spread, False)
    return uneven if n * (uneven.gain - even.gain) > SPREAD_GAIN * design_effect else even


def blur(link: Link, y: np.ndarray, x: np.ndarray, given: np.ndarray, design_effect: float, fitted: float) -> float:
    """The nats lost to errors in the residuals that have their own covariance, times `fitted`.

    As in SIMEX, it is what as much error again loses. Other rows' values serve as such errors, and a linear link
    loses nothing, since they lie along it.
    """
    if link.linear or not fitted:
        return 0.0
    y, x = ((values + fitted**0.5 * np.roll(values, len(y) // 2, axis=-1)) for values in (y, x))
    return max(link.gain - fit_link(y / y.std(), x, given, design_effect).gain, 0.0)


def _link(errors: np.ndarray, spread: np.ndarray, linear: bool) -> Link:
    errors = errors / spread
    errors -= errors.mean()
    return Link(errors / errors.std(), spread * errors.std(), linear)


def unexplained(targets: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """What least squares on `[regressor, row]`, with no constant, leaves of `[target, row]`."""
    n = targets.shape[1]
    _basis_of(regressors).residualize(block := block_of(targets, n))
    return block[:, :n]


def slopes(targets: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """`[target, regressor]`: the coefficients of the same."""
    basis = _basis_of(regressors)
    of_targets, of_regressors = (basis.residualize(block_of(block, basis.n)) for block in (targets, regressors))
    found: np.ndarray = of_targets @ np.linalg.pinv(of_regressors)
    return found


def _basis_of(terms: np.ndarray, room: int = 0) -> Basis:
    n = terms.shape[1]
    basis = new_basis(n, len(terms) + room, Effects.none(n), Whitening())
    basis.add(block_of(terms, n))
    return basis
