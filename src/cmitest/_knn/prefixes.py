"""Counting the rows in boxes of ranks, a page of 1024 rows at a time.

For each page, column and level of a grid on the ranks, a bitset holds the rows below that level. A face that cuts a
page costs one AND with such a prefix. Pages hold nearby rows, so on many rows most faces miss most pages.
"""

from typing import NamedTuple

import numpy as np

from cmitest._knn.axes import HIGH, LOW, Boxes
from cmitest._runtime.arrays import aligned
from cmitest._runtime.bitwise import bits, count_ones, lowest_bit
from cmitest._runtime.jit import as_index, inline, kernel, unsigned
from cmitest._runtime.threads import parallel_for
from cmitest._runtime.vector import LANES, convert, load, minimum, splat, store, where

PAGE = 16 * LANES  # rows in one vector of 16-bit words
Z, XZ, YZ, JOINT = range(4)  # the spaces in which rows are counted


class Roles(NamedTuple):
    """A bit for each column of the variable. LLVM unrolls a loop over a range, which is slow for so few turns."""

    z: int
    x: int
    y: int


class Prefixes(NamedTuple):
    """The bitsets of every `stride`-th of `n` rows, with a level at every `1 << shift` ranks."""

    words: np.ndarray  # [page, column, level * LANES + word]
    bounds: np.ndarray  # [page, column, LOW or HIGH]: the levels between which the page lies
    n: int
    stride: int
    shift: int


class Tally(NamedTuple):
    """Boxes rounded to the grid, and the sampled rows in them."""

    levels: np.ndarray  # [LOW or HIGH, column, box]
    counts: np.ndarray  # [space, box]
    # Scratch for one page and 64 boxes. The joint space's place holds the whole page until its turn.
    rows: np.ndarray  # [space, box * LANES + word]
    held: np.ndarray  # [space, box]


def make_prefixes(ranks: np.ndarray, order: np.ndarray, stride: int, shift: int, threads: int) -> Prefixes:
    """Pages are cut from the rows in the given order."""
    width, n = ranks.shape
    pages, levels = -(-n // (stride * PAGE)), ((n - 1) >> shift) + 2
    words, bounds = aligned((pages, width, levels * LANES), np.int16), np.empty((pages, width, 2), np.int16)
    prefixes, seconds = Prefixes(words, bounds, n, stride, shift), 3e-10 * words.nbytes
    parallel_for(lambda *span: _fill(prefixes, ranks, order, *span), pages, seconds, threads)
    return prefixes


def make_tally(boxes: Boxes) -> Tally:
    counts, held = np.empty((4, len(boxes.radii)), np.int32), np.empty((4, LANES), np.int16)
    return Tally(np.empty(boxes.faces.shape, np.int16), counts, aligned((4, LANES * LANES), np.int16), held)


def rounded_faces(prefixes: Prefixes, tally: Tally) -> np.ndarray:
    """The ranks of the faces between which the rows were counted."""
    ranks = tally.levels.astype(np.int32) << prefixes.shift
    return ranks.clip(0, prefixes.n, out=ranks)


@kernel
def count_boxes(prefixes: Prefixes, roles: Roles, faces: np.ndarray, tally: Tally) -> None:
    """Round the faces to the grid, and count the sampled rows between them in each space."""
    words, rows, held, counts, spacing = prefixes.words, tally.rows, tally.held, tally.counts, 1 << prefixes.shift
    for start in range(0, faces.shape[2], LANES):
        for face in range(2 * faces.shape[1]):
            rank = load(faces, (face & 1, face >> 1, start))
            rank = where(rank == prefixes.n, rank + (spacing - 1), rank + (spacing >> 1))  # so that no edge moves in
            store(tally.levels, (face & 1, face >> 1, start), convert(rank >> prefixes.shift, held))
        for space in range(len(held)):
            store(counts, (space, start), 0)
    for page in range(len(words)):
        whole = load(words, (page, 0, words.shape[2] - LANES))
        for start in range(0, rows.shape[1], LANES):
            store(rows, (JOINT, start), whole)
        size = count_ones(whole)
        for start in range(0, faces.shape[2], LANES):
            store(held, (JOINT, 0), size)
            for space in range(len(held) - 1):
                _narrow(prefixes, page, tally, start, space, roles[space])
            # If (X, Z) or (Y, Z) holds all of Z's rows or none, the joint space holds the fewer of the two.
            in_z, in_xz, in_yz = load(held, (Z, 0)), load(held, (XZ, 0)), load(held, (YZ, 0))
            store(held, (JOINT, 0), minimum(in_xz, in_yz))
            boxes = bits((in_xz < in_z) & (in_yz < in_z) & (minimum(in_xz, in_yz) > 0))
            while boxes:
                box, boxes = lowest_bit(boxes), boxes & (boxes - 1)
                held[JOINT, unsigned(box)] = count_ones(load(rows, (XZ, box * LANES)) & load(rows, (YZ, box * LANES)))
            for space in range(len(held)):
                store(counts, (space, start), load(counts, (space, start)) + convert(load(held, (space, 0)), counts))


@inline
def _narrow(prefixes: Prefixes, page: int, tally: Tally, start: int, space: int, role: int) -> None:
    """Find a page's rows in one space of 64 boxes, by adding a role's columns to the space before it."""
    words, bounds, levels, rows = prefixes.words, prefixes.bounds, tally.levels, tally.rows
    wider = JOINT if space == Z else Z
    held, cut, columns = load(tally.held, (wider, 0)), 0, role
    while columns:
        column, columns = unsigned(lowest_bit(columns)), columns & (columns - 1)
        low, high = load(levels, (LOW, column, start)), load(levels, (HIGH, column, start))
        first, last = bounds[page, column, LOW], bounds[page, column, HIGH]
        held = where((low < last) & (high > first), held, 0)
        cut |= ~bits((low <= first) & (high > last - 1))
    store(tally.held, (space, 0), held)
    met = bits(held > 0)
    boxes = met if space == Z else met & cut
    while boxes:
        box, boxes = lowest_bit(boxes), boxes & (boxes - 1)
        store(rows, (space, box * LANES), load(rows, (wider, box * LANES)))
    columns = role
    while columns:
        column, columns = unsigned(lowest_bit(columns)), columns & (columns - 1)
        boxes = met & bits(load(levels, (LOW, column, start)) > bounds[page, column, LOW])
        while boxes:
            box, boxes = lowest_bit(boxes), boxes & (boxes - 1)
            below = load(words, (page, column, levels[LOW, column, unsigned(start + box)] * LANES))
            store(rows, (space, box * LANES), load(rows, (space, box * LANES)) & (below ^ -1))
        boxes = met & bits(load(levels, (HIGH, column, start)) < bounds[page, column, HIGH])
        while boxes:
            box, boxes = lowest_bit(boxes), boxes & (boxes - 1)
            below = load(words, (page, column, levels[HIGH, column, unsigned(start + box)] * LANES))
            store(rows, (space, box * LANES), load(rows, (space, box * LANES)) & below)
    boxes = met & cut
    while boxes:
        box, boxes = lowest_bit(boxes), boxes & (boxes - 1)
        tally.held[space, unsigned(box)] = count_ones(load(rows, (space, box * LANES)))


@kernel
def _fill(prefixes: Prefixes, ranks: np.ndarray, order: np.ndarray, first: int, last: int) -> None:
    """Set each row's bit at the first level above it, and then carry the bits upward."""
    words, bounds, n, stride, shift = prefixes
    for page in range(first, last):
        start = page * PAGE * stride
        for column in range(len(ranks)):
            for level in range(0, words.shape[2], LANES):
                store(words, (page, column, level), 0)
            low, high = n, 0
            for bit in range(min(PAGE, (n - start + stride - 1) // stride)):
                level = (ranks[column, as_index(order[unsigned(start + bit * stride)])] >> shift) + 1
                words[page, column, unsigned(level * LANES + bit % LANES)] |= 1 << (bit // LANES)
                low, high = min(low, level - 1), max(high, level)
            bounds[page, column, LOW], bounds[page, column, HIGH] = low, high
            below = splat(0, words)
            for level in range(0, words.shape[2], LANES):
                below = below ^ load(words, (page, column, level))
                store(words, (page, column, level), below)
