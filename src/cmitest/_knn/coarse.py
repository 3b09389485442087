"""A short cut for floats: do most of the work on a copy rounded to 16 bits.

A rounded distance is within about one step of the true one. Only the few rows that it leaves in
doubt, in any lane, are looked at in full, so the answers are the same.
"""

from typing import NamedTuple

import numpy as np

from cmitest._knn.ball import Ball
from cmitest._knn.lanes import AHEAD, Outside, Scratch, count_within, distance_to, kth_distances, visit
from cmitest._knn.space import Space
from cmitest._runtime.arrays import CEILINGS, aligned
from cmitest._runtime.bitwise import bits
from cmitest._runtime.jit import as_index, inline, signed, step, unsigned
from cmitest._runtime.vector import Vector, gap, largest, load, minimum, scaled, splat, store, tally

CEILING = CEILINGS[2]
DOUBT = 2  # steps from a rounded radius within which a row may be on either side of the true one

# These change only the speed.
STEPS = 31_000  # across the widest column: as many as fit under the ceiling, with room for the doubt
FEWEST_ROWS = 600  # with fewer, the rows in doubt are too large a share


class Coarse(NamedTuple):
    """One thread's rounded copies."""

    xs: np.ndarray
    scale: float
    boxed: np.ndarray
    full: np.ndarray
    sure: np.ndarray  # places that these copies can decide...
    doubtful: np.ndarray  # ...and those that they cannot


def choose_scale(*roles: np.ndarray) -> float | None:
    """Steps for each unit, or None if the columns are not floats, or if ties or outliers would crowd the steps."""
    n = roles[0].shape[1]
    if roles[0].dtype.kind != "f" or n < FEWEST_ROWS:
        return None
    columns = np.concatenate(roles)
    scale = STEPS / max(float(np.ptp(columns, axis=1).max()), 1.0)
    crowding = max(counts @ counts for counts in map(np.bincount, rounded(columns, scale))) / n
    return scale if crowding < 1 + n / 500 else None


def rounded(columns: np.ndarray, scale: float) -> np.ndarray:
    return ((columns - columns.min(axis=1, keepdims=True)) * scale).astype(np.int16)


def make_coarse(xs: np.ndarray, scale: float, space: Space) -> Coarse:
    size = len(space.floor)
    return Coarse(xs, scale, *aligned((2, size), np.int16), *np.empty((2, size + AHEAD), np.int32))


@inline
def _steps(coarse: Coarse, distances: Vector) -> Vector:
    return scaled(distances, coarse.scale, CEILING)


@step
def round_ball(coarse: Coarse, ball: Ball, size: int) -> None:
    """Round the distances outside X. `ball.spare` holds those in (Y, Z), raised to the lower bound of the search."""
    for block in range(size):
        start = ball.blocks[block]
        store(coarse.boxed, start, _steps(coarse, load(ball.boxed, start)))
        store(coarse.full, start, _steps(coarse, load(ball.spare, start)))


@step
def narrow_search(
    coarse: Coarse,
    tile: int,
    places: np.ndarray,
    size: int,
    place: int,
    rank: Vector,
    low: int,
    high: int,
    scratch: Scratch,
) -> tuple[int, Vector]:
    """List the candidates in doubt. Return their number, and the rank to seek among them."""
    xs, near = coarse.xs[tile], coarse.full
    low = largest(_steps(coarse, splat(low, np.int64)))
    high = largest(_steps(coarse, splat(high, np.int64))) + 2 * DOUBT
    radii, rank = kth_distances(xs, near, places, size, place, rank, low, high, scratch)
    if largest(radii) >= high:
        return 0, rank
    centre, count = load(xs, (place, 0, 0)), unsigned(0)
    for i in range(size - 1, -1, -1):
        other = coarse.doubtful[count] = visit(xs, places, i, max(i - AHEAD, 0))
        count += unsigned(bits(gap(distance_to(xs, near, centre, place, other), radii) <= DOUBT) != 0)
    for i in range(count):
        other = as_index(coarse.doubtful[i])
        rank = tally(rank, distance_to(xs, near, centre, place, other) < radii)
    return signed(count), rank


@step
def narrow_count(
    coarse: Coarse, tile: int, places: np.ndarray, size: int, place: int, radii: Vector, counts: np.ndarray
) -> int:
    """Count the rows that are not in doubt, as `count_within` does. List the others, and return their number."""
    xs, radii = coarse.xs[tile], _steps(coarse, radii)
    centre, sure, count = load(xs, (place, 0, 0)), unsigned(0), unsigned(0)
    for i in range(size):
        other = coarse.sure[sure] = coarse.doubtful[count] = visit(xs, places, i, min(i + AHEAD, size - 1))
        in_xz = distance_to(xs, coarse.boxed, centre, place, other)
        margin = minimum(gap(in_xz, radii), minimum(gap(radii, coarse.boxed[other]), gap(radii, coarse.full[other])))
        in_doubt = unsigned(bits(margin <= DOUBT) != 0)
        sure, count = sure + unsigned(1) - in_doubt, count + in_doubt
    outside = Outside(coarse.boxed, coarse.full)
    count_within(xs, outside, coarse.sure, signed(sure), place, radii, counts, tile, np.bool_(True))
    return signed(count)
