"""The work on each row of a batch: guess which rows can be its neighbours, find the radii, and count."""

from typing import NamedTuple

import numpy as np

from cmitest._knn.ball import Ball, bracket, collect, count_below, farther, measure, stride
from cmitest._knn.coarse import Coarse, narrow_count, narrow_search, round_ball
from cmitest._knn.lanes import XZ, YZ, Outside, Scratch, Z, count_within, kth_distances
from cmitest._knn.space import Space
from cmitest._runtime.bitwise import bits, lowest_bit
from cmitest._runtime.jit import kernel, part, signed, unsigned
from cmitest._runtime.vector import LANES, gap, largest, load, maximum, smallest, splat, store

# Speed only.
MISSES = 0.08  # the share of rows that may need a second try: any more safety costs more than it saves


class Batch(NamedTuple):
    xs: np.ndarray  # [tile, place, column, lane]: the versions of X
    probe: np.ndarray  # [column, place]: one of them, on which the radii are guessed
    radii: np.ndarray  # [place, surrogate]
    k: int
    together: bool  # if not, only (Y, Z) is counted here


class Totals(NamedTuple):
    """One thread's running sums."""

    psi: np.ndarray  # the digamma of each count
    counts: np.ndarray  # [subspace, surrogate]: the rows within the current row's radius
    sums: np.ndarray  # [subspace, surrogate]: the digammas of those counts, over the rows so far


class Guess(NamedTuple):
    """Where one row's radii are expected. A wrong guess costs only time."""

    lane: int  # the surrogate likely to have the largest radius
    fewest: int  # each radius holds more rows than this in (Y, Z)...
    wanted: int  # ...and fewer rows of the probe than this
    reach: int  # the distance out to which to measure first


@kernel
def sum_rows(
    batch: Batch,
    space: Space,
    ball: Ball,
    scratch: Scratch,
    coarse: Coarse | None,
    totals: Totals,
    means: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Find the radii of these rows, and add the digammas of their counts to the totals."""
    xs, k, outside = batch.xs, batch.k, Outside(ball.boxed, ball.full)
    psi, counts, sums = totals.psi, totals.counts, totals.sums
    fewest, usual, reach = signed(0), k + 4 * np.sqrt(k), space.ceiling  # guesses, which only affect the time
    for place in range(first, last):
        guess = Guess(_outlier(batch, means, place), fewest, int(usual), reach)
        size, least, most, missed = _find_radii(batch, space, ball, scratch, coarse, counts, place, guess)
        sure = count_below(ball, ball.full, size, least)  # within every radius, in (Y, Z) and so in Z
        unsure = collect(ball, ball.boxed if batch.together else ball.full, size, least, most)
        for tile in range(len(xs) - 1, -1, -1):  # the last tile is the one still in the cache
            radii, places, count = load(batch.radii, (place, tile * LANES)), ball.places, unsure
            store(counts, (Z, tile * LANES), sure)
            store(counts, (YZ, tile * LANES), sure)
            if coarse is not None and batch.together:
                places, count = coarse.doubtful, narrow_count(coarse, tile, places, count, place, radii, counts)
            count_within(xs[tile], outside, places, count, place, radii, counts, tile, batch.together)
        for subspace in range(len(sums)):
            for surrogate in range(sums.shape[1]):
                sums[subspace, surrogate] += psi[unsigned(counts[subspace, surrogate])]
        fewest, reach = min(sure - sure // 8 - 8, fewest + sure // 32 + 1), most + 3 * stride(most)
        usual = max(usual + (1 + usual / 400) * (missed - MISSES), k + 1.0)


@part
def _outlier(batch: Batch, means: np.ndarray, place: int) -> int:
    """The surrogate whose X lies farthest from that of recent rows. It is likely to need the largest radius."""
    outlier, farthest = 0, 0
    for column in range(len(means)):
        means[column] += (batch.probe[column, place] - means[column]) / 16
        for tile in range(len(batch.xs)):
            distance = gap(load(batch.xs, (tile, place, column, 0)), means[column])
            if largest(distance) > farthest:
                farthest = largest(distance)
                outlier = tile * LANES + lowest_bit(bits(distance == farthest))
    return outlier


@part
def _upper_bound(
    batch: Batch, space: Space, ball: Ball, place: int, lane: int, wanted: int, reach: int
) -> tuple[int, int, int]:
    """Find a radius around the lane's X that holds `wanted` rows of the probe, or all.

    Returns the size of what was measured, the radius, and the rows that it holds.
    """
    first = reach = min(reach, space.ceiling)
    while True:
        size = measure(space, ball, place, reach)
        for block in range(size):
            start = ball.blocks[block]
            distance = load(ball.full, start)
            for column in range(len(batch.probe)):
                centre = batch.xs[lane // LANES, place, column, lane % LANES]
                distance = maximum(distance, gap(load(batch.probe, (column, start)), centre))
            store(ball.spare, start, distance)
        if count_below(ball, ball.spare, size, reach) >= wanted:
            radius = bracket(ball, ball.spare, size, wanted, 2 + wanted // 64, reach)[1]
            return size, radius, count_below(ball, ball.spare, size, radius)
        if reach == space.ceiling:
            return size, reach, wanted
        reach = farther(space, first, reach)


@part
def _find_radii(
    batch: Batch,
    space: Space,
    ball: Ball,
    scratch: Scratch,
    coarse: Coarse | None,
    counts: np.ndarray,
    place: int,
    guess: Guess,
) -> tuple[int, int, int, bool]:
    """Find one row's radius in every lane, and how many rows are within it.

    Returns the size of what was measured, the extreme radii, and whether `guess.wanted` was too few.
    """
    lane, fewest, wanted, reach = guess
    k, missed = splat(batch.k, counts), False
    while True:
        size, high, held = _upper_bound(batch, space, ball, place, lane, wanted, reach)
        candidates = collect(ball, ball.full, size, signed(0), high)
        low = max(bracket(ball, ball.full, size, max(fewest, batch.k + 1), 4 + batch.k // 16, high)[0] - 1, 0)
        for block in range(size):
            store(ball.spare, ball.blocks[block], maximum(load(ball.full, ball.blocks[block]), low))
        if coarse is not None:
            round_ball(coarse, ball, size)
        least, most = high, low
        for tile in range(len(batch.xs)):
            places, count, rank = ball.places, candidates, k
            if coarse is not None:
                count, rank = narrow_search(coarse, tile, places, count, place, k, low, high, scratch)
                places = coarse.doubtful
            found, tied = kth_distances(batch.xs[tile], ball.spare, places, count, place, rank, low, high, scratch)
            store(batch.radii, (place, tile * LANES), found)
            store(counts, (XZ, tile * LANES), k - tied)
            least, most = min(least, smallest(found)), max(most, largest(found))
            if most >= high:
                break
        if most >= high:
            wanted, reach, missed = held + held // 8 + 8, max(reach, high + stride(high)), True
        elif 0 < low == least:
            fewest = 0
        else:
            return size, least, most, missed
