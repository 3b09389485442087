"""The probes, their surrogates and their tails, each against a slow and obvious version."""

from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import digamma

from cmitest._regression.algebra import centre_within, rows_of
from cmitest._statistics import neighbours, tails
from cmitest._statistics.features import Features
from cmitest._statistics.products import FlippedProducts, PermutedProducts
from cmitest._surrogates.autocorrelation import fading
from cmitest._surrogates.shuffles import Rotation, SignFlips, StratifiedShuffle
from cmitest._surrogates.strata import Strata, partition

SEEDS = st.integers(0, 999)


def draw(shuffle, count, n):
    shuffle.draw(1, donors := np.empty((count, n), np.int32))
    return donors


@given(st.integers(4, 600), st.integers(1, 40), st.booleans(), SEEDS)
def test_strata_are_small_and_stay_within_levels(n, size, tied, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(2, n)).round(0 if tied else 9).astype(np.float32)
    levels = np.unique(rng.integers(3, size=n), return_inverse=True)[1]
    strata = partition(points, size, seed, levels)
    assert sorted(strata.order) == list(range(n))
    assert 1 <= strata.sizes.min() <= strata.sizes.max() <= size
    assert len(set(zip(strata.labels, levels, strict=True))) == len(strata.sizes)


def test_strata_follow_the_widest_coordinate(rng):
    wide = rng.permutation(256)
    strata = partition(np.array([rng.random(256), wide], np.float32), 16, 0)
    assert (strata.labels == wide // 16).all()


def test_permutations_within_strata_are_uniform():
    donors = draw(StratifiedShuffle(np.array([0, 3, 4, 6]), 0), 6000, 6)
    found, counts = np.unique(donors, axis=0, return_counts=True)
    assert found.tolist() == [[*a, 3, *b] for a, b in product(permutations(range(3)), permutations((4, 5)))]
    assert stats.chisquare(counts).pvalue > 1e-4


def test_rotations_and_flips():
    turned = draw(Rotation(0), 500, 100)
    assert (turned == (turned[:, :1] + np.arange(100)) % 100).all()
    assert 5 <= turned[:, 0].min() < turned[:, 0].max() <= 95
    flipped = draw(SignFlips(0), 4000, 4)
    assert (np.where(flipped < 0, ~flipped, flipped) == np.arange(4)).all()
    assert stats.chisquare(np.unique(flipped, axis=0, return_counts=True)[1]).pvalue > 1e-4


def products_of(x, y, strata):
    blocks = rows_of(x), rows_of(y)
    for block in blocks:
        centre_within(block, strata.labels, strata.sizes)
    lanes = np.array(list(product(range(len(x)), range(len(y))))).T.copy()
    return PermutedProducts(Features(*blocks, lanes, []), strata), *(block[:, strata.order] for block in blocks)


@given(st.integers(4, 3000), st.integers(1, 12), st.integers(1, 70), SEEDS)
def test_permuted_products(n, width, count, seed):
    rng = np.random.default_rng(seed)
    strata = partition(rng.normal(size=(1, n)).astype(np.float32), 32, seed)
    products, x, y = products_of(*rng.normal(size=(2, width, n)), strata)
    donors = draw(StratifiedShuffle(strata.bounds, seed), count, n)
    np.testing.assert_allclose(products.values(donors), [(x[:, rows] @ y.T).ravel() for rows in donors], atol=2e-3)
    assert (products.values(donors, threads=3) == products.values(donors)).all()


def test_the_variance_is_that_of_all_permutations(rng):
    products, _, _ = products_of(*rng.normal(size=(2, 2, 8)) ** 2, Strata(np.arange(8), np.array([0, 4, 5, 8])))
    every = [[*a, 4, *b] for a, b in product(permutations(range(4)), permutations(range(5, 8)))]
    np.testing.assert_allclose(products.cumulants()[0], products.values(np.array(every, np.int32)).var(axis=0), 1e-4)


@given(st.integers(1, 300), st.integers(1, 70), SEEDS)
def test_flipped_products(units, lanes, seed):
    contributions, donors = np.random.default_rng(seed).normal(size=(lanes, units)), draw(SignFlips(seed), 9, units)
    expected = np.where(donors < 0, -1, 1) @ contributions.T
    np.testing.assert_allclose(FlippedProducts(contributions).values(donors), expected, atol=1e-3)


def mean_digamma(x, y, cells, k):
    """Count the rows in a box around each, on ranks that are closed into rings within each cell."""
    total = 0
    for rows in np.split(np.arange(len(x)), cells[1:-1]):
        size, ring = len(rows), neighbours.RING
        reach = min(int(np.sqrt(k * size) / 2), (size - 1) // 4, neighbours.WIDEST)
        u, v = x[rows].argsort().argsort() * ring // size, y[rows].argsort().argsort()
        in_x, in_y = np.abs(u[:, None] - u), np.abs(v[:, None] - v)
        near = np.minimum(in_x, ring - in_x) <= int(ring * min(k / max(reach, 1), 1) / 4)
        total += digamma((near & (np.minimum(in_y, size - in_y) <= reach)).sum(axis=1)).sum()
    return total / len(x)


@given(st.integers(6, 700), st.sampled_from([1, 3, 66]), SEEDS)
def test_neighbour_counts(n, count, seed):
    rng, cells = np.random.default_rng(seed), np.array([0, n // 3, n])
    x, y, donors = rng.permutation(n), rng.permutation(n), draw(StratifiedShuffle(cells, seed), count, n)
    found = neighbours.NeighbourCounts(x, y, cells).values(donors)[-1]
    expected = [mean_digamma(x[donors[-1]], y, [0, n], 3), mean_digamma(x[donors[-1]], y, cells, 10)]
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("freedom", [1, 2, 5, 60])
def test_chi_square_tails(freedom):
    for pvalue in 0.5, 0.05, 1e-4, 1e-12, 1e-250:
        found = tails.chi_square_surprise(stats.chi2.isf(pvalue, freedom), float(freedom))
        assert found == pytest.approx(-np.log(pvalue), abs=0.2)


def test_t_tails():
    for t in -1.0, 0.5, 3.0, 8.0:
        assert tails.t_surprise(t) == pytest.approx(-stats.t.logsf(t, tails.TAIL_FREEDOM), abs=0.1)


@pytest.mark.parametrize(("mean", "count"), [(0.01, 2), (0.5, 6), (5, 15), (100, 140)])
def test_the_deviance_of_rare_events_is_poissons(mean, count):
    found = tails.deviance((count - mean) / mean**0.5, mean**-0.5, 1.0)
    assert found == pytest.approx(2 * (count * np.log(count / mean) - count + mean))


def test_only_a_memory_that_fades_counts(rng):
    noise = rng.normal(size=(50, 400))
    kinds = [noise, noise + np.linspace(-3, 3, 400), noise + np.roll(noise, 1, axis=1), noise.cumsum(axis=1)]
    white, trend, short, walk = (np.median([fading(series, 10) for series in kind]) for kind in kinds)
    assert max(white, trend) < 2 < 6 < min(short, walk)
