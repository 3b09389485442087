"""The surrogates, the guide and the p-value."""

from collections import Counter

import numpy as np
import pytest
from cmitest._surrogates.blocks import BlockShuffle, plan_blocks
from cmitest._surrogates.choice import choose_shuffle
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from benchmarks.models import autoregress
from cmitest import CMITest, cmi_test
from cmitest._api.tester import context_of
from cmitest._core.procedure import prepare, regress
from cmitest._core.pvalue import monte_carlo_pvalue
from cmitest._data.sample import coordinates
from cmitest._data.table import fields_of_arrays
from cmitest._knn.neighbours import Neighbours
from cmitest._regression.basis import append, make_basis
from cmitest._regression.fit import fit_guide
from cmitest._surrogates.shuffles import FreeShuffle, LocalShuffle
from tests import naive


def draw(shuffle, n, count, first=1):
    donors = np.empty((count, shuffle.width, n), np.int32)
    shuffle.draw(first, donors)
    return donors


def prepared(x, y, z, **options):
    context = context_of(CMITest(random_seed=0, **options))
    sample = prepare(fields_of_arrays(x, y, z), context)
    return choose_shuffle(sample, regress(sample, context), context.options, context.cache, 1)


def test_local_shuffle_has_the_law_of_algorithm_1(rng):
    rows = np.array([[0, 1], [1, 2], [2, 1], [3, 2], [4, 2]], np.int32)
    fast = Counter(map(tuple, draw(LocalShuffle(Neighbours(rows, np.full(5, 2, np.int32)), 0), 5, 5000)[:, 0]))
    slow = Counter(tuple(naive.local_shuffle(rows, rng)) for _ in range(5000))
    assert set(fast) == set(slow)
    assert chi2_contingency([[fast[key], slow[key]] for key in slow]).pvalue > 1e-4


def test_free_shuffle_is_uniform():
    counts = Counter(map(tuple, draw(FreeShuffle(0), 4, 24_000)[:, 0]))
    assert len(counts) == 24
    assert all(850 < count < 1150 for count in counts.values())


@given(st.integers(4, 200), st.integers(2, 60))
def test_blocks_are_permutations_with_few_cuts(n, length):
    length = min(length, n // 2)
    for donors in draw(BlockShuffle(length, 0), n, 5)[:, 0]:
        assert sorted(donors) == list(range(n))
        assert np.count_nonzero(np.diff(donors) % n != 1) <= n // length


@pytest.mark.parametrize("shuffle", ["guided", "local", "blocks"])
def test_null_distribution_is_the_oracle_on_the_surrogates(shuffle, rng):
    z, a, b, c = rng.normal(size=(4, 150)).cumsum(axis=1)
    arrays = np.c_[z + a, c], z + b, z
    sample, shuffler = prepared(*arrays, shuffle=shuffle)
    x, y, z = coordinates(sample, 30)
    expected = [naive.statistic(np.take_along_axis(x, donors, axis=1), y, z, 30) for donors in draw(shuffler, 150, 9)]
    result = cmi_test(*arrays, shuffle=shuffle, random_seed=0)
    assert result.null_distribution[:9] == pytest.approx(expected, abs=1e-9)
    assert result.pvalue == (1 + np.sum(result.null_distribution >= result.statistic)) / 101


@pytest.mark.parametrize("shuffle", ["guided", "local"])
@pytest.mark.parametrize("tied", [False, True])
def test_donors_stay_within_a_category(shuffle, tied, rng):
    group = np.array(["a"] * 90 + ["b"] * 7 + ["c"] * 2 + ["d"], object)
    x, y, z = rng.normal(size=(3, 100))
    donors = draw(prepared(x.round() if tied else x, y, np.c_[z, group], shuffle=shuffle)[1], 100, 50)[:, 0]
    assert (group[donors] == group).all()
    assert (donors != np.arange(100)).mean() > 0.5


def test_tied_values_of_z_decide_who_is_near_before_the_tie_order_does(rng):
    z = rng.integers(2, size=(200, 3))
    rows = prepared(*rng.normal(size=(2, 200)), z)[1].neighbours.rows
    assert (z[rows] == z[:, None]).all()


def test_surrogates_differ_without_z(df):
    assert len(set(CMITest(random_seed=0).test(df, "x", "y").null_distribution)) == 100


def test_as_many_neighbours_as_rows_shuffle_freely(df):
    assert isinstance(prepared(df.x, df.y, df.z, n_shuffle_nbrs=200)[1], FreeShuffle)


def fitted(x, y, z=None):
    return fit_guide(prepare(fields_of_arrays(x, y, z), context_of(CMITest(random_seed=0))))


def test_the_fit_recovers_the_noise(rng):
    z, noise = rng.normal(size=(600, 3)), rng.normal(size=(2, 600))
    fit = fitted(2 * np.sin(2 * z[:, 0]) + noise[0], 2 * z[:, 1] + noise[1], z)
    assert np.corrcoef(fit.residuals, noise).diagonal(2).min() > 0.85
    assert fit.noise.ravel() == pytest.approx([3**-0.5, 5**-0.5], abs=0.06)


def test_blocks_grow_with_the_autocorrelation(rng):
    innovations = rng.normal(size=(1000, 2))
    none, short, long = (plan_blocks(fitted(*autoregress(innovations, rho).T))[0] for rho in (0, 0.5, 0.9))
    assert none == 1
    assert 10 < short < 50 < long <= 1000 // 3


@given(st.integers(20, 200), st.integers(1, 8))
def test_basis_is_least_squares(n, count):
    rng = np.random.default_rng(n)
    data = np.zeros((count + 2, -(-n // 64) * 64), np.float32)
    data[:, :n] = rng.normal(size=(count + 2, n))
    basis = make_basis(data[:2], n, 1.0, count + 2)
    for feature in [*data[2:], data[2] - 2 * data[-1]]:  # the last adds nothing
        basis.features[basis.size] = feature
        append(basis)
    design, targets = np.c_[np.ones(n), data[2:, :n].T], data[:2, :n].T
    expected = targets - design @ np.linalg.lstsq(design, targets)[0]
    assert pytest.approx(expected, abs=1e-4) == basis.residuals[:, :n].T


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from([4, 5, 7, 12, 20, 64, 150]),
    st.sampled_from([1, 2, 5]),
    st.sampled_from([0, 1, 3, 100]),
    st.sampled_from(["guided", "local", "blocks"]),
    st.sampled_from(["rank", "standardize"]),
    st.integers(0, 9999),
)
def test_any_mix_of_columns_gets_a_finite_answer(n, dx, dz, shuffle, transform, seed):
    rng = np.random.default_rng(seed)
    base = rng.normal(size=n).cumsum()
    kinds = [
        lambda: base,
        lambda: base**2,
        lambda: base > np.median(base),
        lambda: np.maximum(base, 0),
        lambda: np.arange(n),
        lambda: rng.normal(size=n),
        lambda: np.arange(n) == 1,
        lambda: rng.choice(list("abc"), n),
    ]
    roles = [np.array([rng.choice(kinds)() for _ in range(width)], object).reshape(width, n).T for width in (dx, 2, dz)]
    result = cmi_test(*roles, shuffle=shuffle, transform=transform, n_shuffle=20, random_seed=seed)
    assert np.isfinite(result.null_distribution).all()
    assert 0 < result.pvalue <= 1


@given(st.lists(st.integers(0, 9), min_size=2, max_size=60), st.integers(1, 8), st.integers(1, 20))
def test_stopping_follows_besag_and_clifford(values, h, batch):
    reached, expected = 0, None
    for draws, value in enumerate(values[1:], 1):
        reached += value >= values[0]
        if reached == h:
            expected = (h / draws, draws)
            break
    _, pvalue, null = monte_carlo_pvalue((np.array(values[i : i + batch]) for i in range(0, len(values), batch)), h)
    assert (pvalue, len(null)) == (expected or ((1 + reached) / len(values), len(values) - 1))


def test_stopping_saves_draws_on_a_true_null_only(df):
    tester = CMITest(n_shuffle=10_000, stop_after=10, random_seed=0)
    null = tester.test(df, "x", "u", "z").null_distribution
    assert len(null) < 1000
    assert (
        null.tolist() == CMITest(n_shuffle=len(null), random_seed=0).test(df, "x", "u", "z").null_distribution.tolist()
    )
    assert tester.test(df, "x", "w", "z").pvalue == 1 / 10_001
