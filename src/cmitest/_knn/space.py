"""Points stored so that a ball touches few of them: blocks of 64 nearby rows, each with its box."""

from typing import NamedTuple

import numpy as np

from cmitest._runtime.arrays import CEILINGS, aligned, padded
from cmitest._runtime.jit import as_index, kernel, part, signed, step, unsigned
from cmitest._runtime.vector import LANES

ROWS_PER_CALL = 1 << 20  # speed only: Ctrl-C waits for a call that builds part of a tree
SALT = (
    2_654_435_761  # scatters the pivots. With 0, a range from the first row takes that row, so a falling column is slow
)


class Space(NamedTuple):
    """Distances are integers of the points' width; for float64 points they are bit patterns."""

    points: np.ndarray  # [column, place], padded to whole blocks
    order: np.ndarray  # the row at each place
    places: np.ndarray  # the place of each row
    boxes: np.ndarray  # [low or high, boxed column, block]
    groups: np.ndarray  # the same for each 64 blocks
    floor: np.ndarray  # the least distance to each place: 0, or the ceiling for padding
    ceiling: int


def make_space(columns: np.ndarray, n_boxed: int, salt: int = SALT) -> Space:
    """Arrange `columns[column, row]` by the first `n_boxed` of them.

    Integers lie between 0 and their dtype's `ceiling`, exclusive; floats are standardised.
    """
    width, n = columns.shape
    blocks = padded(n) // LANES
    floor = aligned((padded(n),), np.dtype(f"i{columns.itemsize}"))
    space = Space(
        points=aligned((width, padded(n)), columns.dtype),
        order=tree_order(columns[:n_boxed], LANES, salt),
        places=np.empty(n, np.int32),
        boxes=np.zeros((2, n_boxed, padded(blocks)), columns.dtype),
        groups=np.zeros((2, n_boxed, padded(padded(blocks) // LANES)), columns.dtype),
        floor=floor,
        ceiling=CEILINGS[columns.itemsize],
    )
    for first in range(0, len(floor), ROWS_PER_CALL):
        _fill(space, columns, first, min(first + ROWS_PER_CALL, len(floor)))
    return space


def tree_order(columns: np.ndarray, run: int, salt: int = SALT) -> np.ndarray:
    """The rows as the leaves of a k-d tree, in which each `run` of rows is a branch. It is a multiple of 64."""
    n = columns.shape[1]
    columns, order, keys = columns.astype(np.float32), np.arange(n, dtype=np.int32), np.empty(n, np.float32)
    stack = np.empty((64, 2), np.int64)
    stack[0, 0], stack[0, 1], depth = 0, n, 1
    while depth:
        depth = _split(columns, order, keys, run, salt, stack, depth, ROWS_PER_CALL)
    return order


def space_of(*parts: np.ndarray) -> Space:
    """A space arranged by all of its columns."""
    columns = np.concatenate(parts)
    return make_space(columns, len(columns))


def search_time(space: Space, k: int) -> float:
    """Roughly the seconds it takes to find the `k` nearest rows of every row."""
    width, n = len(space.points), len(space.order)
    measured = min(n, (k + LANES) * 2 ** min(width, 30))
    return n * (1.5e-7 + 2e-11 * (width + 4) * measured)


@kernel
def _fill(space: Space, columns: np.ndarray, first: int, last: int) -> None:
    """Copy the rows to a range of places, and after the last range box them."""
    n = len(space.order)
    for place in range(first, min(last, n)):
        space.places[space.order[place]] = place
    for place in range(first, last):
        space.floor[place] = 0 if place < n else space.ceiling
        for column in range(len(columns)):
            space.points[column, place] = columns[column, space.order[min(place, n - 1)]]
    if last == len(space.floor):
        _enclose(space.points, space.points, n, space.boxes)
        _enclose(space.boxes[0], space.boxes[1], last // LANES, space.groups)


@step
def _enclose(lows: np.ndarray, highs: np.ndarray, count: int, boxes: np.ndarray) -> None:
    """Put a box around each run of 64 points or boxes."""
    for column in range(boxes.shape[1]):
        for start in range(0, count, LANES):
            low, high = lows[column, start], highs[column, start]
            for i in range(start, min(start + LANES, count)):
                low, high = min(low, lows[column, unsigned(i)]), max(high, highs[column, unsigned(i)])
            boxes[0, column, start // LANES], boxes[1, column, start // LANES] = low, high


@kernel
def _split(
    columns: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
    run: int,
    salt: int,
    stack: np.ndarray,
    depth: int,
    rows: int,
) -> int:
    """Split ranges of rows in two, between runs or else between blocks.

    `stack[:depth]` holds the ranges yet to be split. Stops after about `rows` rows, and returns the new depth.
    """
    while depth and rows > 0:
        depth -= 1
        first, last = stack[depth, 0], stack[depth, 1]
        if last - first > LANES:
            unit = run if last - first > run else LANES
            middle = first + (last - first + unit - 1) // (2 * unit) * unit
            column = _widest(columns, order, first, last)
            for place in range(unsigned(first), unsigned(last)):
                keys[place] = columns[column, as_index(order[place])]
            _partition(keys, order, first, last, middle, salt)
            stack[depth, 1] = middle
            stack[depth + 1, 0], stack[depth + 1, 1] = middle, last
            depth += 2
            rows -= last - first
    return depth


@part
def _widest(columns: np.ndarray, order: np.ndarray, first: int, last: int) -> int:
    """The column in which a sample of the rows is most spread out."""
    widest, most = 0, 0.0
    stride = (last - first) // 32
    for column in range(len(columns)):
        spread = 0.0
        for place in range(first, last - stride, stride):
            spread += abs(columns[column, order[place]] - columns[column, order[place + stride]])
        if spread > most:
            widest, most = column, spread
    return widest


@part
def _partition(keys: np.ndarray, order: np.ndarray, first: int, last: int, middle: int, salt: int) -> None:
    """Quickselect without branches: put the rows with the smaller keys before `middle`."""
    while first < middle < last:
        pivot = keys[first + (last * 40503 + first * 7919 + salt) % (last - first)]
        for bound in (pivot, np.nextafter(pivot, np.float32(np.inf))):  # the second clears away ties
            split = unsigned(first)
            for i in range(split, unsigned(last)):
                key, row = keys[i], order[i]
                keys[i], order[i] = keys[split], order[split]
                keys[split], order[split] = key, row
                split += unsigned(key < bound)
            if signed(split) > first:
                break
        if signed(split) <= middle:
            first = signed(split)
        elif bound > pivot:
            break
        else:
            last = signed(split)
