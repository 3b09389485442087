"""Splitting each lane's sum into parts that are all but independent, though the rows are not."""

from typing import NamedTuple

import numpy as np

from cmitest._regression.algebra import inner_products, orthonormalize, project, rows_of
from cmitest._regression.basis import Basis
from cmitest._regression.dependence import Clusters
from cmitest._statistics.features import Features
from cmitest._statistics.score import Probe

# Change answers. Set on the series of benchmarks/dependent_rows.py.
LEAST_FREE = 0.2  # the least share of a unit that the fit is taken to leave, which bounds a correction
CHANCE_EXCESS = 16.0  # over the rows: twice the variance of the coincidence of normal series, which is mostly ignored
RUNS = 0.5  # the most variance that frequencies miss if the rows come in runs that both sides share, as subjects do
# The autocorrelation from which the trend is also sought in the changes. With less, a link at another lag would
# show in them even though X and Y are independent.
PERSISTENT = 0.3


class Contributions(NamedTuple):
    values: np.ndarray  # [lane, unit]
    deflation: np.ndarray  # the sum of their squares, as a share of the variance of the lane
    probes: list[Probe]


def by_frequency(features: Features, basis: Basis, memory: float) -> Contributions:
    """`memory` is the autocorrelation of the side that has less."""
    from scipy.fft import dct  # slow to import, and only needed here

    (x, y, (a, b), probes), n = features, basis.n
    f, g, span = (dct(block[:, :n], norm="ortho") for block in (x, y, basis.span))
    of_levels = (len(basis.level_sizes) - 1) / n
    values = f[a] * g[b]
    # Frequencies are not independent if both sides are large at the same times, or jump at the same times.
    trends = a[: probes[0].lanes], b[: probes[0].lanes]
    jumps = _coincidence(rows_of(np.diff(x[: trends[0][-1] + 1, :n])), rows_of(np.diff(y[: trends[1][-1] + 1, :n])), n)
    excess = np.maximum(_coincidence(x, y, n)[a, b], min(2 * jumps[0, 0], RUNS) * min(2 * memory, 1))
    deflation = _after_fit(values, np.einsum("fn,fn->n", span, span) + of_levels) / (1 + excess)
    if memory < PERSISTENT:
        return Contributions(values, deflation, probes)

    # A few slow frequencies hold most of a persistent series, and prewhitening lets the rest speak.
    gain = np.sqrt(1 + memory**2 - 2 * memory * np.cos(np.pi * np.arange(n) / n))
    f, g, span = _refitted(f[: len(jumps)] * gain, g[: jumps.shape[1]] * gain, span * gain)
    changes = (f[trends[0]] * g[trends[1]])[:, :n]
    left = _after_fit(changes, np.einsum("fn,fn->n", span, span)[:n] + of_levels) / (1 + jumps[trends])
    half = probes[0]._replace(weight=probes[0].weight / 2)
    return Contributions(np.concatenate((values, changes)), np.append(deflation, left), [half, *probes[1:], half])


def by_group(features: Features, basis: Basis, groups: np.ndarray) -> Contributions:
    """Rows are weighted as under random effects."""
    (x, y, (a, b), probes), clusters = features, Clusters(groups)
    shared = min(clusters.correlations(x[:1])[0], clusters.correlations(y[:1])[0])
    f, g, span = _refitted(*(clusters.whitened(block, shared) for block in (x, y, basis.span)))
    values = clusters.sums(f[i] * g[j] for i, j in zip(a, b, strict=True))
    return Contributions(values, _after_fit(values, (clusters.sums(span) ** 2).sum(axis=0) / clusters.sizes), probes)


def _refitted(*whitened: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Generalised least squares: the features of X and of Y off the basis, and that basis, all having been whitened."""
    f, g, span = map(rows_of, whitened)
    orthonormalize(span)
    project(span, f)
    project(span, g)
    return f, g, span


def _coincidence(x: np.ndarray, y: np.ndarray, n: int) -> np.ndarray:
    """`[feature of X, feature of Y]`: the share by which their squares go together, beyond chance."""
    x, y = (squares / (squares.sum(axis=1, keepdims=True) + 1e-30) for squares in (x * x, y * y))
    excess = np.maximum(n * inner_products(x, y) - 1, 0)
    found: np.ndarray = excess**3 / (excess**2 + CHANCE_EXCESS / n)
    return found


def _after_fit(values: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """The share of each lane's variance that the fit leaves in its contributions, as in HC2 errors."""
    squares = values * values
    restored = np.einsum("lu,u->l", squares, 1 / np.maximum(1 - leverage, LEAST_FREE).astype(squares.dtype))
    share: np.ndarray = squares.sum(axis=1) / (restored + 1e-30)
    return share
