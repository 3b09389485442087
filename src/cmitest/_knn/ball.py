"""The rows around one row: measuring, counting and listing them, 64 rows at a time."""

from typing import NamedTuple

import numpy as np

from cmitest._knn.space import Space
from cmitest._runtime.arrays import aligned
from cmitest._runtime.bitwise import append_bits, bits, count_bits, lowest_bit
from cmitest._runtime.jit import as_index, inline, part, signed, step, unsigned
from cmitest._runtime.vector import LANES, gap, largest, load, maximum, minimum, splat, store, where


class Ball(NamedTuple):
    """One thread's view from one row. Distances are by place, and hold only in the blocks that were measured."""

    blocks: np.ndarray  # the first place of each block within reach
    boxed: np.ndarray  # distances in the boxed columns
    full: np.ndarray  # distances in all columns
    places: np.ndarray  # the rows picked by `collect`
    spare: np.ndarray  # for distances derived from the others


def make_ball(space: Space) -> Ball:
    size = len(space.floor) + LANES
    boxed, full, spare = aligned((3, size), space.floor.dtype)
    return Ball(np.empty(size // LANES, np.int32), boxed, full, np.empty(size, np.int32), spare)


@inline
def stride(radius: int) -> int:
    """About an eighth of a radius, be it a whole number or the bit pattern of a float."""
    return min((radius >> 3) + 1, 1 << 49)


@inline
def farther(space: Space, first: int, reach: int) -> int:
    """The next reach to try. Each step goes about twice as far past the first."""
    return reach + min(reach - first + 2 * stride(first), space.ceiling - reach)


@inline
def _boxes_within(boxes: np.ndarray, first: int, count: int, space: Space, place: int, reach: int) -> int:
    """Which of the 64 boxes from `first` on, of `count` in all, come nearer to the row than `reach`."""
    distance = splat(0, space.floor)
    for column in range(boxes.shape[1]):
        centre = space.points[column, place]
        closest = minimum(maximum(load(boxes, (0, column, first)), centre), load(boxes, (1, column, first)))
        distance = maximum(distance, gap(closest, centre))
    return bits(distance < reach) & (-1 if count - first >= LANES else (1 << (count - first)) - 1)


@step
def measure(space: Space, ball: Ball, place: int, reach: int) -> int:
    """Fill in the distances to every block within reach, and return how many blocks there are."""
    points, n_boxed = space.points, space.boxes.shape[1]
    n_blocks = len(space.floor) // LANES
    n_groups = (n_blocks + LANES - 1) // LANES
    size = 0
    for first in range(0, n_groups, LANES):
        groups = _boxes_within(space.groups, first, n_groups, space, place, reach) if n_groups > 1 else 1
        while groups:
            group = (first + lowest_bit(groups)) * LANES
            groups &= groups - 1
            blocks = _boxes_within(space.boxes, group, n_blocks, space, place, reach)
            while blocks:
                start = (group + lowest_bit(blocks)) * LANES
                blocks &= blocks - 1
                distance = load(space.floor, start)
                for column in range(len(points)):
                    distance = maximum(distance, gap(load(points, (column, start)), points[column, place]))
                    if column == n_boxed - 1:
                        store(ball.boxed, start, distance)
                store(ball.full, start, distance)
                ball.blocks[unsigned(size)] = start
                size += 1
    return size


@inline
def count_below(ball: Ball, distances: np.ndarray, size: int, radius: int) -> int:
    count = 0
    for block in range(size):
        count += count_bits(bits(load(distances, ball.blocks[block]) < radius))
    return count


@part
def reach_out(space: Space, ball: Ball, place: int, wanted: int, reach: int) -> tuple[int, int]:
    """Measure far enough that `wanted` rows are within reach, or all. Return the size and the reach."""
    first = reach = min(reach, space.ceiling)
    while True:
        size = measure(space, ball, place, reach)
        if reach == space.ceiling or count_below(ball, ball.full, size, reach) >= wanted:
            return size, reach
        reach = farther(space, first, reach)


@step
def bracket(ball: Ball, distances: np.ndarray, size: int, wanted: int, slack: int, high: int) -> tuple[int, int]:
    """Two radii, with fewer than `wanted` distances below the first and no fewer below the second.

    At most `slack` distances lie between them, ties aside. The search steps down from `high`.
    """
    low, below_low, below_high = 0, 0, size * LANES
    descent = stride(high)
    while below_high - below_low > slack and high - low > 1:
        descent = min(descent, (high - low) >> 1)
        count = count_below(ball, distances, size, high - descent)
        if count < wanted:
            low, below_low = high - descent, count
        else:
            high, below_high = high - descent, count
        descent *= 2
    return low, high


@part
def kth_distance(space: Space, ball: Ball, place: int, k: int, reach: int) -> tuple[int, int]:
    """The distance to the k-th nearest other row, after the size of what was measured to find it."""
    size, reach = reach_out(space, ball, place, k + 1, reach)
    high = bracket(ball, ball.full, size, k + 1, signed(1), reach)[1]
    farthest = splat(0, ball.full)
    for block in range(size):
        distance = load(ball.full, ball.blocks[block])
        farthest = maximum(farthest, where(distance < high, distance, 0))
    return size, largest(farthest)


@step
def collect(ball: Ball, distances: np.ndarray, size: int, low: int, high: int) -> int:
    """List the rows that are below `high` in `distances` but not below `low` in all columns. Return their number."""
    count = 0
    for block in range(size):
        start = ball.blocks[block]
        chosen = bits(load(distances, start) < high) & ~bits(load(ball.full, start) < low)
        if chosen:
            count = append_bits(ball.places, count, chosen, signed(start))
    return count


@step
def add_digammas(space: Space, ball: Ball, size: int, radii: np.ndarray, psi: np.ndarray, sums: np.ndarray) -> None:
    """For each radius, add `psi[the number of distances below it]` to its sum."""
    least = most = radii[0]
    for radius in radii:
        least, most = min(least, radius), max(most, radius)
    sure = count_below(ball, ball.full, size, signed(least))
    unsure = collect(ball, ball.full, size, signed(least), signed(most)) if most > least else 0
    for i in range(unsure):
        ball.spare[i] = ball.full[as_index(ball.places[i])]
    store(ball.spare, unsure, space.ceiling)
    for lane in range(len(radii)):
        count = sure
        for start in range(0, unsure, LANES):
            count += count_bits(bits(load(ball.spare, start) < radii[lane]))
        sums[lane] += psi[unsigned(count)]
