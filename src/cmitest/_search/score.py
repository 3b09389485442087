"""The score of a node's parents: a penalised likelihood, as if all features were jointly normal.

Graphs of one equivalence class have the same score. After one Gram matrix, its cost does not depend on the rows.
"""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from cmitest._search.features import Features
from cmitest._search.information import information
from cmitest._search.sets import as_set, members

# These change answers.
MAX_PARENTS = 20  # past which a test is slow and has little power
RIDGE = 1e-3  # keeps an exact function from scoring infinitely. A tenth or ten times of it did about as well.
MAX_ROWS = 5000  # that count as evidence. More let the model's misfit propose edges, and cost tests for no gain.
ROWS_PER_FEATURE = 4  # of a child and its parents. With fewer, the likelihood ratio is far from chi-square.

TIE = 1e-6  # scores that are closer differ only by rounding


class Family(NamedTuple):
    """A child with a set of parents."""

    score: float
    helpful: int  # the set of nodes that would each raise the score as a further parent
    ranking: Sequence[int]  # the same nodes, best first
    needless: Sequence[int]  # the parents that lower it beside the others, worst first


class Score:
    """An edge costs the chi-square quantile of `level`, so that is about its chance to help if it is needless."""

    def __init__(self, features: Features, level: float) -> None:
        count, rows = features.values.shape
        # Rounded, so that the number of BLAS threads cannot tip a tie.
        self._gram = np.round(features.values @ features.values.T / rows, 9) + RIDGE * np.eye(count)
        self._starts, self._widths = features.starts, np.diff(features.starts).tolist()
        self._rows, self._room = float(min(rows, MAX_ROWS)), rows / ROWS_PER_FEATURE
        freedom, places = np.unique(np.outer(self._widths, self._widths), return_inverse=True)
        self._costs = chdtri(np.maximum(freedom, 1), level)[places].reshape(len(self._widths), -1)
        widest, largest = max(self._widths), sum(sorted(self._widths)[-MAX_PARENTS - 1 :])
        self._scratch = np.empty((largest, count + largest)), np.empty((2, widest, widest))
        self._gains = np.empty(len(self._widths))
        self.work = 0  # the nodes in all the families that have been measured
        self._families: list[dict[int, Family]] = [{} for _ in self._widths]

    def __call__(self, child: int, parents: int) -> Family:
        known = self._families[child]
        if parents not in known:
            known[parents] = self._measure(child, parents)
        return known[parents]

    def _measure(self, child: int, parents: int) -> Family:
        nodes, gains, costs, widths = list(members(parents)), self._gains, self._costs[child], self._widths
        explained = information(self._gram, self._starts, np.array([*nodes, child]), *self._scratch, gains)
        gains *= self._rows
        gains -= costs
        found = np.flatnonzero(gains > TIE)
        worth = dict(zip(found.tolist(), gains[found].tolist(), strict=True))
        room = self._room - sum(widths[node] for node in nodes) - widths[child] if len(nodes) < MAX_PARENTS else 0
        helpful = [node for node in worth if not parents >> node & 1 and widths[node] <= room]
        self.work += len(nodes) + 1
        return Family(
            self._rows * explained - sum(map(costs.item, nodes)),
            as_set(helpful),
            array("H", sorted(helpful, key=worth.__getitem__, reverse=True)),
            tuple(sorted((node for node in nodes if gains[node] < 0), key=gains.item)),
        )
