"""Ranking all the parents that a node may lack at once, so that only a few need a test.

It looks for what the score sees poorly: a slope that varies with a parent, and a change of spread.
"""

from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from cmitest._search.features import Features
from cmitest._search.score import RIDGE

MAX_TERMS = 8  # changes answers: the features of a family that enter products, whose count grows as the square


def screen(features: Features, child: int, parents: list[int]) -> np.ndarray:
    """For each node, a rough p-value of its link with the child given the parents. It serves only to rank them."""
    rows, widths = features.values.shape[1], np.diff(features.starts)
    leading = [feature for parent in parents for feature in _leading(features, parent)][:MAX_TERMS]
    terms = [np.ones(rows), *map(features.of, parents), *(a * b for a, b in combinations(leading, 2))]
    basis = np.linalg.qr(np.vstack(terms).T)[0].T
    residuals = _residuals(_leading(features, child), basis)
    probes = [residuals, *(residuals * feature for feature in leading)]
    if not features.nominal[child]:
        probes.append(abs(residuals))
    pvalues = np.ones(len(widths))
    if not len(residuals):
        return pvalues
    directions = _residuals(np.concatenate(probes), basis)
    directions /= np.sqrt((directions**2).sum(axis=1, keepdims=True) + RIDGE)
    inner = (np.concatenate([basis, directions]) @ features.values.T) ** 2
    left = 1 - inner[: len(basis)].sum(axis=0) / rows + RIDGE  # of each feature's variance, beside the parents
    squares = (inner[len(basis) :] / left).reshape(len(probes), len(residuals), -1).sum(axis=1)
    starts = features.starts[:-1][widths > 0]
    first, whole = squares[:, starts], np.add.reduceat(squares, starts, axis=1)
    tails = [
        chdtrc(len(residuals), first),
        chdtrc(len(residuals) * len(probes), first.sum(axis=0)),
        chdtrc(len(residuals) * widths[widths > 0], whole),
    ]
    pvalues[widths > 0] = np.vstack(tails).min(axis=0)
    return pvalues


def _leading(features: Features, node: int) -> np.ndarray:
    """A number's normal score, or a category's indicators."""
    return features.of(node)[: MAX_TERMS if features.nominal[node] else 1]


def _residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return values - values @ basis.T @ basis
