"""Every path to one estimate against the oracle, and against each other to the last bit."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmitest._knn.boxes import boxes_pay
from cmitest._knn.faces import move_faces
from cmitest._knn.radii import guess
from cmitest._knn.single import estimate
from cmitest._knn.space import space_of, tree_order
from tests import naive

SHAPES = ["independent", "linked", "equal", "mirrored", "clusters"]
KINDS = ["int16", "int32", "levels", "repeats", "spaced", "floats", "clumps", "grid"]
EDGES = [2, 3, 63, 64, 65, 127, 128, 129, 255, 256, 257, 510, 511, 512]


def points(shape, kind, widths, n, rng):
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
    ranks = values.argsort().argsort().astype(np.int32 if kind == "int32" or n > 32_000 else np.int16)
    if kind == "levels":  # X is a separated category
        ranks[: widths[0]] = (ranks[: widths[0]] >= n // 2) * (n - 1)
    elif kind == "repeats":  # as after a local shuffle
        ranks[: widths[0]] = ranks[: widths[0], rng.integers(n, size=n)]
    elif kind == "spaced":  # whole numbers too large to look up
        ranks *= 3
    floats = {"floats": np.exp(values), "clumps": values.round() + 1e-7 * rng.random(values.shape), "grid": ranks / 7}
    return np.split(floats.get(kind, ranks), np.cumsum(widths)[:2])


def by(way, x, y, z, k, threads=1):
    """The estimate from "pairs", "boxes" or "trees", whether or not that is quickest."""
    with mock.patch.multiple(
        "cmitest._knn.single", pairs_pay=lambda *_: way == "pairs", boxes_pay=lambda *_: way == "boxes"
    ):
        return estimate(x, y, z, k, threads)


@st.composite
def problems(draw, sizes):
    n = draw(sizes)
    widths = draw(st.integers(1, 3)), draw(st.integers(1, 2)), draw(st.integers(0, 4))
    k = draw(st.integers(1, n - 1) | st.sampled_from([1, n - 1, max(n // 5, 1)]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return (*points(draw(st.sampled_from(SHAPES)), draw(st.sampled_from(KINDS)), widths, n, rng), k)


@settings(max_examples=200)
@given(problems(st.sampled_from(EDGES) | st.integers(2, 400)), st.sampled_from([1, 5, 40, 255]), st.integers(1, 3))
def test_every_path_matches_the_oracle(problem, levels, threads):
    expected = by("trees", *problem)
    assert expected == pytest.approx(naive.statistic(*problem), abs=1e-9)
    assert estimate(*problem, threads) == expected
    with mock.patch.multiple("cmitest._knn.boxes", LEVELS=levels):
        assert by("boxes", *problem, threads) == expected


@given(problems(st.sampled_from([1023, 1024, 1025, 2047, 2048, 2049, 3073]) | st.integers(1000, 3000)), st.booleans())
def test_boxes_match_trees_on_several_pages(problem, leaves):
    with mock.patch.multiple("cmitest._knn.boxes", TREE_ROWS=0 if leaves else np.inf, BATCH=1 + leaves):
        assert estimate(*problem, 2) == by("boxes", *problem, 2) == by("trees", *problem)


@pytest.mark.parametrize(
    ("shape", "kind", "widths", "n"),
    [
        ("linked", "levels", (1, 1, 3), 17_000),
        ("clusters", "int16", (1, 1, 1), 17_000),
        ("mirrored", "int16", (1, 1, 0), 32_000),
        ("linked", "int32", (1, 1, 1), 33_000),
        ("clusters", "int32", (2, 2, 0), 32_769),
        ("linked", "clumps", (1, 1, 1), 9000),
    ],
)
def test_boxes_match_trees_on_many_rows(shape, kind, widths, n, rng):
    problem = (*points(shape, kind, widths, n, rng), n // 5)
    assert estimate(*problem, 1) == estimate(*problem, 3) == by("trees", *problem)


@pytest.mark.parametrize("kind", ["int16", "floats"])
@pytest.mark.parametrize("k", [1, 4, 150, 290])
def test_rows_that_coincide(kind, k, rng):
    """Up to k = 4 the radii are 0, which the oracle cannot take; with more, long runs of rows tie with the k-th."""
    problem = (*rng.integers(2, size=(3, 1, 300)).astype(np.int16 if kind == "int16" else float), k)
    assert estimate(*problem, 1) == by("boxes", *problem) == by("trees", *problem)


@pytest.mark.parametrize("rounds", [0, 2])
@pytest.mark.parametrize("step", [-2500, 2500])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_bad_guess_costs_only_time(shape, step, rounds, rng):
    problem = (*points(shape, "int16", (1, 1, 2), 2500, rng), 1000)

    def mislead(goal, samples, boxes, tally):
        pace = guess(goal, samples, boxes, tally)
        boxes.steps[::16] = step
        return pace

    with mock.patch.multiple("cmitest._knn.exact", guess=mislead, ROUNDS=rounds):
        assert by("boxes", *problem) == by("trees", *problem)


@pytest.mark.parametrize(
    ("shape", "kind", "share"),
    [*(("linked", kind, 0.08) for kind in ("int16", "levels", "floats", "clumps")), ("clusters", "int16", 0.3)],
)
def test_faces_move_past_few_of_the_rows(shape, kind, share, rng):
    """No answer shows a poor guess, but a face that passed many rows would be as slow as measuring them."""
    n, passed = 10_000, []

    def watch(tables, roles, frames, targets):
        passed.append(abs(frames.faces.transpose(1, 2, 0) - targets).sum())
        move_faces(tables, roles, frames, targets)

    with mock.patch("cmitest._knn.exact.move_faces", watch):
        estimate(*points(shape, kind, (1, 1, 2), n, rng), n // 5, 1)
    assert sum(passed) / n < share * n


@pytest.mark.parametrize("dz", [20, 61, 62])
@pytest.mark.parametrize("n", [100, 1600])
def test_many_columns(dz, n, rng):
    problem = (*points("linked", "int16", (1, 1, dz), n, rng), n // 5)
    assert estimate(*problem, 1) == by("trees", *problem)
    with mock.patch("cmitest._knn.single.pairs_pay", return_value=False):
        assert estimate(*problem, 1) == by("trees", *problem)


@pytest.mark.parametrize("value", [0, 200, 5000])
@pytest.mark.parametrize("variable", range(3))
def test_other_whole_numbers_are_not_taken_for_ranks(variable, value, rng):
    columns = points("linked", "int16", (1, 1, 1), 200, rng)
    columns[variable][columns[variable] == 7] = value
    assert (
        estimate(*columns, 40, 1) == by("boxes", *columns, 40) == pytest.approx(naive.statistic(*columns, 40), abs=1e-9)
    )


def test_boxes_are_chosen_for_large_k_while_they_fit_in_memory():
    ranks, floats = np.dtype(np.int32), np.dtype(float)
    assert boxes_pay(5, 5_000_000, ranks, 1_000_000)
    assert boxes_pay(7, 200_000, floats, 40_000)
    assert not boxes_pay(5, 1_000_000, ranks, 20)
    assert not boxes_pay(40, 200_000, ranks, 40_000)


@pytest.mark.parametrize(("dz", "k"), [(0, 2), (1, 2), (2, 2), (0, 600), (2, 600), (12, 600)])
@pytest.mark.parametrize("threads", [1, 2])
def test_progress_comes_in_pieces_that_add_up(dz, k, threads, rng):
    problem, shares = (*points("linked", "int16", (1, 1, dz), 4200, rng), k), []
    with mock.patch("cmitest._runtime.threads.LONGEST_CHUNK", 1e-4):
        assert estimate(*problem, threads, shares.append) == by("trees", *problem)
    assert len(shares) > 3
    assert sum(shares) == pytest.approx(1)


def test_each_run_of_a_tree_is_a_branch(rng):
    column = rng.permutation(5000)[None]
    assert (column[0, tree_order(column, 1024)] // 1024 == np.arange(5000) // 1024).all()


def test_a_tree_built_in_pieces_is_the_same(rng):
    columns = rng.normal(size=(3, 5000))
    whole = space_of(columns)
    with mock.patch("cmitest._knn.space.ROWS_PER_CALL", 100):
        pieces = space_of(columns)
    assert all(np.array_equal(*pair) for pair in zip(whole, pieces, strict=True))
