"""Searching and counting in 64 versions of X at once, one in each lane of a vector.

`xs[place, column, lane]` holds the versions. The candidates are the rows that `collect` listed.
"""

from typing import NamedTuple

import numpy as np

from cmitest.engine.ball import Ball
from cmitest.engine.jit import inline, step
from cmitest.engine.space import Space, aligned
from cmitest.engine.vector import (
    LANES,
    Vector,
    bit_length,
    bits,
    convert,
    gap,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
    tally,
    total,
    where,
)

POOL = 512  # the most finalists a lane can have
RUN = 124  # rows that can be counted in a signed byte, in fours


class Scratch(NamedTuple):
    distances: np.ndarray  # [finalist, lane]
    keys: np.ndarray  # [candidate, lane]: which of 256 bins a distance falls in
    hits: np.ndarray  # the lanes in which a candidate is a finalist...
    hit_rows: np.ndarray  # ...and that candidate
    filled: np.ndarray  # the finalists found in each lane


def make_scratch(space: Space) -> Scratch:
    size = len(space.floor) + 4
    return Scratch(
        aligned((POOL + 4, LANES), space.floor.dtype),
        aligned((size, LANES), np.int8),
        np.empty(size, np.int64),
        np.empty(size, np.int32),
        np.empty(LANES, np.uint32),
    )


@inline
def _distance(xs: np.ndarray, centre: Vector, place: int, other: int, least: int) -> Vector:
    """The distance between two rows in each lane, where `least` is their distance outside X."""
    distance = maximum(gap(load(xs, (other, 0, 0)), centre), least)
    for column in range(1, xs.shape[1]):
        distance = maximum(distance, gap(load(xs, (other, column, 0)), load(xs, (place, column, 0))))
    return distance


@step
def _bisect(
    table: np.ndarray, size: int, rank: Vector, low: Vector, n_bits: int
) -> tuple[Vector, Vector, Vector]:
    """Each lane's value of the given rank, known to lie within `n_bits` above `low`.

    Also returns how many values are below it, and how many equal it. The table is padded to fours.
    """
    below, through = splat(0, np.int32), splat(size, np.int32)
    for bit in range(n_bits - 1, -1, -1):
        trial = low + (1 << bit)
        count = splat(0, np.int32)
        for start in range(0, size, RUN):
            a = b = c = d = splat(0, table)  # four sums, so that no add waits for the last
            for i in range(start, min(start + RUN, size), 4):
                a = tally(a, load(table, (i, 0)) < trial)
                b = tally(b, load(table, (i + 1, 0)) < trial)
                c = tally(c, load(table, (i + 2, 0)) < trial)
                d = tally(d, load(table, (i + 3, 0)) < trial)
            count += convert(a + b + c + d, np.int32)
        fits = count <= rank
        low, below, through = where(fits, trial, low), where(fits, count, below), where(fits, through, count)
    return low, below, through - below


@inline
def _bin(
    xs: np.ndarray, ball: Ball, size: int, place: int, low: Vector, shift: int, keys: np.ndarray
) -> None:
    """Put each distance in one of 256 bins of width `2**shift` from `low` up, numbered from -128."""
    centre = load(xs, (place, 0, 0))
    for i in range(size):
        distance = _distance(xs, centre, place, ball.places[i], ball.near[i])
        store(keys, (i, 0), convert(minimum(maximum((distance - low) >> shift, 0), 255), np.int8) - 128)
    for i in range(size, size + 3):
        store(keys, (i, 0), 127)


@step
def _gather(xs: np.ndarray, ball: Ball, size: int, place: int, bins: Vector, scratch: Scratch) -> None:
    """Copy to `scratch.distances` the exact distances that fall in each lane's bin."""
    n_hits = 0
    for i in range(size):
        lanes = bits(load(scratch.keys, (i, 0)) == bins)
        scratch.hits[np.uint64(n_hits)], scratch.hit_rows[np.uint64(n_hits)] = lanes, i
        n_hits += lanes != 0
    store(scratch.filled, 0, 0)
    centre = load(xs, (place, 0, 0))
    for hit in range(n_hits):
        lanes, i = scratch.hits[hit], np.uint32(scratch.hit_rows[hit])
        store(scratch.distances, (POOL + 3, 0), _distance(xs, centre, place, ball.places[i], ball.near[i]))
        while lanes:
            lane = np.uint64(lowest_bit(lanes))
            lanes &= lanes - 1
            scratch.distances[scratch.filled[lane], lane] = scratch.distances[POOL + 3, lane]
            scratch.filled[lane] += 1


@step
def kth_distances(
    xs: np.ndarray, ball: Ball, size: int, place: int, k: int, low: int, high: int, scratch: Scratch
) -> Vector:
    """Each lane's distance to its k-th nearest other candidate, which is known to be at least `low`.

    It is exact if below `high`; otherwise some lane holds `high` or more.
    """
    found, rank = splat(low, ball.near), splat(k, np.int32)
    unknown = bit_length(high - low)
    while unknown:
        shift = max(unknown - 8, 0)
        _bin(xs, ball, size, place, found, shift, scratch.keys)
        bins, below, inside = _bisect(scratch.keys, size, rank, splat(-128, np.int8), unknown - shift)
        offset = (convert(bins, found) + 128) << shift
        if bits(splat(high, found) - found <= offset):
            return splat(high, found)
        found, unknown = found + offset, shift
        crowd = largest(inside)
        if unknown and crowd <= POOL and 4 * total(inside) < size * ((unknown + 7) >> 3):
            for i in range(crowd + 3):
                store(scratch.distances, (i, 0), found + (1 << unknown))
            _gather(xs, ball, size, place, bins, scratch)
            return _bisect(scratch.distances, crowd, rank - below, found, unknown)[0]
    return found


@step
def count_within(xs: np.ndarray, ball: Ball, size: int, place: int, radii: Vector) -> Vector:
    """How many candidates are strictly within each lane's radius."""
    centre, count = load(xs, (place, 0, 0)), splat(0, radii)
    for i in range(size):
        count = tally(count, _distance(xs, centre, place, ball.places[i], ball.near[i]) < radii)
    return count
