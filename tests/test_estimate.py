"""Every path to one estimate against the oracle, and against each other to the last bit."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmitest._knn.radii import locate
from cmitest._knn.ranks import boxes_pay, orders_of
from cmitest._knn.single import estimate
from cmitest._knn.space import space_of
from tests import naive

SHAPES = ["independent", "linked", "equal", "mirrored", "clusters"]
EDGES = [2, 3, 63, 64, 65, 127, 128, 129, 255, 256, 257, 510, 511, 512]


def ranks(shape, widths, n, rng, dtype=np.int16):
    """X, Y and Z. Clusters leave long runs of radii that all hold the same rows, which defeats the guesses."""
    width = sum(widths)
    noise, common = rng.normal(size=(width, n)), rng.normal(size=n)
    values = {
        "independent": noise,
        "linked": noise + rng.uniform(0, 3) * common,
        "equal": np.tile(common, (width, 1)),
        "mirrored": rng.choice([-1, 1], (width, 1)) * common,
        "clusters": rng.random((width, 5)).argsort()[:, np.arange(n) % 5] + 0.01 * noise,
    }[shape]
    return np.split(values.argsort().argsort().astype(dtype), np.cumsum(widths)[:2])


def in_trees(x, y, z, k):
    """The general path, which takes no account of ranks."""
    with mock.patch("cmitest._knn.single.orders_of", return_value=None):
        return estimate(x, y, z, k, 1)


def in_boxes(x, y, z, k, threads):
    with mock.patch("cmitest._knn.single.boxes_pay", return_value=True):
        return estimate(x, y, z, k, threads)


@st.composite
def problems(draw, sizes):
    n = draw(sizes)
    widths = draw(st.integers(1, 3)), draw(st.integers(1, 2)), draw(st.integers(0, 4))
    k = draw(st.integers(1, n - 1) | st.sampled_from([1, n - 1, max(n // 5, 1)]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return (*ranks(draw(st.sampled_from(SHAPES)), widths, n, rng, draw(st.sampled_from([np.int16, np.int32]))), k)


@settings(max_examples=150)
@given(problems(st.sampled_from(EDGES) | st.integers(2, 400)), st.sampled_from([1, 5, 40, 255]), st.integers(1, 3))
def test_every_path_matches_the_oracle(problem, levels, threads):
    expected = in_trees(*problem)
    assert expected == pytest.approx(naive.statistic(*problem), abs=1e-9)
    assert estimate(*problem, threads) == expected
    with mock.patch.multiple("cmitest._knn.ranks", FINE_GRID_ROWS=0, MAX_LEVEL=levels):
        assert in_boxes(*problem, threads) == expected
    with mock.patch("cmitest._knn.single.boxes_pay", return_value=False):
        assert estimate(*problem, threads) == expected


@given(problems(st.sampled_from([1023, 1024, 1025, 1500, 1501, 2048, 2049, 6145]) | st.integers(1000, 4000)))
def test_boxes_match_trees_on_several_pages(problem):
    assert in_boxes(*problem, 2) == in_trees(*problem)


@pytest.mark.parametrize(
    ("shape", "widths", "n", "dtype"),
    [
        ("linked", (1, 1, 3), 17_000, np.int16),
        ("clusters", (1, 1, 1), 17_000, np.int16),
        ("mirrored", (1, 1, 0), 32_000, np.int16),
        ("linked", (1, 1, 1), 33_000, np.int32),
        ("clusters", (2, 2, 0), 32_769, np.int32),
    ],
)
def test_boxes_match_trees_on_many_rows(shape, widths, n, dtype, rng):
    problem = (*ranks(shape, widths, n, rng, dtype), n // 5)
    assert estimate(*problem, 1) == estimate(*problem, 3) == in_trees(*problem)


@pytest.mark.parametrize("guess", [1, 3000])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_bad_guess_costs_only_a_second_attempt(shape, guess, rng):
    problem, attempts = (*ranks(shape, (1, 1, 2), 3000, rng), 1200), []

    def mislead(samples, grid, boxes, k):
        attempts.append(len(samples))
        locate(samples, grid, boxes, k)
        if len(samples) > 1:
            boxes.radii[::2] = guess

    with mock.patch("cmitest._knn.ranks.locate", mislead):
        assert estimate(*problem, 1) == in_trees(*problem)
    assert attempts == [2, 1]


@pytest.mark.parametrize("dz", [20, 61, 62])
@pytest.mark.parametrize("n", [100, 1600])
def test_many_columns(dz, n, rng):
    problem = (*ranks("linked", (1, 1, dz), n, rng), n // 5)
    assert estimate(*problem, 1) == in_trees(*problem)


@pytest.mark.parametrize("value", [0, 200, 5000])
@pytest.mark.parametrize("variable", range(3))
def test_other_whole_numbers_are_not_taken_for_ranks(variable, value, rng):
    columns = ranks("linked", (1, 1, 1), 200, rng)
    columns[variable][columns[variable] == 7] = value
    assert orders_of(np.concatenate(columns)) is None
    assert estimate(*columns, 40, 1) == pytest.approx(naive.statistic(*columns, 40), abs=1e-9)


def test_boxes_are_chosen_for_large_k_while_they_fit_in_memory():
    assert boxes_pay(5, 400, 1)
    assert boxes_pay(5, 5_000_000, 1_000_000)
    assert not boxes_pay(5, 1_000_000, 20)
    assert not boxes_pay(40, 200_000, 40_000)


@pytest.mark.parametrize(("dz", "k"), [(0, 2), (1, 2), (2, 2), (0, 600), (2, 600)])
@pytest.mark.parametrize("threads", [1, 2])
def test_progress_comes_in_pieces_that_add_up(dz, k, threads, rng):
    problem, shares = (*ranks("linked", (1, 1, dz), 3000, rng), k), []
    with mock.patch("cmitest._runtime.threads.LONGEST_CHUNK", 1e-4):
        assert estimate(*problem, threads, shares.append) == in_trees(*problem)
    assert len(shares) > 3
    assert sum(shares) == pytest.approx(1)


def test_a_tree_built_in_pieces_is_the_same(rng):
    columns = rng.normal(size=(3, 5000))
    whole = space_of(columns)
    with mock.patch("cmitest._knn.space.ROWS_PER_CALL", 100):
        pieces = space_of(columns)
    assert all(np.array_equal(*pair) for pair in zip(whole, pieces, strict=True))
