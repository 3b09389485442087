"""The probes of a fit with the surrogates that suit its rows: independent, a series, or in groups."""

from typing import NamedTuple

import numpy as np

from cmitest._data.columns import ranks_from
from cmitest._regression.basis import inner_products, orthonormalize, project, rows_of
from cmitest._regression.dependence import Clusters
from cmitest._regression.fit import Fit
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
CHANCE_EXCESS = 16.0  # over the rows: twice the variance of a normal series' unevenness, which is mostly ignored
LEAST_FREE = 0.2  # the least share of a unit that the fit is taken to leave, which bounds a correction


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
        from scipy.fft import dct  # slow to import, and only needed here

        basis, n = self.fit.basis, self.n
        x, y, (a, b), probes = make_features(self.fit, self.ranks, None)
        f, g, span = (dct(block[:, :n], norm="ortho") for block in (x, y, basis.span))
        leverage = np.einsum("fn,fn->n", span, span) + (len(basis.level_sizes) - 1) / n
        contributions = f[a] * g[b]
        # Frequencies are not independent where both sides are large at the same times.
        excess = np.maximum(n * inner_products(x * x, y * y)[a, b] - 1, 0)
        unevenness = 1 + excess**3 / (excess**2 + CHANCE_EXCESS / n)
        products = FlippedProducts(contributions)
        counts = NeighbourCounts(self.x, self.y)
        trials = [Trial(SignFlips(self.seed), n, (products,)), Trial(Rotation(self.seed), n, (counts,))]
        deflation = _deflation(contributions, leverage) / unevenness
        return Probes(trials, Scorer(probes + counts.probes, products.cumulants(), deflation, self.bias))

    def groups(self, groups: np.ndarray) -> Probes:
        """Flip the sign of each group's sum, with rows weighted as under random effects."""
        fit, clusters = self.fit, Clusters(groups)
        x, y, (a, b), probes = make_features(fit, self.ranks, None)
        shared = min(clusters.correlations(x[:1])[0], clusters.correlations(y[:1])[0])
        f, g, span = (rows_of(clusters.whitened(block, shared)) for block in (x, y, fit.basis.span))
        orthonormalize(span)
        for block in f, g:
            project(span, block)
        contributions = clusters.sums(f[i] * g[j] for i, j in zip(a, b, strict=True))
        products = FlippedProducts(contributions)
        leverage = (clusters.sums(span) ** 2).sum(axis=0) / clusters.sizes

        chosen = np.empty(len(clusters.sizes), np.int64)  # one row of each group, so that they are independent
        chosen[groups[self.strata.order]] = self.strata.order
        counts = NeighbourCounts(*(ranks_from(ranks[chosen].argsort()) for ranks in (self.x, self.y)))
        trials = [
            Trial(SignFlips(self.seed), len(chosen), (products,)),
            Trial(StratifiedShuffle(np.array([0, len(chosen)]), ~self.seed), len(chosen), (counts,)),
        ]
        return Probes(
            trials, Scorer(probes + counts.probes, products.cumulants(), _deflation(contributions, leverage), self.bias)
        )


def _deflation(contributions: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """The share of each lane's variance that is left in its contributions after the fit, as in HC2 errors."""
    squares = contributions * contributions
    restored = np.einsum("lu,u->l", squares, 1 / np.maximum(1 - leverage, LEAST_FREE).astype(squares.dtype))
    share: np.ndarray = squares.sum(axis=1) / (restored + 1e-30)
    return share
