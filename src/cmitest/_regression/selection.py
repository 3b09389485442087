"""Forward selection of terms, in the manner of MARS but with smooth factors as well as steps.

Each round screens every candidate, then tries the best few exactly. A term that is taken gives new
parents, among them the function that was just fitted, so a product of curves costs the sum of their
series and not the product.
"""

from collections.abc import Callable

import numpy as np

from cmitest._regression.basis import Basis
from cmitest._regression.clusters import Clusters
from cmitest._regression.regressors import ORDERS, Regressors
from cmitest._regression.screening import TOLL, Parents, Runs, screen_runs, screen_steps, write_run
from cmitest._runtime.arrays import aligned
from cmitest._runtime.threads import parallel_for
from cmitest._runtime.vector import LANES

# Change answers. Set on the nulls of benchmarks/models.py: the level comes first, and then the fewest terms.
ENTRY = 1.5  # the evidence that a run needs, beyond its tolls and the log of the number of candidates
MARGIN = 1.5  # take this many times the functions that show, since the next ones are rarely nil
GREED = 0.3  # within a round, a term waits if it gains less than this share of the best
TRIES = 6  # in a round
ROUNDS = 30
FEW_REGRESSORS = 12  # with more, only products of two are sought before a regressor has shown a curve
MAX_FACTORS = 64  # fitted functions and steps that become parents
EXACT = 1e-8  # a residual variance that float32 cannot tell from none


class Selection:
    """Grows a basis. `inflation(features, residuals)` is how dependent rows inflate each feature's chi-square."""

    def __init__(
        self, basis: Basis, regressors: Regressors, limit: int, clusters: Clusters | None, threads: int
    ) -> None:
        self.basis, self.regressors, self.limit, self.clusters = basis, regressors, limit, clusters
        self.threads = threads
        self.indices: list[int] = []
        self.relevance = np.zeros(len(regressors.orders))  # the evidence for the terms that involve each regressor
        self.curved = False  # whether anything has been taken
        given, n = regressors.given, basis.n
        rich = given <= FEW_REGRESSORS
        low = regressors.series.low[: given if given <= 128 else 0, : 3 if rich else 1]
        self.factors = aligned((1 + low.shape[0] * low.shape[1] + MAX_FACTORS, low.shape[2]), np.float32)
        self.factors[0] = regressors.series.ones
        self.n_factors = 1 + low.shape[0] * low.shape[1]
        self.factors[1 : self.n_factors].reshape(low.shape[1], *low[:, 0].shape)[:] = low.swapaxes(0, 1)
        self.involved = [frozenset[int]()] + [frozenset([i]) for _ in range(low.shape[1]) for i in range(len(low))]

        pairs = [(0, factor) for factor in range(self.n_factors)]
        pairs += [(a, b) for a in range(1, given + 1) for b in range(1, a)] if 2 < given <= 8 else []
        room = len(pairs) + 4 * MAX_FACTORS
        self.pairs, self.n_parents = np.zeros((room, 2), np.int64), len(pairs)
        self.pairs[: len(pairs)] = pairs
        self.runs = Runs(
            *np.zeros((3, room, len(regressors.orders)), np.int64), np.empty((room, len(regressors.orders)))
        )
        self.longest = min(n // 5, int(4 * n**0.5), 200)
        orders, limits = regressors.orders[:given], self.runs.limit
        limits[0, :given] = np.minimum(orders, self.longest)
        for order, length in enumerate((ORDERS, 4, 3) if rich else (2,)):
            rows = limits[1 + order * len(low) : 1 + (order + 1) * len(low), :given]
            apart = regressors.source[: len(low), None] != regressors.source
            rows[:] = np.minimum(orders, length) * (apart & (orders[: len(low), None] > order))
        if len(pairs) > self.n_factors:
            sources = regressors.source[self.pairs[self.n_factors : len(pairs)] - 1]
            apart = (sources[:, :, None] != regressors.source).all(axis=1) & (sources[:, :1] != sources[:, 1:])
            limits[self.n_factors : len(pairs), :given] = np.minimum(orders, 2) * apart
        self.stepped = [0]  # the parents that steps are sought under

    def add_linear(self) -> None:
        """Take in every regressor, with no evidence, if the rows allow."""
        basis, linear = self.basis, self.regressors.linear
        strength = (np.einsum("rn,tn->rt", linear, basis.residuals) ** 2 / (basis.energy + 1e-30)).sum(axis=1)
        self.relevance[: len(linear)] = strength
        chosen = slice(None) if 2 * len(linear) <= basis.freedom else strength.argsort()[::-1][: basis.freedom // 4]
        basis.add(linear[chosen])
        self.runs.taken[0, : len(linear)][chosen] = 1

    def grow(self, before_round: Callable[[], None] = lambda: None) -> None:
        for _ in range(ROUNDS):
            if self.basis.size >= self.limit or self.basis.variances.max() < EXACT:
                break
            before_round()
            if not self._round():
                break
            self.curved = True

    def renew(self, regressor: int) -> None:
        """Look afresh at a regressor that has been replaced."""
        self.runs.taken[0, regressor] = 0
        self.runs.limit[0, regressor] = min(self.regressors.orders[regressor], 2 * ORDERS, self.longest)

    def _round(self) -> bool:
        scaled = self._scaled_residuals()
        proposals = self._propose_runs(scaled)
        if self.curved or proposals:
            proposals += self._propose_steps(scaled)
        best, size = 0.0, self.basis.size
        for _, attempt in sorted(proposals, key=lambda proposal: -proposal[0])[:TRIES]:
            if self.basis.size < self.limit:
                best = max(best, attempt(GREED * best))
        return self.basis.size > size

    def _scaled_residuals(self) -> np.ndarray:
        """The residuals at variance 1; and each row's variance, halfway between the pooled and White's estimate."""
        basis = self.basis
        scaled = aligned((len(basis.residuals) + 1, basis.residuals.shape[1]), np.float32)
        np.multiply(
            basis.residuals, (np.maximum(basis.variances, EXACT) ** -0.5)[:, None], out=scaled[:-1], casting="same_kind"
        )
        scaled[-1] = 0.5 + np.einsum("tn,tn->n", scaled[:-1], scaled[:-1]) * (0.5 / len(basis.residuals))
        return scaled

    def _entry(self, parent: int, regressor: int) -> float:
        """The evidence that a run needs: more where there are more of its kind to choose from."""
        if self.runs.taken[parent, regressor] > 1:
            return ENTRY
        return ENTRY + np.log(self.regressors.given) * (1 + min(len(self._involved(parent)), 2))

    def _propose_runs(self, scaled: np.ndarray) -> list[tuple[float, Callable[[float], float]]]:
        runs, count, parents = self.runs, self.n_parents, Parents(self.factors, self.pairs)
        longest = int(runs.limit[:count].max())

        def work(first: int, last: int) -> None:
            sums = aligned((longest + 1, len(scaled), LANES), np.float32)
            screen_runs(self.regressors.series, parents, runs, scaled, sums, first, last)

        parallel_for(work, count, 1e-10 * scaled.size * int(runs.limit[:count].sum()), self.threads)
        gains = runs.gain[:count].ravel()
        proposals = []
        promising = np.flatnonzero(gains > (0 if self.curved else ENTRY))
        for place in promising[gains[promising].argsort()[-3 * TRIES :]].tolist():
            parent, regressor = divmod(place, runs.gain.shape[1])
            entry = self._entry(parent, regressor)
            if gains[place] > (0.5 * entry if self.curved else entry):
                proposals.append((gains[place] - entry, lambda bar, p=parent, r=regressor: self._try_run(p, r, bar)))
        return proposals

    def _evidence(self, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """Offer some slots. Return the evidence for each, and their weights in units of the noise."""
        basis = self.basis
        weights = basis.offer(first, last) / np.sqrt(np.maximum(basis.variances, EXACT))
        squares = weights * weights
        if self.clusters:
            squares /= self.clusters.design_effects(basis.slots(last)[first:], basis.residuals)
        targets = weights.shape[1]
        return (squares.sum(axis=1) - targets) / (2 * targets) ** 0.5, weights

    def _try_run(self, parent: int, regressor: int, bar: float) -> float:
        """Take a run if it gains more than `bar`. Return the gain."""
        basis, runs, series = self.basis, self.runs, self.regressors.series
        taken, product = int(runs.taken[parent, regressor]), self._product(parent)
        most = min(int(self.regressors.orders[regressor]), self.longest) - taken
        most = min(most, self.limit - basis.size)
        shown, written, found = int(runs.length[parent, regressor]) - taken, 0, np.empty(0)
        residuals = basis.residuals.copy()
        gain = 0.0
        while written < (wanted := min(int(MARGIN * (taken + shown)) + 2 - taken, most)):
            write_run(series, regressor, product, taken + written, basis.slots(wanted)[written:])
            found, written = np.append(found, self._evidence(written, wanted)[0]), wanted
            gains = (found - TOLL).cumsum()
            shown = int(gains.argmax()) + 1
            gain = gains[shown - 1] - self._entry(parent, regressor)
        if gain <= 0:
            runs.limit[parent, regressor] = 0
        if gain <= bar:
            return 0.0
        count = min(int(MARGIN * (taken + shown) + 0.5) - taken, written)
        before = basis.energy.copy()
        basis.accept(count)
        runs.taken[parent, regressor] += count
        runs.limit[parent, regressor] = max(runs.limit[parent, regressor], min(2 * (taken + count), taken + most))
        self._credit(parent, regressor, gain)

        # The function of the regressor that the run has fitted, in the target that gained most.
        target = int((before / (basis.energy + 1e-30)).argmax())
        functions = aligned((2, shown, len(product)), np.float32)
        write_run(series, regressor, series.ones, taken, functions[0])
        np.multiply(functions[0], product, out=functions[1])
        gram = np.einsum("an,bn->ab", functions[1], functions[1]).astype(np.float64)
        gram.flat[:: shown + 1] += 1e-3 * gram.trace() / shown + 1e-30
        weights = np.linalg.solve(gram, np.einsum("an,n->a", functions[1], residuals[target]))
        if taken + shown > 1 or parent >= self.n_factors:
            self._adopt(parent, regressor, np.einsum("a,an->n", weights.astype(np.float32), functions[0]))
        return gain

    def _propose_steps(self, scaled: np.ndarray) -> list[tuple[float, Callable[[float], float]]]:
        regressors, basis = self.regressors, self.basis
        ordered = np.flatnonzero(regressors.orders[: regressors.given] > 2)
        ordered = ordered[(-self.relevance[ordered]).argsort(kind="stable")[:FEW_REGRESSORS]]
        ordered = {int(regressors.source[i]): i for i in ordered.tolist()[::-1]}.values()
        entry = 1.0 + np.log(np.log(basis.n) * max(len(ordered), 1) * len(self.stepped))
        proposals = []
        feature = aligned(scaled[0].shape, np.float32)
        for parent in self.stepped[:1] + self.stepped[1:][-16:]:
            product = self._product(parent)
            for regressor in ordered:
                values = regressors.linear[regressor]
                gain = (
                    screen_steps(product, values, regressors.ascending(regressor), scaled, basis.span, feature) - entry
                )
                if gain > 0:
                    above = values >= values[feature != 0].min()
                    proposals.append(
                        (gain, lambda bar, p=parent, r=regressor, a=above: self._try_step(p, r, a, entry, bar))
                    )
        return proposals

    def _try_step(self, parent: int, regressor: int, above: np.ndarray, entry: float, bar: float) -> float:
        basis, ones = self.basis, self.regressors.series.ones
        np.multiply(self._product(parent), above, out=basis.slots(1)[0])
        gain = float(self._evidence(0, 1)[0][0]) - entry
        if gain <= bar:
            return 0.0
        basis.accept(1)
        self._credit(parent, regressor, gain)
        for side in (ones * above, ones * ~above):
            if added := self._adopt(parent, regressor, side, whole_only=True):
                self.stepped.append(added)
        return gain

    def _credit(self, parent: int, regressor: int, gain: float) -> None:
        self.relevance[[regressor, *self._involved(parent)]] += gain
        if parent not in self.stepped:
            self.stepped.append(parent)

    def _involved(self, parent: int) -> frozenset[int]:
        a, b = self.pairs[parent].tolist()
        return self.involved[a] | self.involved[b]

    def _product(self, parent: int) -> np.ndarray:
        a, b = self.pairs[parent].tolist()
        return self.factors[a] * self.factors[b] if a else self.factors[b]

    def _adopt(self, parent: int, regressor: int, function: np.ndarray, whole_only: bool = False) -> int:
        """Make parents of a fitted function, alone and times the factors that it came with. Return the last."""
        if self.n_factors + 2 > len(self.factors) or self.n_parents + 4 > len(self.pairs):
            return 0
        a, b = self.pairs[parent].tolist()
        partners = list(dict.fromkeys([0, a, b]))
        if a:
            partners.append(self._store(self._product(parent), self._involved(parent)))
        new = self._store(function, frozenset([regressor]))
        given, source = self.regressors.given, self.regressors.source
        for partner in partners[-1:] if whole_only else partners:
            self.pairs[self.n_parents] = partner, new
            limits = self.runs.limit[self.n_parents, :given]
            limits[:] = np.minimum(self.regressors.orders[:given], ORDERS)
            for other in self._involved(self.n_parents):
                if other < given and not whole_only:
                    limits[source == source[other]] = 0
            self.n_parents += 1
        return self.n_parents - 1

    def _store(self, function: np.ndarray, involved: frozenset[int]) -> int:
        energy = float(np.einsum("n,n", function, function))
        np.multiply(function, (self.basis.n / (energy + 1e-30)) ** 0.5, out=self.factors[self.n_factors])
        self.involved.append(involved)
        self.n_factors += 1
        return self.n_factors - 1
