"""Moving the faces of boxes off the grid, 64 ranks at a time. A face passes exactly one row at each rank.

Each face is moved for all boxes in turn, in the order of its rank, so that the rows it passes stay in the cache.
"""

from typing import NamedTuple

import numpy as np

from cmitest._knn.axes import HIGH, LOW
from cmitest._knn.prefixes import JOINT, XZ, YZ, Roles, Z
from cmitest._runtime.arrays import aligned
from cmitest._runtime.bitwise import bits_between, count_bits, lowest_bit
from cmitest._runtime.jit import as_index, inline, kernel, signed, unsigned
from cmitest._runtime.threads import parallel_for
from cmitest._runtime.vector import LANES, load


class Frames(NamedTuple):
    """Boxes that may end at any rank. Boxes come first, as they are not visited in order."""

    faces: np.ndarray  # [box, LOW or HIGH, column]
    counts: np.ndarray  # [box, space]
    orders: np.ndarray  # [LOW or HIGH, column, place]: the boxes in about the order of that face


def sort_by_each(columns: np.ndarray, orders: np.ndarray, threads: int) -> np.ndarray:
    """`tables[key, column, LANES + rank]` describes the row with that rank in the key column."""
    width, n = columns.shape
    tables = aligned((width, width, n + 2 * LANES), columns.dtype)
    parallel_for(lambda *span: _gather(columns, orders, tables, *span), n, 2e-9 * tables.size, threads)
    return tables


@kernel
def _gather(columns: np.ndarray, orders: np.ndarray, tables: np.ndarray, first: int, last: int) -> None:
    for key in range(len(columns)):
        for column in range(len(columns)):
            for rank in range(unsigned(first), unsigned(last)):
                tables[key, column, unsigned(LANES) + rank] = columns[column, as_index(orders[key, rank])]


@inline
def _within(tables: np.ndarray, key: int, rank: int, faces: np.ndarray, box: int, columns: int) -> int:
    """Which of the 64 rows from a rank of the key column on lie between a box's faces in the other `columns`."""
    rows = -1
    columns &= ~(1 << key)
    while columns:
        column = unsigned(lowest_bit(columns))
        columns &= columns - 1
        low, high = signed(faces[box, LOW, column]), signed(faces[box, HIGH, column])
        rows &= bits_between(load(tables, (key, column, LANES + rank)), low, high)
    return rows


@kernel
def move_faces(tables: np.ndarray, roles: Roles, frames: Frames, targets: np.ndarray) -> None:
    """Move the faces to `targets[side, column, box]`, and count the rows that enter or leave. `tables` hold ranks."""
    faces, counts, orders = frames
    for key in range(len(tables)):
        of_x, of_y = roles.x >> key & 1, roles.y >> key & 1
        for side in range(2):
            for place in range(len(faces)):
                box = as_index(orders[side, key, place])
                old, new = faces[box, side, key], targets[side, key, box]
                rank, end, sign = min(old, new), max(old, new), 1 if (new > old) == side else -1
                while rank < end:
                    in_z = signed(unsigned(-1) >> unsigned(max(LANES - end + rank, 0)))
                    in_z &= _within(tables, key, rank, faces, box, roles.z)
                    in_xz = in_z & _within(tables, key, rank, faces, box, roles.x)
                    in_yz = in_z & _within(tables, key, rank, faces, box, roles.y)
                    counts[box, JOINT] += sign * count_bits(in_xz & in_yz)
                    counts[box, Z] += 0 if of_x | of_y else sign * count_bits(in_z)
                    counts[box, XZ] += 0 if of_y else sign * count_bits(in_xz)
                    counts[box, YZ] += 0 if of_x else sign * count_bits(in_yz)
                    rank += LANES
                faces[box, side, key] = new
