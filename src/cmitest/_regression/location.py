"""Where X and Y lie, as functions of Z. Both are fitted on one basis, so what shows in one is taken out of both."""

from typing import NamedTuple

import numpy as np

from cmitest._data.columns import Column
from cmitest._regression.basis import Basis, new_basis
from cmitest._regression.effects import Effects
from cmitest._regression.radial import Radial
from cmitest._regression.regressors import regressors_of
from cmitest._regression.selection import Selection
from cmitest._regression.targets import ROUNDING_64, Target
from cmitest._rows.whitening import Whitening
from cmitest._runtime import tuning
from cmitest._runtime.algebra import block_of

MAX_TERMS, BASIS_BYTES = 400, 1 << 29  # they bound the time from 4500 rows up, and the memory from 170,000


class Problem(NamedTuple):
    targets: list[Target]
    split: int  # how many of them are of X
    z: tuple[Column, ...]  # the columns that give regressors
    effects: Effects
    whitening: Whitening = Whitening()


class Location:
    """The linear fit, which `start` and `finish` carry on.

    `values` and `residuals` hold each target on the scale that fits better, and after them on its other scale.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, targets, n = problem, problem.targets, problem.effects.levels.shape[1]
        self._scaled = {index: False for index, target in enumerate(targets) if target.raw is not None}  # is it raw?
        self.values = block_of([t.scores for t in targets] + [t.raw for t in targets if t.raw is not None], n)
        self.regressors = regressors_of(problem.z, n)
        linear = self.regressors.values[: self.regressors.linear]
        affordable = max(BASIS_BYTES // (8 * n), 32)
        terms = min(int(tuning.TERMS * n**0.5), MAX_TERMS, affordable) if problem.z else 0
        absorbed, levels = problem.effects.split(min(MAX_TERMS, affordable) // 2)
        room = len(levels) + len(linear) + terms + min(terms, tuning.FIRST_LOOK) + 4 * len(self.values)
        self.basis: Basis = new_basis(n, room, absorbed, problem.whitening)
        if len(levels):
            self.basis.add(block_of(levels, n))
        self.relevance = np.zeros(len(self.regressors.degrees))
        if len(linear) > 1:
            slopes = np.einsum("rn,tn->rt", linear, self.values[: len(targets)])
            self.relevance[: len(linear)] = (slopes * slopes).sum(axis=1) / (2 * np.einsum("rn,rn->r", linear, linear))
        if len(linear) > max(self.basis.freedom // 2, 1):  # too few rows for them all, so take the strongest
            linear = linear[[0, *(1 + (-self.relevance[1 : len(linear)]).argsort()[: max(self.basis.freedom, 0) // 4])]]
        self.basis.add(linear)
        self.residuals, self.linear, freedom = self.values.copy(), self.basis.size, self.basis.freedom
        self.basis.residualize(self.residuals)
        self.limit = self.linear + min(terms, max(freedom // 3, min(freedom // 2, 4)))
        self._first = min((2 * self.linear + self.limit) // 3 + 2, self.limit)
        self.selection: Selection | None = None
        self._settled = self._exhausted = False  # the latter if nothing is left of X or of Y
        self._checkpoint: tuple[int, np.ndarray | float] = 0, 0.0  # a number of terms, and the link's t values then
        self._choose_scales()

    def errors(self) -> np.ndarray:
        """`[target, row]`: the residuals, not whitened."""
        return self.basis.whitening.undone(self.residuals[: len(self.problem.targets)], self.basis.n)[:, : self.basis.n]

    def t_values(self) -> np.ndarray:
        """`[target, term]`, for the terms that were selected."""
        count = len(self.problem.targets)
        if self.basis.size == self.linear:
            return np.empty((count, 0))
        weights = self.basis.residualize(block := self.values[:count].copy())[:, self.linear :]
        found: np.ndarray = weights / self.basis.noise(block)[:, None]
        return found

    def fitted_scores(self, index: int) -> np.ndarray:
        """The fitted values of a target's normal scores, whichever scale it is on."""
        place = len(self.problem.targets) + list(self._scaled).index(index) if self._scaled.get(index) else index
        n, left = self.basis.n, self.basis.whitening.undone(self.residuals[place : place + 1], self.basis.n)
        fitted: np.ndarray = self.values[place, :n] - left[0, :n]
        return fitted

    def start(self) -> Selection | None:
        """Select products and steps, with a third of the room. None if there is nothing more to select."""
        if self.limit - self.linear >= 2 and self.regressors.linear > 1:
            self.selection = Selection(self.basis, self.regressors, self.relevance)
            self.selection.aim(self.residuals, len(self.problem.targets))
            self._grow(self.selection, self._first)
        return None if self._exhausted else self.selection

    def finish(self, selection: Selection) -> None:
        """Radial functions have their turn, and then products and steps again, each time with twice the room."""
        radial, limit = Radial(selection, self.values[: len(self.problem.targets)]), self._first
        least = max(self.basis.size - self.linear - 2 * tuning.RADIAL // 3, 0)
        while limit < self.limit and not self._settled:
            full, size = self.basis.size + 2 > limit, self.basis.size
            limit = min(max(2 * size - self.linear, self.linear + 3 * tuning.RADIAL), self.limit)
            if radial.extend((size + 3 * limit) // 4, least) or full:
                self._grow(selection, limit)
            if self.basis.size < (size + limit) // 2:
                break
            least = 0

    def _has_settled(self) -> bool:
        """Whether doubling the terms has all but ceased to move the link. More would then change no verdict."""
        count, (last, before) = self.basis.size - self.linear, self._checkpoint
        if not self._settled and count >= max(1.5 * last, tuning.RADIAL):
            residuals, split = self.residuals[: len(self.problem.targets)], self.problem.split
            residuals = residuals / np.sqrt(np.einsum("tn,tn->t", residuals, residuals) + 1e-300)[:, None]
            link = np.einsum("an,bn->ab", residuals[:split], residuals[split:]) * self.basis.freedom**0.5
            moved, size = (float(np.sqrt(np.mean(each * each))) for each in (link - before, link))
            self._settled = bool(last) and moved < tuning.SETTLED * (1 + size / 4)
            self._checkpoint = count, link
        return self._settled

    def _grow(self, selection: Selection, limit: int) -> None:
        n, split = self.basis.n, self.problem.split
        while True:
            errors = self.errors()
            left = (np.einsum("tn,tn->t", errors, errors) / n).tolist()
            for side, targets in enumerate((range(split), range(split, len(left)))):
                best = min(targets, key=left.__getitem__)
                if 1 - left[best] > tuning.CLEAR * (n - self.basis.freedom) / n:
                    selection.renew(side, self.values[best, :n] - errors[best])
            if min(max(left[:split]), max(left[split:])) < ROUNDING_64**2:
                self._exhausted = self._settled = True
            if self._has_settled() or not selection.round(limit, self.limit - limit):
                return
            if self._choose_scales():
                selection.aim(self.residuals, len(left))

    def _choose_scales(self) -> bool:
        """Put each target on the scale on which Laplace errors fit better. Return whether any moved."""
        sizes, moved = np.log(np.abs(self.residuals).sum(axis=1) + 1e-300).tolist(), False
        for other, (index, raw) in enumerate(self._scaled.items(), len(self.problem.targets)):
            gain_of_raw = sizes[other] - sizes[index] if raw else sizes[index] - sizes[other]
            if (gain_of_raw + tuning.RAW_FAVOUR > self.problem.targets[index].stretch) != raw:
                for block in self.values, self.residuals:
                    block[[index, other]] = block[[other, index]]
                self._scaled[index], moved = not raw, True
        return moved
