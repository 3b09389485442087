"""Where X and Y lie, as functions of Z. Both are fitted on one basis, so what shows in one is taken out of both."""

import numpy as np

from cmitest._regression.algebra import inner_products, rows_of
from cmitest._regression.basis import EXACT, Basis
from cmitest._regression.dependence import Clusters, Serial
from cmitest._regression.radial import add_radial
from cmitest._regression.regressors import ORDERS, Regressors
from cmitest._regression.selection import Selection
from cmitest._regression.targets import Target

# Change answers. Set on the nulls of benchmarks/models.py.
INDICES = 4  # the targets, those that Z explains best, whose fitted values become regressors
EXPLAINED = 0.08  # the share of a target's variance from which Z counts as acting on it
BENDS = 5  # functions of such fitted values that are taken with no evidence
ROWS_FOR_A_BEND = 40  # or groups; a series needs ten times as many
FIRST_TERMS, MOST_TERMS = 2.0, 8.0  # times the root of the rows: before the radial basis has its turn, and in all
PLAIN_TERMS = 20  # a fit with more, beyond the linear ones, is rough
BLIND = 1.0  # radial functions that are added for each term past those
BETTER_SCALE = 0.1  # the gain in log likelihood, for each row, that moves a target to its other scale
CLEARLY_BETTER = 0.2  # the same after a linear fit, which curves can mislead
TO_RAW = -0.05  # and the gain that moves it back: sums are far easier to fit on the raw scale
FAINT, STRONG = 3.0, 20.0  # a term only just shows if the product of its t values in X and Y lies between
STEP_WEIGHT = 2.0  # what a step adds to the roughness
PLAIN_ROUGHNESS = 5.0  # a count well below this is what any converged fit has, and is mostly ignored
TIGHT = 1e-6  # a residual variance at which the linear fit is taken out in float64
ROUNDING = 1e-13  # and one that is the rounding of float32 data
MAX_TERMS, BASIS_BYTES = 600, 1 << 29  # they bound the time from 5000 rows up, and the memory from 200,000


class Location:
    """The fit, with a mean for each of `levels`."""

    def __init__(
        self,
        targets: list[Target],
        regressors: Regressors,
        levels: np.ndarray | None,
        dependence: Clusters | Serial | None,
        threads: int,
    ) -> None:
        n, self.targets = regressors.n, targets
        limit = regressors.given + min(int(MOST_TERMS * n**0.5), MAX_TERMS, max(BASIS_BYTES // (4 * n), 32))
        self.basis = basis = Basis(rows_of([target.values for target in targets]), n, levels)
        self.selection = selection = Selection(basis, regressors, dependence, threads)
        self.indices: list[int] = []  # the regressors that hold fitted values
        selection.add_linear()
        linear = basis.size
        self.limit = limit = min(limit, linear + max(basis.freedom // 3, min(basis.freedom // 2, 4)))
        self._choose_scales(CLEARLY_BETTER)
        for index in np.flatnonzero(basis.variances < TIGHT).tolist():
            self._loosen(index)

        if isinstance(dependence, Serial) and not Serial.shows_in(basis.residuals, n):
            selection.dependence = None
        first = min(linear + int(FIRST_TERMS * n**0.5), (linear + limit) // 2 + 2, limit)
        selection.grow(first, self._before_round)
        unfinished, blind = basis.size >= first, int(BLIND * max(basis.size - linear - PLAIN_TERMS, 0))
        moved = self._choose_scales(BETTER_SCALE)
        if add_radial(selection, [target.values for target in targets], (first + 3 * limit) // 4, blind):
            selection.curved = unfinished = True
        if unfinished or moved:
            selection.grow(limit, self._before_round)
        self.selected = slice(linear, basis.size)
        self._offer_indices()

    def add_bends(self) -> None:
        """Widen the basis by functions of the fitted values, which any curve in X or Y has a share of."""
        basis, dependence = self.basis, self.selection.dependence
        units = len(dependence.sizes) if isinstance(dependence, Clusters) else basis.n // (10 if dependence else 1)
        bends = min(BENDS, units // ROWS_FOR_A_BEND)
        if bends and self.indices:
            basis.add(np.concatenate(self.selection.regressors.series.low[self.indices, 1 : 1 + bends]))

    @property
    def leading_column(self) -> int:
        """The place in Z of the most relevant regressor."""
        regressors = self.selection.regressors
        return int(regressors.source[self.selection.relevance[: regressors.given].argmax()])

    def roughness(self, n_x: int) -> float:
        """About how many terms X and Y share that only just showed. For each, more have been missed.

        A fit that has converged has strong terms and idle ones, and none between. Steps count
        extra, since sums of many small jumps converge slowest. The sign is that of what they share.
        """
        basis = self.basis
        if self.selected.start == self.selected.stop:
            return 0.0
        weights = inner_products(rows_of([target.values for target in self.targets]), basis.span[self.selected])
        weights /= np.sqrt(np.maximum(basis.variances, EXACT))[:, None]
        shared = weights[:n_x, None] * weights[n_x:]
        counts = (np.sign(shared) * ((np.abs(shared) > FAINT) & (np.abs(shared) < STRONG))).sum(axis=2)
        count = float(np.sqrt((counts**2).mean()))
        count += STEP_WEIGHT * min(self.selection.steps, count)
        return float(np.copysign(count**3 / (count**2 + PLAIN_ROUGHNESS**2), counts[0, 0]))

    def _before_round(self) -> None:
        if self.selection.curved:
            self._choose_scales(BETTER_SCALE)
        self._offer_indices()

    def _offer_indices(self) -> None:
        """Make regressors of the fitted values, so that a function of an index takes few terms."""
        basis, regressors, variances = self.basis, self.selection.regressors, self.basis.variances
        self.indices = []
        for regressor, index in enumerate(variances.argsort(kind="stable")[:INDICES].tolist(), regressors.given):
            if EXACT < variances[index] < 1 - EXPLAINED:
                regressors.put(regressor, self.targets[index].values - basis.residuals[index, : basis.n], ORDERS)
                self.selection.renew(regressor)
                self.indices.append(regressor)

    def _choose_scales(self, margin: float) -> bool:
        """Move each target to its other scale if Laplace errors fit better there. Return whether any moved."""
        basis = self.basis
        others = rows_of([target.values if target.other is None else target.other for target in self.targets])
        basis.project(others)
        ratios = (np.abs(others).sum(axis=1) + 1e-20) / (np.abs(basis.residuals).sum(axis=1) + 1e-20)
        moving = [
            t
            for t, ratio in zip(self.targets, ratios, strict=True)
            if t.other is not None and t.stretch - np.log(ratio) > (margin if t.raw else TO_RAW)
        ]
        for target in moving:
            target.switch()
        if moving:
            basis.restart(rows_of([target.values for target in self.targets]))
        return bool(moving)

    def _loosen(self, index: int) -> None:
        """Replace a target that is all but linear in Z by what is left of it, which float32 would lose."""
        target, z = self.targets[index], self.selection.regressors.z
        design = np.array([np.ones(self.basis.n), *(column.scales.values for column in z if not column.nominal)]).T
        rest = target.values - design @ np.linalg.lstsq(design, target.values)[0]
        if ROUNDING < rest.var() < TIGHT:
            self.targets[index] = Target(target.column, rest / rest.std())
            self.basis.restart(rows_of([target.values for target in self.targets]))
