"""Forward selection of terms, in the manner of MARS (Friedman 1991) but with smooth factors as well as steps.

Each round screens every candidate, then tries the best few exactly.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from cmitest._regression.algebra import inner_products, least_squares
from cmitest._regression.basis import EXACT, Basis
from cmitest._regression.dependence import Clusters, Serial
from cmitest._regression.regressors import ORDERS, Regressors
from cmitest._regression.screening import (
    PENALTY,
    STRETCH,
    Scaled,
    screen_runs,
    screen_steps,
    weigh_features,
    whiten,
    write_run,
)
from cmitest._regression.terms import FEW_REGRESSORS, Terms
from cmitest._runtime.arrays import aligned
from cmitest._runtime.threads import parallel_for
from cmitest._runtime.vector import LANES

# Change answers. Set on the nulls of benchmarks/models.py: the level comes first, and then the fewest terms.
ENTRY = 1.5  # the evidence that a term needs, beyond its penalties and the log of the number of candidates
MARGIN = 1.5  # take this many times the functions that show, since the next ones are rarely nil
GREED = 0.3  # within a round, a term waits if it gains less than this share of the best
TRIES = 6  # in a round
ROUNDS = 30
EARLY = 0.15  # a run with this share of its gain in its first stretch is taken a stretch at a time
STEP_FAVOUR = 1.2  # in the order of tries, lest a long series be taken for what is one jump
STEPPED = 16  # the latest parents, under which steps are sought
FIRST_LOOK = 400  # functions that the regressors share in the first screen; a run that uses up its own goes on
SCREENED = 64  # times the root of the rows: those that a screen reads. A term that they hide could bias nothing

_NO_FLOORS = np.empty((0, 0))

Proposal = tuple[float, Callable[[float], float]]  # a rough gain; a call that takes the term if it beats a given gain


class Selection:
    """Grows a basis. `relevance` is the evidence so far for the terms that involve each regressor."""

    def __init__(
        self, basis: Basis, regressors: Regressors, dependence: Clusters | Serial | None, threads: int
    ) -> None:
        self.basis, self.regressors, self.dependence, self.threads = basis, regressors, dependence, threads
        self.relevance = np.zeros(len(regressors.orders))
        self.entry = ENTRY
        self.curved = False  # whether any term has been selected
        self._longest = min(basis.n // 5, int(4 * basis.n**0.5), 200)
        self._terms = Terms(regressors, min(self._longest, max(FIRST_LOOK // regressors.given, 2 * ORDERS)))
        self._stepped = {0: None}
        self._limit = self.steps = 0
        self._whitener, self._scratch = np.eye(len(basis.residuals)), np.empty(len(basis.residuals))
        self._scaled = Scaled(np.empty_like(basis.residuals), np.empty_like(basis.residuals[0]))

    def add_linear(self) -> None:
        """Take in every regressor with no evidence, or the strongest if there are too few rows."""
        basis, linear = self.basis, self.regressors.linear
        strength = (inner_products(linear, basis.residuals) ** 2 / (basis.energy + 1e-30)).sum(axis=1)
        self.relevance[: len(linear)] = strength
        chosen = slice(None) if 2 * len(linear) <= basis.freedom else strength.argsort()[::-1][: basis.freedom // 4]
        basis.add(linear[chosen])
        self._terms.candidates.taken[0, : len(linear)][chosen] = 1

    def grow(self, limit: int, before_round: Callable[[], object]) -> None:
        """Add terms while the evidence calls for them, up to `limit` features in all."""
        self._limit = limit
        for _ in range(ROUNDS):
            size = self.basis.size
            if size >= limit or self.basis.variances.max() < EXACT:
                break
            before_round()
            self._round()
            if self.basis.size == size:
                break
            self.curved = True

    def renew(self, regressor: int) -> None:
        """Look afresh at a regressor that has been replaced."""
        self._terms.candidates.taken[0, regressor] = 0
        self._terms.candidates.limit[0, regressor] = min(self.regressors.orders[regressor], self._longest)

    def weigh(self, first: int, last: int) -> np.ndarray:
        """Offer some of the basis's slots, and return the evidence for each."""
        basis = self.basis
        block, residuals, variances = basis.offer(first, last), basis.residuals, basis.variances
        if isinstance(self.dependence, Serial):
            block, residuals = self.dependence.prewhitened(block, residuals, basis.n)
            variances = np.einsum("tn,tn->t", residuals, residuals).astype(np.float64) / basis.freedom
        floors = self.dependence.design_effects(block, residuals) if self.dependence else _NO_FLOORS
        found = np.empty(len(block))
        weigh_features(block, residuals, variances, self._whitener, floors, self._scratch, found)
        return found

    def _round(self) -> None:
        basis, scaled = self.basis, self._scaled
        whiten(basis.residuals, basis.energy, basis.freedom, self._whitener, scaled)
        proposals = self._propose_runs(scaled)
        if self.curved or proposals:
            proposals += self._propose_steps(scaled)
        best = 0.0
        for _, attempt in sorted(proposals, key=lambda proposal: -proposal[0])[:TRIES]:
            if self.basis.size < self._limit:
                best = max(best, attempt(GREED * best))

    def _entry(self, parent: int, regressor: int) -> float:
        """The evidence that a run needs: more where there are more of its kind to choose from."""
        if self._terms.candidates.taken[parent, regressor] > 1:
            return ENTRY
        return self.entry + math.log(self.regressors.given + 1) * (1 + min(len(self._terms.involved(parent)), 2))

    def _propose_runs(self, scaled: Scaled) -> list[Proposal]:
        candidates, count = self._terms.candidates, self._terms.count

        stride = max(int(self.basis.n**0.5 / SCREENED), 1)

        def work(first: int, last: int) -> None:
            sums = aligned((self._longest + ORDERS, len(scaled.residuals) + 1, LANES), np.float32)
            screen_runs(self.regressors.series, candidates, scaled, stride, sums, first, last)

        parallel_for(
            work, count, 1e-10 / stride * scaled.residuals.size * int(candidates.limit[:count].sum()), self.threads
        )
        gains = candidates.gain[:count].ravel()
        proposals: list[Proposal] = []
        share = 0.5 if self.curved else 1  # the screen understates a run that is partly in the fit already
        promising = np.flatnonzero(gains > share * ENTRY)
        for place in promising[gains[promising].argsort()[-3 * TRIES :]].tolist():
            run = divmod(place, candidates.gain.shape[1])
            if (gain := float(gains[place])) > share * (entry := self._entry(*run)):
                proposals.append((gain - entry, partial(self._try_run, *run)))
                if gain == gains[promising].max():  # a step may do its work in one term
                    self._stepped.setdefault(run[0])
        return proposals

    def _try_run(self, parent: int, regressor: int, bar: float) -> float:
        basis, candidates, series = self.basis, self._terms.candidates, self.regressors.series
        taken, product = int(candidates.taken[parent, regressor]), self._terms.values(parent)
        whole = min(int(self.regressors.orders[regressor]), self._longest)
        most = min(min(2 * int(candidates.limit[parent, regressor]), whole) - taken, self._limit - basis.size)
        shown, gain, found = int(candidates.length[parent, regressor]) - taken, 0.0, np.empty(0)
        if candidates.early[parent, regressor] > EARLY * candidates.gain[parent, regressor]:
            most = min(most, max(taken, STRETCH))  # take the start, and let other terms compete for the rest
        while len(found) < (wanted := min(int(MARGIN * (taken + shown)) + 2 - taken, most)):
            write_run(series, regressor, product, taken + len(found), basis.slots(wanted)[len(found) :])
            found = np.concatenate((found, self.weigh(len(found), wanted)))
            gains = (found - PENALTY).cumsum()
            shown = int(gains.argmax()) + 1
            gain = float(gains[shown - 1]) - self._entry(parent, regressor)
        if gain <= 0:
            candidates.limit[parent, regressor] = 0
        if gain <= bar:
            return 0.0
        count = min(int(MARGIN * (taken + shown) + 0.5) - taken, len(found))
        residuals, energy = basis.residuals.copy(), basis.energy.copy()
        basis.accept(count)
        candidates.taken[parent, regressor] += count
        candidates.limit[parent, regressor] = min(max(2 * (taken + count), ORDERS), whole)
        self._credit(parent, regressor, gain)

        # The function of the regressor that the run has fitted, in the target that gained most, becomes a parent.
        functions = np.empty((shown, len(product)), np.float32)
        write_run(series, regressor, series.ones, taken, functions)
        if shown > 1:
            target = int((energy / (basis.energy + 1e-30)).argmax())
            weights = least_squares(functions * product, residuals[target : target + 1])[:, 0]
            functions[0] = np.einsum("a,an->n", weights, functions)
        adopted = self._terms.adopt(parent, regressor, functions[0])
        self._stepped |= dict.fromkeys(adopted[: bool(parent)])
        return gain

    def _propose_steps(self, scaled: Scaled) -> list[Proposal]:
        regressors, basis = self.regressors, self.basis
        ordered = np.flatnonzero(regressors.orders[: regressors.given] > 2)
        ordered = ordered[(-self.relevance[ordered]).argsort(kind="stable")[:FEW_REGRESSORS]]
        by_column = {int(regressors.source[regressor]): regressor for regressor in ordered.tolist()[::-1]}
        parents = [0, *list(self._stepped)[1:][-STEPPED:]]
        entry = self.entry + math.log(math.log(basis.n) * max(len(by_column), 1) * len(parents))
        scratch, products = np.empty_like(scaled.variances), {parent: self._terms.values(parent) for parent in parents}

        def screen(step: tuple[int, int], span: np.ndarray) -> tuple[float, float]:
            values, ascending = regressors.linear[step[1]], regressors.ascending(step[1])
            found: tuple[float, float] = screen_steps(products[step[0]], values, ascending, scaled, span, scratch)
            return found

        steps = [(parent, regressor) for parent in parents for regressor in by_column.values()]
        if len(steps) > TRIES:  # it takes far longer to allow for what the basis holds of a step already
            steps = sorted(steps, key=lambda step: screen(step, basis.span[:1]))[-TRIES:]
        screened = [(step, *screen(step, basis.span)) for step in steps]
        return [
            (STEP_FAVOUR * (gain - entry), partial(self._try_step, *step, threshold, entry))
            for step, gain, threshold in screened
            if gain > entry
        ]

    def _try_step(self, parent: int, regressor: int, threshold: float, entry: float, bar: float) -> float:
        ones, above = self.regressors.series.ones, self.regressors.linear[regressor] > threshold
        product = self._terms.values(parent)
        np.multiply(product, above, out=self.basis.slots(1)[0])
        if (gain := float(self.weigh(0, 1)[0]) - entry) <= bar:
            return 0.0
        self.basis.accept(1)
        if parent and self.basis.size + 2 <= self._limit:  # an interaction comes with its main effects
            self.basis.add(np.array([product, ones * above]))
        self.steps += 1
        self._credit(parent, regressor, gain)
        for side in (ones * above, ones * ~above):
            added = self._terms.adopt(parent, regressor, side, bounded=True)
            self._stepped |= dict.fromkeys([*added[:1], *added[-1:]])
        return gain

    def _credit(self, parent: int, regressor: int, gain: float) -> None:
        self.relevance[[regressor, *self._terms.involved(parent)]] += gain
        self._stepped.setdefault(parent)
