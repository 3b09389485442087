"""The paper's surrogates, and the p-value."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, kstest

from cmitest import CMITest, cmi_test
from cmitest._api.tester import context_of
from cmitest._core.procedure import prepare
from cmitest._core.pvalue import monte_carlo_pvalue
from cmitest._data.sample import coordinates
from cmitest._data.table import fields_of_arrays
from cmitest._knn.neighbours import Neighbours
from cmitest._surrogates.local import LocalShuffle, local_shuffle
from cmitest._surrogates.shuffles import StratifiedShuffle
from tests import naive


def draw(shuffle, n, count, first=1):
    donors = np.empty((count, n), np.int32)
    shuffle.draw(first, donors)
    return donors


def prepared(x, y, z, **options):
    context = context_of(CMITest(random_seed=0, shuffle="local", **options))
    sample = prepare(fields_of_arrays(x, y, z), context)
    return sample, local_shuffle(sample.z, sample.n, context.options.n_shuffle_nbrs, 0, context.cache, 1)


def test_local_shuffle_has_the_law_of_algorithm_1(rng):
    rows = np.array([[0, 1], [1, 2], [2, 1], [3, 2], [4, 2]], np.int32)
    fast = Counter(map(tuple, draw(LocalShuffle(Neighbours(rows, np.full(5, 2, np.int32)), 0), 5, 5000)))
    slow = Counter(tuple(naive.local_shuffle(rows, rng)) for _ in range(5000))
    assert set(fast) == set(slow)
    assert chi2_contingency([[fast[key], slow[key]] for key in slow]).pvalue > 1e-4


def test_free_shuffle_is_uniform():
    counts = Counter(map(tuple, draw(StratifiedShuffle(np.array([0, 4]), 0), 4, 24_000)))
    assert len(counts) == 24
    assert all(850 < count < 1150 for count in counts.values())


def test_null_distribution_is_the_oracle_on_the_surrogates(rng):
    z, a, b, c = rng.normal(size=(4, 150)).cumsum(axis=1)
    arrays = np.c_[z + a, c], z + b, z
    sample, shuffler = prepared(*arrays)
    x, y, z = coordinates(sample, 30)
    expected = [naive.statistic(x[:, donors], y, z, 30) for donors in draw(shuffler, 150, 9)]
    result = cmi_test(*arrays, shuffle="local", random_seed=0)
    assert result.null_distribution[:9] == pytest.approx(expected, abs=1e-9)
    assert result.pvalue == (1 + np.sum(result.null_distribution >= result.statistic)) / 101


@pytest.mark.parametrize("tied", [False, True])
def test_donors_stay_within_a_category(tied, rng):
    group = np.array(["a"] * 90 + ["b"] * 7 + ["c"] * 2 + ["d"], object)
    x, y, z = rng.normal(size=(3, 100))
    donors = draw(prepared(x.round() if tied else x, y, np.c_[z, group])[1], 100, 50)
    assert (group[donors] == group).all()
    assert (donors != np.arange(100)).mean() > 0.5


@pytest.mark.parametrize("shuffle", ["guided", "local"])
def test_surrogates_differ_without_z(df, shuffle):
    assert len(set(CMITest(random_seed=0, shuffle=shuffle).test(df, "x", "y").null_distribution)) == 100


def test_as_many_neighbours_as_rows_shuffle_freely(df):
    assert prepared(df.x, df.y, df.z, n_shuffle_nbrs=200)[1].bounds.tolist() == [0, 200]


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


def test_stopping_cuts_the_same_draws_short_on_a_true_null_only(df):
    early, full = (CMITest(n_shuffle=2000, stop_after=h, random_seed=0, shuffle="local") for h in (10, None))
    stopped, whole = early.test(df, "x", "u", "z"), full.test(df, "x", "u", "z")
    draws = len(stopped.null_distribution)
    assert draws < 2000
    assert stopped.null_distribution.tolist() == whole.null_distribution[:draws].tolist()
    assert (stopped.statistic, stopped.pvalue) == (whole.statistic, 10 / draws)
    assert early.test(df, "x", "w", "z") == full.test(df, "x", "w", "z")
    assert early.pvalue_ == 1 / 2001


@pytest.mark.parametrize("options", [{}, {"shuffle": "blocks"}, {"groups": np.arange(200) % 40}])
def test_stopping_the_default_touches_only_the_neighbour_test(df, options):
    early, full = (CMITest(n_shuffle=2000, stop_after=h, random_seed=0, **options) for h in (10, None))
    stopped, whole = early.test(df, "x", "u", "z"), full.test(df, "x", "u", "z")
    draws = stopped.null_distribution
    assert (np.sum(draws >= stopped.score), draws[-1] >= stopped.score) == (10, True)
    assert draws.tolist() == whole.null_distribution[: len(draws)].tolist()
    assert stopped.evidence | {"any form": 0} == whole.evidence | {"any form": 0}
    assert stopped == pytest.approx(whole, rel=0.1)
    assert early.test(df, "x", "w", "z") == full.test(df, "x", "w", "z")


def test_the_defaults_null_distribution_is_exponential(df):
    draws = CMITest(n_shuffle=5000, random_seed=0).test(df, "x", "u", "z").null_distribution
    assert kstest(draws, "expon").pvalue > 1e-4


@pytest.mark.parametrize("shuffle", ["auto", "local"])
@pytest.mark.parametrize("count", [1, 10, 63, 64, 200])
def test_fewer_shuffles_are_the_first_of_more(df, count, shuffle):
    few, many = (CMITest(n_shuffle=n, shuffle=shuffle, random_seed=0).test(df, "x", "u", "z") for n in (count, 300))
    assert few.null_distribution.tolist() == many.null_distribution[:count].tolist()
