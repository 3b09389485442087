"""How widely the residuals scatter, as a function of Z."""

import numpy as np

from cmitest._regression.selection import Selection
from cmitest._rows.sums import LEAST_FREE
from cmitest._runtime import tuning
from cmitest._runtime.algebra import block_of

SCORINGS = 3  # steps of Fisher scoring, after which the spreads hardly move


def fit_spreads(selection: Selection, errors: np.ndarray, leverage: np.ndarray, limit: int) -> list[np.ndarray | None]:
    """The spread of each of `[target, row]` studentised errors, or None where Z does not clearly bear on it.

    The roots of their sizes, which are far less skewed than their squares, are fitted by quasi-likelihood with a
    log link. The basis grows by the terms that they call for, and terms under 2 standard errors get no weight.
    """
    basis, n = selection.basis, selection.basis.n
    roots = np.sqrt(np.abs(errors))
    roots *= n / (roots.sum(axis=1, keepdims=True) + 1e-300)
    roots[:, leverage > 1 - LEAST_FREE] = 1
    basis.residualize(block := block_of(roots - 1, n))
    selection.shorten()
    selection.aim(block, len(block))
    while selection.round(limit):
        pass
    logs = np.zeros_like(roots)
    for scoring in range(SCORINGS):
        working = logs + roots * np.exp(-logs) - 1 if scoring else roots - 1
        centres = working.sum(axis=1, keepdims=True) / n
        weights = basis.residualize(block := block_of(working - centres, n))
        squares = weights**2 * basis.freedom / (np.einsum("tn,tn->t", block, block)[:, None] + 1e-300)
        if not scoring and not (clear := (squares > tuning.CLEAR**2).any(axis=1)).any():
            break
        fitted = np.einsum("tk,kn->tn", weights * (squares > 4), basis.span)
        logs = (basis.whitening.undone(fitted, n)[:, :n] + centres).clip(-tuning.WIDEST / 2, tuning.WIDEST / 2)
    return [np.exp(2 * log) if kept else None for log, kept in zip(logs, clear, strict=True)]
