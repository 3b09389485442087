"""The one least squares: an orthonormal basis that grows a few terms at a time, so that no term needs a refit."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.effects import Effects, absorb
from cmitest._rows.sums import Hat
from cmitest._rows.whitening import Whitening, whiten
from cmitest._runtime.algebra import blank, copy, dot, normalize, orthonormalize, project
from cmitest._runtime.jit import kernel

PANEL = 16  # speed only: vectors that are projected together, and for which Ctrl-C waits


class Basis(NamedTuple):
    """Its terms lie in the space that is left once fixed effects are absorbed and the rows are whitened."""

    terms: np.ndarray  # [term, row]: those that are in come first, and the rest is room for candidates
    used: np.ndarray  # one number: how many are in
    n: int
    absorbed: int  # the degrees of freedom of the fixed effects
    effects: Effects
    whitening: Whitening
    coefficients: np.ndarray  # scratch, [vector, term]
    sums: np.ndarray  # scratch, [row]

    @property
    def size(self) -> int:
        return int(self.used[0])

    @property
    def span(self) -> np.ndarray:
        return self.terms[: self.used[0]]

    @property
    def freedom(self) -> int:
        """The residual degrees of freedom."""
        return self.n - self.absorbed - self.size

    def noise(self, residuals: np.ndarray) -> np.ndarray:
        """The standard deviation of each of `[vector, row]` residuals from it."""
        found: np.ndarray = np.sqrt(np.einsum("tn,tn->t", residuals, residuals) / max(self.freedom, 1) + 1e-300)
        return found

    def hat(self) -> Hat:
        span = self.span
        leverage = np.einsum("kn,kn->n", span, span)[: self.n]
        if self.absorbed:
            leverage += (self.effects.variables**2).sum(axis=0)
        return Hat(span, leverage, self.freedom, self.whitening.persistence)

    def add(self, block: np.ndarray) -> None:
        """Take in terms. One that adds nothing is left out."""
        for first in range(0, len(block), PANEL):
            room = self.terms[self.used[0] :][: len(panel := block[first : first + PANEL])]
            room[:] = panel
            offer(self, self.size, room)
            keep(self, room)

    def residualize(self, block: np.ndarray) -> np.ndarray:
        """Replace each vector by its whitened residuals, and return `[vector, term]`: the coefficients."""
        if self.absorbed or self.whitening.acts:
            _enter(self, block)
        span, coefficients = self.span, np.empty((len(block), self.size))
        for first in range(0, len(block), PANEL):
            project(span, block[first : first + PANEL], coefficients[first : first + PANEL])
        return coefficients


def new_basis(n: int, room: int, effects: Effects, whitening: Whitening) -> Basis:
    """An empty basis, with room for so many terms and candidates."""
    absorbed = round(float((effects.variables**2).sum())) if len(effects.levels) else 0
    used, scratch = np.zeros(1, np.int64), (np.empty((room, room)), np.empty(n))
    return Basis(blank(room, n), used, n, absorbed, effects, whitening, *scratch)


@kernel
def _enter(basis: Basis, block: np.ndarray) -> None:
    absorb(basis.effects, block, basis.sums)
    whiten(basis.whitening, block, basis.sums, np.bool_(False))


@kernel
def offer(basis: Basis, size: int, block: np.ndarray) -> None:
    """Make some candidates orthonormal, to each other and to the first `size` terms.

    If there are more than a panel, they must lie right behind those terms.
    """
    normalize(block)
    _enter(basis, block)
    for first in range(0, len(block), PANEL):
        orthonormalize(basis.terms[: size + first], block[first : first + PANEL], basis.coefficients)


@kernel
def keep(basis: Basis, block: np.ndarray) -> None:
    """Take in those of some offered candidates that are not 0. Further passes remove the rounding of the first."""
    for first in range(0, len(block), PANEL):
        panel = block[first : first + PANEL]
        while orthonormalize(basis.terms[: basis.used[0]], panel, basis.coefficients) < 0.5:
            pass
        for index in range(len(panel)):
            if dot(panel[index], panel[index]) > 0:
                copy(basis.terms[basis.used[0]], panel[index], 1.0)
                basis.used[0] += 1
