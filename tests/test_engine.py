"""Every path through the engine against the oracle."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmitest._knn.batch import Engine
from cmitest._knn.lanes import kth_distances, make_scratch
from cmitest._knn.neighbours import find_neighbours
from cmitest._knn.single import estimate
from cmitest._knn.space import space_of
from cmitest._runtime.arrays import CEILINGS
from cmitest._runtime.jit import kernel
from cmitest._runtime.vector import LANES, splat, store
from tests import naive

KINDS = ["int16", "int32", "spaced int16", "spaced int32", "normal", "heavy tails", "clumps", "even"]
EDGES = [4, 63, 64, 65, 123, 124, 125, 127, 128, 129, 255, 256, 257, 700]


def points(kind, width, n, rng):
    values = rng.normal(size=(width, n)) + rng.uniform(0, 2) * rng.normal(size=n)
    if kind.endswith(("16", "32")):
        dtype = np.dtype(kind.split()[-1])
        ranks = values.argsort().argsort()
        # Spaced ranks run right up to the limit of the dtype.
        return (ranks * (CEILINGS[dtype.itemsize] - 1) // (n - 1) if "spaced" in kind else ranks).astype(dtype)
    if kind == "heavy tails":
        values = np.exp(3 * values)
    if kind == "even":  # many distances tie, or differ in their last bits only
        values = values.argsort().argsort() / 7
    if kind == "clumps":
        values = values.round() + 1e-7 * rng.random(values.shape)
    return values / values.std(axis=1, keepdims=True)


@st.composite
def problems(draw):
    n = draw(st.sampled_from(EDGES) | st.integers(4, 300))
    dx, dy, dz = draw(st.integers(1, 3)), draw(st.integers(1, 2)), draw(st.integers(0, 4))
    k = draw(st.integers(1, n - 1) | st.sampled_from([1, n - 1, 1 + n // 5]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return (*np.split(points(draw(st.sampled_from(KINDS)), dx + dy + dz, n, rng), [dx, dx + dy]), k, rng)


@given(problems(), st.sampled_from([1, 2, 63, 64, 65, 101, 128, 129]), st.integers(1, 3), st.booleans())
def test_batch_matches_oracle(problem, count, threads, trees):
    x, y, z, k, rng = problem
    n = x.shape[1]
    donors = rng.integers(n, size=(count, n)) if len(z) else rng.random((count, n)).argsort()
    donors[0] = np.arange(n)
    shares = []
    with mock.patch("cmitest._knn.batch.TREE_COST", -np.inf if trees else np.inf):
        values = Engine(x, y, z, k).statistics(donors.astype(np.int32), threads, shares.append)
    assert sum(shares) == pytest.approx(1)
    for lane in {0, count // 2, min(63, count - 1), count - 1}:
        assert values[lane] == pytest.approx(naive.statistic(x[:, donors[lane]], y, z, k), abs=1e-9)


@pytest.mark.parametrize("kind", ["normal", "even"])
@pytest.mark.parametrize(("dx", "dz", "k"), [(1, 0, 1), (1, 0, 200), (1, 1, 4), (1, 2, 150), (2, 1, 150), (1, 1, 799)])
def test_rounded_copy_changes_no_lane(kind, dx, dz, k, rng):
    x, y, z = np.split(points(kind, dx + 1 + dz, 800, rng), [dx, dx + 1])
    engine, donors = Engine(x, y, z, k), rng.random((90, 800)).argsort().astype(np.int32)
    assert engine.scale is not None
    values, engine.scale = engine.statistics(donors), None
    assert values.tolist() == engine.statistics(donors).tolist()
    assert values[-1] == pytest.approx(naive.statistic(x[:, donors[-1]], y, z, k), abs=1e-9)


@kernel
def search(xs, near, places, k, low, high, scratch, out):
    store(out, 0, kth_distances(xs, near, places, len(xs), np.int64(0), splat(k, np.int32), low, high, scratch)[0])


@pytest.mark.parametrize("spare", [1, 1 << 30, 1 << 41, 1 << 48])
def test_a_wrong_guess_is_always_noticed(spare, rng):
    """The bounds are just under a power of two apart, so that the last bin starts below the upper one."""
    n, k, low = 2000, 1000, int(np.float64(1).view(np.int64))
    high, found = low + (1 << 50) - spare, np.empty(LANES, np.int64)
    xs = rng.uniform(0, 2.5, (n, 1, LANES))
    xs[0] = 0
    for lane in range(LANES):  # each in turn stands for all, as one noticed lane would cover for the rest
        same = np.ascontiguousarray(xs[:, :, [lane] * LANES])
        scratch = make_scratch(space_of(same[:, 0, :1].T))
        search(same, np.full(n, low), np.arange(n + LANES, dtype=np.int32), k, low, high, scratch, found)
        assert min(found[0], high) == min(np.sort(xs[:, 0, lane]).view(np.int64)[k], high)


@given(problems(), st.integers(1, 3))
def test_single_matches_oracle(problem, threads):
    x, y, z, k, _ = problem
    assert estimate(x, y, z, k, threads) == pytest.approx(naive.statistic(x, y, z, k), abs=1e-9)


@given(problems(), st.integers(2, 9))
def test_neighbours_are_the_nearest(problem, count):
    x = problem[0]
    count = min(count, x.shape[1])
    found = find_neighbours(x, np.full(x.shape[1], count, np.int32), 0, 2)
    distances = naive.distances(x)
    assert all(len(set(rows)) == count for rows in found.rows)
    listed = np.take_along_axis(distances, found.rows, axis=1)
    assert (np.sort(listed) == np.sort(distances)[:, :count]).all()


@pytest.mark.parametrize("kind", ["int16", "normal", "clumps"])
@pytest.mark.parametrize(("dz", "k"), [(0, 3), (0, 300), (2, 3), (2, 300)])
def test_every_lane_matches_the_single_estimate_on_many_rows(kind, dz, k, rng):
    n = 4200  # more than 64 blocks, so the upper level of boxes is used
    x, y, z = np.split(points(kind, 2 + dz, n, rng), [1, 2])
    donors = rng.random((25, n)).argsort().astype(np.int32)  # enough for a tile to pay
    expected = [estimate(x[:, rows], y, z, k, 2) for rows in donors]
    assert Engine(x, y, z, k).statistics(donors, 2).tolist() == expected


def test_batches_and_threads_change_nothing(rng):
    x, y, z = np.split(points("int16", 4, 900, rng), [1, 2])
    engine, donors = Engine(x, y, z, 100), rng.integers(900, size=(150, 900), dtype=np.int32)
    parts = [engine.statistics(part, 3) for part in np.split(donors, [2, 67])]
    assert np.concatenate(parts).tolist() == engine.statistics(donors, 1).tolist()


def test_without_z_donors_must_be_permutations(rng):
    x, y, z = np.split(points("int16", 2, 100, rng), [1, 2])
    donors = rng.random((10, 100)).argsort().astype(np.int32)
    donors[7, 0] = donors[7, 1]
    with pytest.raises(ValueError, match="permutation"):
        Engine(x, y, z, 5).statistics(donors)
