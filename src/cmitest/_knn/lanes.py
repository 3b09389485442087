"""Searching and counting around one row in 64 versions of X at once, one in each lane of a vector.

`xs[place, column, lane]` holds the versions. Distances outside X are the same in every lane.
"""

from typing import NamedTuple

import numpy as np

from cmitest._knn.planes import GROUP, RUNNING, keep, select
from cmitest._knn.space import Space
from cmitest._runtime.arrays import aligned
from cmitest._runtime.bitwise import bit_length, bits, transpose_bits
from cmitest._runtime.jit import as_index, inline, step, unsigned
from cmitest._runtime.vector import (
    LANES,
    Vector,
    convert,
    gap,
    largest,
    load,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
    tally,
    to_byte,
    where,
)

Z, XZ, YZ = range(3)
AHEAD = 8  # speed only: how many rows before its turn a row is prefetched, to hide the wait for memory


class Outside(NamedTuple):
    """Distances from one row in the columns outside X, by place."""

    z: np.ndarray
    yz: np.ndarray


class Scratch(NamedTuple):
    keys: np.ndarray  # [candidate of one group, lane]: which of 256 bins a distance falls in
    planes: np.ndarray  # the keys of all groups
    kept: np.ndarray  # the places that go on to the next byte


def make_scratch(space: Space) -> Scratch:
    size = len(space.floor)
    keys, planes = aligned((GROUP, LANES), np.int8), aligned((RUNNING + 1, size // GROUP + 1, LANES), np.int8)
    return Scratch(keys, planes, np.empty(size + AHEAD, np.int32))


@inline
def distance_to(xs: np.ndarray, near: np.ndarray, centre: Vector, place: int, other: int) -> Vector:
    """The distance between two rows in each lane, given that outside X. `centre` is X's first column at `place`."""
    distance = maximum(gap(load(xs, (other, 0, 0)), centre), near[other])
    for column in range(1, xs.shape[1]):
        distance = maximum(distance, gap(load(xs, (other, column, 0)), load(xs, (place, column, 0))))
    return distance


@inline
def visit(xs: np.ndarray, places: np.ndarray, i: int, ahead: int) -> int:
    """The i-th listed place. The X of the one that is listed at `ahead` is prefetched."""
    prefetch(xs, (as_index(places[unsigned(ahead)]), 0, 0))
    for column in range(1, xs.shape[1]):
        prefetch(xs, (as_index(places[unsigned(ahead)]), column, 0))
    return as_index(places[unsigned(i)])


@step
def _bin(
    xs: np.ndarray,
    near: np.ndarray,
    places: np.ndarray,
    size: int,
    place: int,
    origin: Vector,
    shift: int,
    n_bits: int,
    scratch: Scratch,
) -> int:
    """Make a key of `n_bits` from each candidate's distance past the origin. Return the number of groups.

    The list is padded to whole groups, and `AHEAD` more.
    """
    centre, groups = load(xs, (place, 0, 0)), (size + GROUP - 1) // GROUP
    for i in range(size, GROUP * groups + AHEAD):
        places[i] = place
    for group in range(groups):
        for i in range(GROUP):
            other = visit(xs, places, GROUP * group + i, GROUP * group + i + AHEAD)
            offset = distance_to(xs, near, centre, place, other) - origin
            store(scratch.keys, (i, 0), to_byte(offset >> shift, (1 << n_bits) - 1))
        transpose_bits(scratch.keys, scratch.planes, group)
        store(scratch.planes, (RUNNING, group, 0), 255 >> max(GROUP * group + GROUP - size, 0))
    return groups


@step
def kth_distances(
    xs: np.ndarray,
    near: np.ndarray,
    places: np.ndarray,
    size: int,
    place: int,
    rank: Vector,
    low: int,
    high: int,
    scratch: Scratch,
) -> tuple[Vector, Vector]:
    """Each lane's distance of the given rank among the candidates, and that rank among the distances equal to it.

    `near` holds the distances outside X, raised to `low`. The answer is found a byte at a time. It is
    right if it lies strictly between `low` and `high` in every lane, or equals a `low` of 0.
    """
    centre, found = load(xs, (place, 0, 0)), splat(low, near)
    unknown = bit_length(high - low + ((high - low) >> 7))  # so that the last, open bin lies past `high`
    while True:
        shift = max(unknown - 8, 0)
        groups = _bin(xs, near, places, size, place, found, shift, unknown - shift, scratch)
        key, rank = select(scratch.planes, groups, rank, unknown - shift)
        offset = convert(key, found) << shift
        if bits(splat(high, found) - found <= offset):
            return splat(high, found), rank
        found, unknown = found + offset, shift
        if not unknown:
            return found, rank
        size, places = keep(scratch.planes, groups, key, places, scratch.kept), scratch.kept
        if unknown > 16:  # floats: skip the bits that all the distances in a bin share
            least, most = splat(high, found), splat(0, found)
            for i in range(size):
                distance = distance_to(xs, near, centre, place, as_index(places[i]))
                inside = (distance - found) >> shift == 0
                least = where(inside, minimum(least, distance), least)
                most = where(inside, maximum(most, distance), most)
            found, unknown = least, bit_length(max(largest(most - least), 0))
            if not unknown:
                return found, rank


@step
def count_within(
    xs: np.ndarray,
    outside: Outside,
    places: np.ndarray,
    size: int,
    place: int,
    radii: Vector,
    counts: np.ndarray,
    tile: int,
    with_x: bool,
) -> None:
    """Add to `counts[subspace, surrogate]` the listed rows within each lane's radius.

    The count in (X, Z) leaves out the rows that are within it in Y too, which the search has counted.
    It has a loop of its own, since AVX2 has too few registers for all three.
    """
    centre, start = load(xs, (place, 0, 0)), tile * LANES
    z, yz = load(counts, (Z, start)), load(counts, (YZ, start))
    for i in range(size):
        other = as_index(places[i])
        z, yz = tally(z, radii > outside.z[other]), tally(yz, radii > outside.yz[other])
    store(counts, (Z, start), z)
    store(counts, (YZ, start), yz)
    xz = load(counts, (XZ, start))
    for i in range(size - 1 if with_x else -1, -1, -1):  # backward, to meet first the rows that are in the cache
        other = visit(xs, places, i, max(i - AHEAD, 0))
        xz = tally(xz, (distance_to(xs, outside.z, centre, place, other) < radii) & (radii <= outside.yz[other]))
    store(counts, (XZ, start), xz)
