"""Moving the faces of boxes off the grid, 64 ranks at a time. A face passes exactly one row at each rank.

Each face is moved for all boxes in turn, in the order of its rank, so that the rows it passes stay in the cache.
"""

from typing import NamedTuple

import numpy as np

from cmitest._knn.prefixes import JOINT, XZ, YZ, Boxes, Grid, Z
from cmitest._runtime.arrays import aligned, padded
from cmitest._runtime.bitwise import bits, bits_between, count_bits, lowest_bit
from cmitest._runtime.jit import as_index, inline, kernel, part, signed, unsigned
from cmitest._runtime.threads import parallel_for
from cmitest._runtime.vector import LANES, gap, load, maximum, splat

# Speed only.
MAX_LEVEL = 255  # levels that fit in a byte are sorted in one pass
FEWEST_SHELLS = 8  # searching this many, and two levels more, takes about as long as bisecting on all rows


class Faces(NamedTuple):
    """Boxes that may end at any rank. Rows come first, as they are not visited in order."""

    centres: np.ndarray  # [row, column]
    radii: np.ndarray  # [row]
    ranks: np.ndarray  # [row, side, column]: the first rank inside, and the first beyond
    counts: np.ndarray  # [row, space]
    turns: np.ndarray  # [side, column, turn]: the rows in the order of that face


def sort_by_each(columns: np.ndarray, orders: np.ndarray, threads: int) -> np.ndarray:
    """`tables[key, column, LANES + rank]` describes the row with that rank in the key column."""
    width, n = columns.shape
    tables = aligned((width, width, padded(n) + 2 * LANES), columns.dtype)
    parallel_for(lambda *span: _gather(columns, orders, tables, *span), n, 1e-9 * tables.size, threads)
    return tables


def settle(tables: np.ndarray, grid: Grid, boxes: Boxes, k: int) -> np.ndarray:
    """Turn the guessed radii, and the counts of the rounded boxes, into exact ones.

    Returns the rows that were given up, none of which was guessed to within two levels.
    """
    ranks = np.minimum(boxes.levels.transpose(2, 0, 1) << grid.shift, grid.n, order="C")
    turns = boxes.levels.astype(np.uint8).argsort(kind="stable")
    faces = Faces(boxes.centres.T.copy(), boxes.radii, ranks, boxes.counts.T.copy(), turns)
    _resize(tables, grid, faces)
    held, shells = faces.counts[:, JOINT].copy(), np.empty(turns.shape, np.int64)
    for _ in range(FEWEST_SHELLS + (2 << grid.shift) // LANES):
        _find_shells(tables, grid.n, faces, k, held, shells)
        if not _cross_shells(shells, k, held, faces.radii):
            break
    _resize(tables, grid, faces)
    boxes.counts[:] = faces.counts.T
    return held.nonzero()[0]


@kernel
def _gather(columns: np.ndarray, orders: np.ndarray, tables: np.ndarray, first: int, last: int) -> None:
    for key in range(len(columns)):
        for column in range(len(columns)):
            for rank in range(unsigned(first), unsigned(last)):
                tables[key, column, unsigned(LANES) + rank] = columns[column, as_index(orders[key, rank])]


@inline
def _lowest(count: int) -> int:
    """A word with its lowest `count` bits set, for any count."""
    return -1 if count >= LANES else (1 << max(count, 0)) - 1


@inline
def _within(tables: np.ndarray, key: int, rank: int, ranks: np.ndarray, row: int, columns: int) -> int:
    """Which of the 64 rows from a rank of the key column on lie between a box's faces in the other `columns`."""
    rows = -1
    columns &= ~(1 << key)
    while columns:
        column = unsigned(lowest_bit(columns))
        columns &= columns - 1
        low, high = signed(ranks[row, 0, column]), signed(ranks[row, 1, column])
        rows &= bits_between(load(tables, (key, column, LANES + rank)), low, high)
    return rows


@kernel
def _resize(tables: np.ndarray, grid: Grid, faces: Faces) -> None:
    """Move each face to its box's radius, and count the rows that enter or leave."""
    ranks, counts = faces.ranks, faces.counts
    for key in range(len(tables)):
        of_x, of_y = grid.x >> key & 1, grid.y >> key & 1
        for side in range(2):
            for turn in range(len(ranks)):
                row = unsigned(faces.turns[side, key, turn])
                centre, radius, old = faces.centres[row, key], faces.radii[row], ranks[row, side, key]
                new = ranks[row, side, key] = min(centre + radius, grid.n) if side else max(centre - radius + 1, 0)
                sign = 1 if (new > old) == side else -1
                rank, end = min(old, new), max(old, new)
                while rank < end:
                    in_z = _lowest(end - rank) & _within(tables, key, rank, ranks, row, grid.z)
                    in_xz = in_z & _within(tables, key, rank, ranks, row, grid.x)
                    in_yz = in_z & _within(tables, key, rank, ranks, row, grid.y)
                    counts[row, JOINT] += sign * count_bits(in_xz & in_yz)
                    counts[row, Z] += 0 if of_x | of_y else sign * count_bits(in_z)
                    counts[row, XZ] += 0 if of_y else sign * count_bits(in_xz)
                    counts[row, YZ] += 0 if of_x else sign * count_bits(in_yz)
                    rank += LANES


@inline
def _shell_start(radius: int, held: int, k: int) -> int:
    """The least of the next 64 distances to search: inward if the radius holds too many rows."""
    return max(radius - LANES, 1) if held > k else radius


@part
def _on_face(tables: np.ndarray, key: int, rank: int, centres: np.ndarray, row: int) -> int:
    """For which of the 64 rows from a rank of the key column on it is the first column that sets the distance."""
    rival = splat(0, tables)
    columns = _lowest(len(tables)) & ~(1 << key)
    while columns:
        column = lowest_bit(columns)
        columns &= columns - 1
        apart = gap(load(tables, (key, column, LANES + rank)), centres[row, unsigned(column)])
        rival = maximum(rival, apart + signed(column < key))
    return bits(rival <= gap(load(tables, (key, key, LANES + rank)), centres[row, key]))


@kernel
def _find_shells(tables: np.ndarray, n: int, faces: Faces, k: int, held: np.ndarray, shells: np.ndarray) -> None:
    """Mark in `shells[side, column, row]` the rows at the next 64 distances, each on one face.

    `held` is the number of rows within each radius, or 0 once the radius is found.
    """
    for key in range(len(tables)):
        for side in range(2):
            for turn in range(len(held)):
                row = unsigned(faces.turns[side, key, turn])
                if held[row]:
                    start = _shell_start(faces.radii[row], held[row], k)
                    rank = faces.centres[row, key] + (start if side else 1 - LANES - start)
                    real = _lowest(n - rank) & ~_lowest(-rank)
                    shells[side, key, row] = real & _on_face(tables, key, rank, faces.centres, row) if real else 0


@inline
def _count_shell(shells: np.ndarray, row: int, depth: int) -> int:
    """The rows at the first `depth` distances of a shell, for a depth from 1 to 64. Low faces run backward."""
    count, rest = 0, LANES - depth
    for key in range(shells.shape[1]):
        count += count_bits(shells[0, key, row] & (-1 << rest)) + count_bits(shells[1, key, row] << rest)
    return count


@kernel
def _cross_shells(shells: np.ndarray, k: int, held: np.ndarray, radii: np.ndarray) -> bool:
    """Move each radius to the k-th neighbour if that is in its shell, or else across. Return whether any crossed."""
    crossed = False
    for row in range(len(held)):
        if held[row]:
            start, inward = _shell_start(radii[row], held[row], k), held[row] > k
            passed = _count_shell(shells, row, radii[row] - start if inward else LANES)
            inside = held[row] - passed if inward else held[row]
            if inside <= k < inside + passed:
                depth, bit = 0, LANES // 2
                while bit:
                    depth += bit if inside + _count_shell(shells, row, depth + bit) <= k else 0
                    bit >>= 1
                radii[row], held[row] = start + depth, 0
            else:
                radii[row], held[row] = (start, inside) if inward else (start + LANES, inside + passed)
                crossed = True
    return crossed
