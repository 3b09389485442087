"""Counting the rows in a box of ranks, a page of 1024 or 2048 rows at a time.

For each column, and each level of a grid on its ranks, a bitset holds the rows below that level. Two such
prefixes differ in the rows between two faces of a box, and the box is the intersection of these slabs.
"""

from typing import NamedTuple

import numpy as np

from cmitest._runtime.arrays import aligned, whole_numbers
from cmitest._runtime.bitwise import lowest_bit, ones
from cmitest._runtime.jit import inline, kernel, signed, unsigned
from cmitest._runtime.threads import parallel_for
from cmitest._runtime.vector import LANES, Vector, load, splat, store, total

PAGE = 16 * LANES  # rows in one vector of 16-bit words; large samples have 32-bit words, which are quicker there
CACHED_ROWS = 6 * PAGE  # speed only: their bitsets in 4 columns fit in a core's own cache
JOINT, Z, XZ, YZ = range(4)  # the spaces in which rows are counted


class Grid(NamedTuple):
    """A level at every `1 << shift` of the `n` ranks, in columns that start with those of Z."""

    n: int
    shift: int
    # A bit for each column of the variable. LLVM unrolls a loop over a range, which is slow for so few turns.
    z: int
    x: int
    y: int


class Prefixes(NamedTuple):
    """The bitsets of every `stride`-th row, in the order of the first column."""

    words: np.ndarray  # [page, column, level * LANES + word]
    stride: int


class Boxes(NamedTuple):
    """A box around each of some rows, with its faces rounded to the grid."""

    centres: np.ndarray  # [column, row]
    radii: np.ndarray  # [row]
    levels: np.ndarray  # [low or high face, column, row]
    counts: np.ndarray  # [space, row]


def make_prefixes(points: np.ndarray, grid: Grid, stride: int, threads: int) -> Prefixes:
    """`points[column, row]` are sorted by the first column."""
    word = np.dtype(whole_numbers(grid.n // stride))
    pages, levels = -(-grid.n // (stride * 8 * word.itemsize * LANES)), ((grid.n - 1) >> grid.shift) + 2
    words = aligned((pages, len(points), levels * LANES), word)
    parallel_for(lambda *span: _fill(words, points, stride, grid.shift, *span), pages, 1e-10 * words.nbytes, threads)
    return Prefixes(words, stride)


def make_boxes(centres: np.ndarray) -> Boxes:
    width, size = centres.shape
    return Boxes(centres, np.empty(size, np.int32), np.empty((2, width, size), np.int32), np.empty((4, size), np.int32))


@kernel
def count_boxes(prefixes: Prefixes, grid: Grid, boxes: Boxes) -> None:
    """Round the box of each radius to the grid, keeping its centre inside, and count the sampled rows in it."""
    words, levels, counts, shift = prefixes.words, boxes.levels, boxes.counts, grid.shift
    width, size = boxes.centres.shape
    half, top = (1 << shift) >> 1, words.shape[2] // LANES - 1
    for column in range(width):
        for row in range(size):
            centre, radius = boxes.centres[column, row], boxes.radii[row]
            levels[0, column, row] = max(min(centre - radius + 1 + half, centre) >> shift, 0)
            levels[1, column, row] = min(max((centre + radius + half) >> shift, (centre >> shift) + 1), top)
    for row in range(size):
        counts[JOINT, row] = counts[Z, row] = counts[XZ, row] = counts[YZ, row] = 0

    pages_per_level, cached = (1 << shift) / (prefixes.stride * _page_size(words)), CACHED_ROWS // _page_size(words)
    for start in range(0, len(words), cached):
        for row in range(size):
            # Z is in every space, so only the pages between the faces in its first column matter.
            low, high = 0, len(words) - 1
            if grid.z and high:
                low = signed(levels[0, 0, row] * pages_per_level)
                high = min(signed(levels[1, 0, row] * pages_per_level), high)
            first, last = max(start, low), min(start + cached, high + 1)
            if first < last:
                joint = z = xz = yz = splat(0, words)
                for page in range(first, last):
                    in_z = _within(splat(-1, words), words, page, levels, row, grid.z & ~signed(low < page < high))
                    in_xz = _within(in_z, words, page, levels, row, grid.x)
                    in_yz = _within(in_z, words, page, levels, row, grid.y)
                    joint, z, xz, yz = joint + ones(in_xz & in_yz), z + ones(in_z), xz + ones(in_xz), yz + ones(in_yz)
                counts[JOINT, row] += total(joint)
                counts[Z, row] += total(z)
                counts[XZ, row] += total(xz)
                counts[YZ, row] += total(yz)


@inline
def _page_size(words: np.ndarray) -> int:
    return 8 * words.itemsize * LANES


@inline
def _within(rows: Vector, words: np.ndarray, page: int, levels: np.ndarray, row: int, columns: int) -> Vector:
    """Those of `rows` that lie between a box's faces in all of `columns`."""
    while columns:
        column = unsigned(lowest_bit(columns))
        columns &= columns - 1
        low, high = levels[0, column, row], levels[1, column, row]
        rows = rows & (load(words, (page, column, low * LANES)) ^ load(words, (page, column, high * LANES)))
    return rows


@kernel
def _fill(words: np.ndarray, points: np.ndarray, stride: int, shift: int, first: int, last: int) -> None:
    """Set each row's bit at the first level above it, and then carry the bits upward."""
    for page in range(first, last):
        start = page * _page_size(words) * stride
        for column in range(len(points)):
            for level in range(0, words.shape[2], LANES):
                store(words, (page, column, level), 0)
            for bit in range(min(_page_size(words), (points.shape[1] - start + stride - 1) // stride)):
                level = (points[column, unsigned(start + bit * stride)] >> shift) + 1
                words[page, column, unsigned(level * LANES + bit % LANES)] |= 1 << (bit // LANES)
            below = splat(0, words)
            for level in range(0, words.shape[2], LANES):
                below = below ^ load(words, (page, column, level))
                store(words, (page, column, level), below)
