"""Searching and counting in 64 versions of X at once, one in each lane of a vector.

`xs[place, column, lane]` holds the versions. Candidates come as their places and their distances
outside X, which are the same in every lane.
"""

from typing import NamedTuple

import numpy as np

from cmitest.engine.jit import as_index, inline, signed, step, unsigned
from cmitest.engine.space import Space, aligned
from cmitest.engine.vector import (
    LANES,
    Vector,
    bit_length,
    bits,
    convert,
    gap,
    load,
    maximum,
    minimum,
    splat,
    store,
    tally,
    where,
)

RUN = 124  # rows that can be counted in a signed byte, in fours


class Scratch(NamedTuple):
    keys: np.ndarray  # [candidate, lane]: which of 256 bins a distance falls in
    kept: np.ndarray  # the candidates that are still in the running...
    places: np.ndarray  # ...their places...
    near: np.ndarray  # ...and their distances outside X


def make_scratch(space: Space) -> Scratch:
    size = len(space.floor) + 4
    return Scratch(
        aligned((size, LANES), np.int8),
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(size, space.floor.dtype),
    )


@inline
def _distance(xs: np.ndarray, centre: Vector, place: int, other: int, near: int) -> Vector:
    """The distance between two rows in each lane. `centre` is the first column of X at `place`."""
    distance = maximum(gap(load(xs, (other, 0, 0)), centre), near)
    for column in range(1, xs.shape[1]):
        distance = maximum(distance, gap(load(xs, (other, column, 0)), load(xs, (place, column, 0))))
    return distance


@step
def _bisect(keys: np.ndarray, size: int, rank: Vector, n_bits: int) -> tuple[Vector, Vector]:
    """Each lane's key of the given rank, and how many keys are below it."""
    for i in range(size, size + 3):
        store(keys, (i, 0), 127)
    low, below = splat(-128, keys), splat(0, rank)
    for bit in range(n_bits - 1, -1, -1):
        trial, count = low + (1 << bit), splat(0, rank)
        start = 0
        while start < size:
            a = b = c = d = splat(0, keys)  # four sums, so that no add waits for the last
            end = min(start + RUN, size)
            while start < end:
                a = tally(a, load(keys, (start, 0)) < trial)
                b = tally(b, load(keys, (start + 1, 0)) < trial)
                c = tally(c, load(keys, (start + 2, 0)) < trial)
                d = tally(d, load(keys, (start + 3, 0)) < trial)
                start += 4
            count += convert(a + b + c + d, rank)
        fits = count <= rank
        low, below = where(fits, trial, low), where(fits, count, below)
    return low, below


@inline
def _keep(scratch: Scratch, places: np.ndarray, near: np.ndarray, size: int, bins: Vector) -> tuple[int, Vector]:
    """Keep the candidates that are in some lane's bin. Return their number, and those below each bin."""
    count, below = unsigned(0), splat(0, np.int32)
    for i in range(size):
        scratch.kept[count] = i
        count += unsigned(bits(load(scratch.keys, (i, 0)) == bins) != 0)
    for j in range(count):
        i = as_index(scratch.kept[j])
        scratch.places[j], scratch.near[j] = places[i], near[i]
        below = tally(below, load(scratch.keys, (i, 0)) < bins)
    return signed(count), below


@step
def kth_distances(
    xs: np.ndarray,
    places: np.ndarray,
    near: np.ndarray,
    size: int,
    place: int,
    k: int,
    low: int,
    high: int,
    scratch: Scratch,
) -> Vector:
    """Each lane's distance to its k-th nearest other candidate, found a byte at a time.

    The answer is exact if it lies strictly between `low` and `high` in every lane, or equals a
    `low` that is a true bound. Otherwise some lane is at or beyond one of them.
    """
    centre, found, rank = load(xs, (place, 0, 0)), splat(low, near), splat(k, np.int32)
    unknown = bit_length(high - low)
    while True:
        shift = max(unknown - 8, 0)
        for i in range(size):
            offset = (_distance(xs, centre, place, places[i], near[i]) - found) >> shift
            store(scratch.keys, (i, 0), convert(minimum(maximum(offset, 0), 255), np.int8) - 128)
        bins, below = _bisect(scratch.keys, size, rank, unknown - shift)
        offset = (convert(bins, found) + 128) << shift
        if bits(splat(high, found) - found <= offset):
            return splat(high, found)
        found, unknown = found + offset, shift
        if not unknown:
            return found
        size, still_below = _keep(scratch, places, near, size, bins)
        places, near, rank = scratch.places, scratch.near, rank - below + still_below
        if 8 < unknown < bit_length(high - low) - 8:  # floats are mostly settled long before their last byte
            least, most = splat(high, found), splat(0, found)
            for i in range(size):
                inside = load(scratch.keys, (scratch.kept[i], 0)) == bins
                distance = _distance(xs, centre, place, places[i], near[i])
                least, most = (
                    where(inside, minimum(least, distance), least),
                    where(inside, maximum(most, distance), most),
                )
            if not bits(least < most):
                return most


@step
def count_within(xs: np.ndarray, places: np.ndarray, near: np.ndarray, size: int, place: int, radii: Vector) -> Vector:
    """How many candidates are strictly within each lane's radius."""
    centre, count = load(xs, (place, 0, 0)), splat(0, radii)
    for i in range(size - 1, -1, -1):  # backward, to meet first the rows that the search left in the cache
        count = tally(count, _distance(xs, centre, place, places[i], near[i]) < radii)
    return count
