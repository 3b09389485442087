"""The probes of a fit with the surrogates that suit its rows: independent, a series, or in groups."""

from typing import NamedTuple

import numpy as np

from cmitest._data.columns import ranks_from
from cmitest._regression.dependence import autocorrelations
from cmitest._regression.fit import Fit
from cmitest._statistics.contributions import LEAST_FREE, by_frequency, by_group
from cmitest._statistics.features import make_features, residual_ranks
from cmitest._statistics.neighbours import NeighbourCounts, cells_of, positions
from cmitest._statistics.products import FlippedProducts, PermutedProducts
from cmitest._statistics.score import Scorer
from cmitest._statistics.statistic import Trial
from cmitest._surrogates.shuffles import Rotation, SignFlips, StratifiedShuffle
from cmitest._surrogates.strata import stratify

# Change answers.
# What a fit misses for each unit of roughness, in noise variances summed over the rows, is this times the fourth
# root of the rows. Set on the real-covariate nulls of benchmarks/.
MISSED = 0.33
FEWEST_THINNED = 16  # rows of a series that the neighbour probes keep; with fewer they could find nothing


class Probes(NamedTuple):
    trials: list[Trial]  # their statistics are the sums of products, and then the neighbour counts
    scorer: Scorer


class Nulls:
    """`least` is the fewest rows in a stratum."""

    def __init__(self, fit: Fit, least: int, seed: int) -> None:
        self.fit, self.seed, self.n = fit, seed, fit.basis.n
        self.bias = MISSED * self.n**0.25 * fit.roughness / max(fit.basis.freedom, 1) ** 0.5
        self.strata = stratify(fit, least, seed)
        self.ranks = {target: residual_ranks(target) for target in fit.x + fit.y if not target.discrete}
        self.x, self.y = (positions(role, self.ranks, self.strata, seed + i) for i, role in enumerate((fit.x, fit.y)))

    def rows(self) -> Probes:
        """Permute the residuals of X within strata."""
        fit, strata = self.fit, self.strata
        features = make_features(fit, self.ranks, strata)
        products = PermutedProducts(features, strata)
        cells = cells_of(strata) if len(fit.covariates) else None
        counts = NeighbourCounts(self.x[strata.order], self.y[strata.order], cells)
        # The data's features share the smaller space that the fit leaves, which a permutation's do not.
        deflation = max(1 - (fit.basis.size - 1) / max(self.n - len(strata.sizes), 1), LEAST_FREE)
        trial = Trial(StratifiedShuffle(strata.bounds, self.seed), self.n, (products, counts))
        return Probes([trial], Scorer(features.probes + counts.probes, products.cumulants(), deflation, self.bias))

    def series(self) -> Probes:
        """Flip the sign of each frequency: the cosine transform makes a series' values all but uncorrelated."""
        n = self.n
        memory = max(autocorrelations(np.array([self.x, self.y]) - (n - 1) / 2).min(), 0)
        contributions, deflation, probes = by_frequency(
            make_features(self.fit, self.ranks, None), self.fit.basis, memory
        )
        products = FlippedProducts(contributions)
        # A rotation would part rows that are neighbours on both sides only by being near in time, so thin them out.
        chosen = np.arange(0, n, max(min(round((1 + memory) / (1 - memory)), n // FEWEST_THINNED), 1))
        counts = self._counts_among(chosen)
        trials = [Trial(SignFlips(self.seed), n, (products,)), Trial(Rotation(self.seed), len(chosen), (counts,))]
        return Probes(trials, Scorer(probes + counts.probes, products.cumulants(), deflation, self.bias))

    def groups(self, groups: np.ndarray) -> Probes:
        """Flip the sign of each group's sum."""
        contributions, deflation, probes = by_group(make_features(self.fit, self.ranks, None), self.fit.basis, groups)
        products = FlippedProducts(contributions)
        chosen = np.empty(contributions.shape[1], np.int64)  # one row of each group, so that they are independent
        chosen[groups[self.strata.order]] = self.strata.order
        counts = self._counts_among(chosen)
        trials = [
            Trial(SignFlips(self.seed), len(chosen), (products,)),
            Trial(StratifiedShuffle(np.array([0, len(chosen)]), ~self.seed), len(chosen), (counts,)),
        ]
        return Probes(trials, Scorer(probes + counts.probes, products.cumulants(), deflation, self.bias))

    def _counts_among(self, rows: np.ndarray) -> NeighbourCounts:
        return NeighbourCounts(*(ranks_from(ranks[rows].argsort()) for ranks in (self.x, self.y)))
