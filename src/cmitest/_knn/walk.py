"""From a box that holds about k rows to the k-th neighbour, a row at a time.

Each row belongs to one face: that of the first column in which it is farthest from the centre. Along a face its
rows come in order of distance, so merging the faces lists all rows in that order, outward or inward.
"""

from typing import NamedTuple

import numpy as np

from cmitest._knn.axes import HIGH, Boxes
from cmitest._knn.faces import Frames
from cmitest._knn.prefixes import JOINT
from cmitest._runtime.bitwise import bits, lowest_bit, reverse_bits
from cmitest._runtime.jit import inline, kernel, signed, unsigned
from cmitest._runtime.vector import LANES, gap, load, maximum, splat

END = -1 << (LANES - 1)  # the last bit of a word marks no row, but where to look for more


class Heads(NamedTuple):
    """Where the walk stands on each face, numbered `2 * column + side`."""

    words: np.ndarray  # [box, face]: which of the next rows belong to the face
    starts: np.ndarray  # [face]: the rank of a word's lowest bit, for the box in hand
    turns: np.ndarray  # [face]: the least is next


def walk(tables: np.ndarray, frames: Frames, boxes: Boxes, k: int, moves: int) -> np.ndarray:
    """Set each radius to the distance of the k-th neighbour, with no step to come. `tables` hold values.

    Returns which boxes got there in so many moves, each past one row or to the end of a word. The others stay.
    """
    size, faces = len(boxes.radii), 2 * len(boxes.centres)
    heads = Heads(np.empty((size, faces), np.int64), np.empty(faces, np.int64), np.empty(faces))
    distances = np.empty(size)
    _walk(tables, frames, boxes.centres.T.copy(), k, moves, heads, distances)
    arrived: np.ndarray = distances >= 0
    np.copyto(boxes.radii, distances, "unsafe", arrived)
    boxes.steps.fill(0)
    return arrived


@kernel
def _walk(
    tables: np.ndarray, frames: Frames, centres: np.ndarray, k: int, moves: int, heads: Heads, radii: np.ndarray
) -> None:
    faces, counts, (words, starts, turns) = frames.faces, frames.counts, heads
    for face in range(len(turns)):  # most walks need only these first words, which are read in the cache's order
        for place in range(len(radii)):
            box = signed(frames.orders[face & 1, face >> 1, place])
            way = _way(face, counts[unsigned(box), JOINT] <= k)
            start = faces[unsigned(box), face & 1, face >> 1] - (way < 0)
            words[unsigned(box), face] = _rows_of_face(tables, face >> 1, start, way, centres, box)
    for box in range(len(radii)):
        held = counts[box, JOINT]
        left, outward = max(held - k, k + 1 - held), held <= k
        for face in range(len(turns)):
            way = _way(face, outward)
            start = starts[face] = faces[box, face & 1, face >> 1] - (way < 0)
            turns[face] = _turn(tables, face >> 1, start + way * lowest_bit(words[box, face]), way, centres, box)
        spare, soonest = moves - left, 0.0
        while left and spare >= 0:
            face, soonest = signed(0), np.inf
            for other in range(len(turns)):
                face, soonest = other if turns[other] < soonest else face, min(turns[other], soonest)
            way, word, start = _way(face, outward), words[box, unsigned(face)], starts[unsigned(face)]
            if word == END:
                start = starts[unsigned(face)] = start + way * (LANES - 1)
                word, spare = _rows_of_face(tables, face >> 1, start, way, centres, box), spare - 1
            else:
                word, left = word & (word - 1), left - 1
            words[box, unsigned(face)] = word
            turns[unsigned(face)] = _turn(tables, face >> 1, start + way * lowest_bit(word), way, centres, box)
        radii[box] = -1 if left else abs(soonest)


@inline
def _rows_of_face(tables: np.ndarray, key: int, rank: int, way: int, centres: np.ndarray, box: int) -> int:
    """Which rows belong to the face, from a rank of the key column on, going up or down."""
    if unsigned(rank) >= unsigned(tables.shape[2] - 2 * LANES):
        return END
    start = LANES + rank - (LANES - 1) * (way < 0)
    own = gap(load(tables, (key, key, start)), centres[unsigned(box), unsigned(key)])
    rival, columns = splat(0, own), ~(-1 << len(tables) | 1 << key)
    while columns:
        column = lowest_bit(columns)
        columns &= columns - 1
        apart = gap(load(tables, (key, column, start)), centres[unsigned(box), unsigned(column)])
        rival = maximum(rival, apart + signed(column < key))
    rows = bits(rival <= own)
    return (reverse_bits(rows) if way < 0 else rows) | END


@inline
def _turn(tables: np.ndarray, key: int, rank: int, way: int, centres: np.ndarray, box: int) -> float:
    """The distance of the row at a rank, or going inward its negative."""
    n, column = tables.shape[2] - 2 * LANES, unsigned(key)
    offset = tables[column, column, unsigned(LANES + min(max(rank, 0), n - 1))] - centres[unsigned(box), column]
    return way * offset + (0.0 if unsigned(rank) < unsigned(n) else np.inf)


@inline
def _way(face: int, outward: bool) -> int:
    """Whether a face goes up or down the ranks."""
    return 1 if (face & 1 == HIGH) == outward else -1
