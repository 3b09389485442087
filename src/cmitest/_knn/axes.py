"""Sorted columns. In the maximum norm a ball is a box, and along a sorted column its rows are a run of ranks."""

from typing import NamedTuple

import numpy as np

from cmitest._runtime.arrays import padded
from cmitest._runtime.jit import as_index, kernel, signed, step
from cmitest._runtime.threads import parallel_for
from cmitest._runtime.vector import LANES, load, maximum, minimum, store

LOW, HIGH = range(2)  # a box's two faces in a column: the first rank inside, and the first beyond
TINY = np.finfo(np.float64).tiny  # a ball of this radius holds only the rows that tie with its centre


class Ruler(NamedTuple):
    """What turns a radius into ranks: a table for whole numbers, or the sorted floats."""

    below: np.ndarray | None  # [column, whole number]: how many rows have a smaller one
    tied: int  # a bit for each column that needs the table: in the others, each number is its own rank
    values: np.ndarray | None  # [column, rank]


class Axes(NamedTuple):
    """Whole numbers below the number of rows are sorted by counting, and anything else as floats."""

    columns: np.ndarray  # [column, row]
    ranks: np.ndarray  # [column, row], with ties in any order
    orders: np.ndarray  # [column, rank]: the row
    ruler: Ruler


class Boxes(NamedTuple):
    """The balls around some rows, padded to whole vectors."""

    centres: np.ndarray  # [column, box]
    radii: np.ndarray  # [box]: a row is inside if it is nearer than this
    steps: np.ndarray  # [box]: what `stretch` is to add
    faces: np.ndarray  # [LOW or HIGH, column, box]


def sort_columns(columns: np.ndarray) -> Axes:
    width, n = columns.shape
    ranks, orders = np.empty((width, n), np.int32), np.empty((width, n), np.int32)
    if columns.dtype.kind == "i":
        below, seconds = np.zeros((width, n + 1), np.int32), 1e-8 * columns.size
        tied = parallel_for(lambda *span: _count_sort(columns, ranks, orders, below, *span), width, seconds, 1)
        if min(tied) >= 0:
            return Axes(columns, ranks, orders, Ruler(below, sum(tied), None))
    columns, values = columns.astype(np.float64, copy=False), np.empty((width, n))
    for column in range(width):
        order = orders[column] = columns[column].argsort()
        ranks[column, order], values[column] = np.arange(n), columns[column, order]
    return Axes(columns, ranks, orders, Ruler(None, 0, values))


def order_by_each(keys: np.ndarray) -> np.ndarray:
    """The `argsort` of each of `keys[column]`, which are small whole numbers."""
    ranks, orders = np.empty((2, *keys.shape), np.int32)
    _count_sort(keys, ranks, orders, np.zeros((len(keys), keys.max() + 2), np.int32), 0, len(keys))
    return orders


def make_boxes(axes: Axes, rows: np.ndarray) -> Boxes:
    """Boxes with no radius yet. Row 0 fills the spare lanes."""
    size, dtype = padded(len(rows)), np.int32 if axes.ruler.values is None else np.float64
    centres = np.empty((len(axes.columns), size), dtype)
    centres[:, : len(rows)], centres[:, len(rows) :] = axes.columns.take(rows, axis=1), axes.columns[:, :1]
    return Boxes(centres, np.zeros(size, dtype), np.zeros(size, np.int32), np.empty((2, len(centres), size), np.int32))


def count_on_line(column: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The rows within each row's radius in a single column, given as `[1, row]`."""
    axes, n = sort_columns(column), len(radii)
    boxes = make_boxes(axes, np.arange(n))
    boxes.radii[:n] = radii
    stretch(*axes.ruler, boxes)
    counts: np.ndarray = boxes.faces[HIGH, 0, :n] - boxes.faces[LOW, 0, :n]
    return counts


@kernel
def stretch(below: np.ndarray | None, tied: int, values: np.ndarray | None, boxes: Boxes) -> None:
    """Add its step to each radius, and place the faces. The first three arguments are a `Ruler`.

    A step is the number of ranks that the quickest face passes, so it changes the count by a bounded amount however
    the values are spread.
    """
    radii, faces = boxes.radii, boxes.faces
    if values is not None:
        _step_floats(values, boxes)
        _search_floats(values, boxes)
    if below is not None:
        for start in range(0, len(radii), LANES):
            radius = maximum(load(radii, start) + load(boxes.steps, start), 0)
            store(radii, start, radius)
            for column in range(len(below)):
                centre = load(boxes.centres, (column, start))
                low = maximum(centre - radius + 1, 0)
                store(faces, (LOW, column, start), low)
                store(faces, (HIGH, column, start), maximum(minimum(centre + radius, below.shape[1] - 1), low))
                box = start
                while tied >> column & 1 and box < start + LANES:
                    faces[LOW, column, box] = below[column, as_index(faces[LOW, column, box])]
                    faces[HIGH, column, box] = below[column, as_index(faces[HIGH, column, box])]
                    box += 1


@step
def _step_floats(values: np.ndarray, boxes: Boxes) -> None:
    width, n = values.shape
    for box in range(len(boxes.radii)):
        ranks = signed(boxes.steps[box])
        if ranks:
            radius = np.inf if ranks > 0 else TINY
            for column in range(width):
                for side in range(2):
                    way = 2 * side - 1
                    rank = boxes.faces[side, column, box] + way * ranks + side - 1  # the first that is to be outside
                    if 0 <= rank < n:
                        distance = way * (values[column, rank] - boxes.centres[column, box])
                        radius = min(radius, distance) if ranks > 0 else max(radius, distance)
            boxes.radii[box] = radius


@step
def _search_floats(values: np.ndarray, boxes: Boxes) -> None:
    """Bisect for all boxes together, so that no search waits for its own last step."""
    radii = boxes.radii
    for column in range(len(values)):
        centres, lows, highs = boxes.centres[column], boxes.faces[LOW, column], boxes.faces[HIGH, column]
        for box in range(len(radii)):
            lows[box] = highs[box] = 0
        left = values.shape[1] + 1
        while left > 1:
            half = left >> 1
            for box in range(len(radii)):
                lows[box] += half * (values[column, as_index(lows[box] + half - 1)] - centres[box] <= -radii[box])
                highs[box] += half * (values[column, as_index(highs[box] + half - 1)] - centres[box] < radii[box])
            left -= half
        for box in range(len(radii)):
            highs[box] = max(highs[box], lows[box])


@kernel
def _count_sort(
    columns: np.ndarray, ranks: np.ndarray, orders: np.ndarray, below: np.ndarray, first: int, last: int
) -> int:
    """Returns a bit for each column with ties, or -1 at a number for which `below` has no room."""
    tied = 0
    for column in range(first, last):
        for row in range(columns.shape[1]):
            if as_index(columns[column, row]) >= below.shape[1] - 1:
                return -1
            below[column, as_index(columns[column, row])] += 1
        rows = 0
        for value in range(below.shape[1]):
            tied |= signed(below[column, value] > 1) << column
            below[column, value] = rows = rows + below[column, value]
        for row in range(columns.shape[1]):
            value = as_index(columns[column, row])
            rank = ranks[column, row] = below[column, value] = below[column, value] - 1
            orders[column, as_index(rank)] = row
    return tied
