"""How widely the residuals scatter, as a function of Z."""

import numpy as np

from cmitest._regression.algebra import orthonormalize, rows_of
from cmitest._regression.basis import CLEAR, EXACT, Basis
from cmitest._regression.selection import Selection

# Change answers. Set on the nulls of benchmarks/models.py.
ENTRY = 3.0  # more than for a location: a spread that is found by chance blurs the residuals
WIDEST = 1.6  # half the log of the most that a spread may differ from the usual
SHARED = 2.5  # the significance that a spread needs if another has it too, since two that are missed make a false link
LEAST_FREE = 0.05  # of a row's own noise in its residual, below which the row says nothing of the spread


def fit_spreads(location: Selection, indices: list[int], limit: int) -> tuple[list[np.ndarray | None], np.ndarray]:
    """The spread of each target at each row, or None if Z does not bear on it; and each regressor's relevance.

    The roots of the residuals' sizes, which are far less skewed than their squares, are fitted by
    quasi-likelihood with a log link. `indices` are the regressors that hold fitted values.
    """
    n, free = location.basis.n, 1 - location.basis.leverage
    roots = np.sqrt(np.abs(location.basis.residuals[:, :n]) / np.sqrt(np.maximum(free, LEAST_FREE)))
    roots = np.where(free > LEAST_FREE, roots / (roots.sum(axis=1, keepdims=True) / n + 1e-30), np.float32(1))
    working = rows_of(roots - 1)
    basis = Basis(working, n)
    selection = Selection(basis, location.regressors, location.dependence, location.threads)
    selection.entry = ENTRY
    for regressor in indices:
        selection.renew(regressor)

    def rescore() -> np.ndarray:
        """One step of Fisher scoring."""
        logs = np.clip(working - basis.residuals, -WIDEST, WIDEST)[:, :n]
        working[:, :n] = logs + roots * np.exp(-logs) - 1
        basis.restart(working)
        found: np.ndarray = logs
        return found

    selection.grow(limit, lambda: selection.curved and rescore())
    if not selection.curved:
        return [None] * len(roots), selection.relevance
    rescore()
    logs = rescore()
    found = np.asarray(basis.significance((basis.variances + EXACT) / (working[:, :n].var(axis=1) + EXACT)))
    shown = found > (SHARED if np.count_nonzero(found > SHARED) > 1 else CLEAR)
    return [np.exp(2 * log) if kept else None for log, kept in zip(logs, shown, strict=True)], selection.relevance


def studentized(basis: Basis, target: int, spread: np.ndarray | None) -> np.ndarray:
    """A target's residuals, each over its own standard deviation.

    With a spread, the same terms are fitted again by weighted least squares: where the spread is
    small, the first fit's error would swamp the noise.
    """
    n, residuals, leverage = basis.n, basis.residuals[target, : basis.n], basis.leverage
    if spread is not None:
        weighted = rows_of(np.vstack((basis.span[:, :n], residuals)) / spread)
        orthonormalize(weighted)
        residuals = weighted[-1, :n]
        leverage = np.einsum("fn,fn->n", weighted[:-1], weighted[:-1])[:n] + (basis.leverage_of_levels - 1 / n)
    found: np.ndarray = residuals / np.sqrt(np.maximum(1 - leverage, LEAST_FREE))
    return found
