"""The exact counts around some rows: guess on the grid, move the faces off it, and walk to the k-th neighbours."""

import sys
from typing import NamedTuple

import numpy as np

from cmitest._knn.axes import Axes, make_boxes, order_by_each, stretch
from cmitest._knn.faces import Frames, move_faces, sort_by_each
from cmitest._knn.prefixes import JOINT, Prefixes, make_tally, rounded_faces
from cmitest._knn.radii import Goal, bisect, guess
from cmitest._knn.walk import walk
from cmitest._runtime.arrays import whole_numbers

# Speed only. They were set by timing ranks, tied floats and clusters on 4000 to 200,000 rows.
FAR = 30  # rows short or over at which a Newton step is quicker than walking...
WORTH_A_ROUND = 4  # ...if there are this many for each box, far or not
ROUNDS = 2
LONGEST_STEP = 1 / 32  # of the ranks
ROWS_PER_MOVE = 1000  # a walk is given up after twice FAR moves, and one more for so many rows


class Tables(NamedTuple):
    """The rows in the order of each column: see `sort_by_each`."""

    ranks: np.ndarray
    values: np.ndarray


def make_tables(axes: Axes, threads: int) -> Tables:
    ranks = sort_by_each(axes.ranks.astype(whole_numbers(axes.ranks.shape[1]), copy=False), axes.orders, threads)
    same = axes.ruler.values is None and not axes.ruler.tied
    return Tables(ranks, ranks if same else sort_by_each(axes.columns, axes.orders, threads))


def count_exactly(goal: Goal, axes: Axes, samples: list[Prefixes], tables: Tables, rows: np.ndarray) -> np.ndarray:
    """The counts by `[space, row]`. Where the samples mislead, as between clusters, it does without them."""
    boxes, grid = make_boxes(axes, rows), samples[-1]
    tally, guessing = make_tally(boxes), len(samples) > 1
    if guessing:
        pace = guess(goal, samples, boxes, tally)
    else:
        bisect(goal, grid, boxes, tally, (1 << grid.shift) // 2)
    orders = order_by_each(tally.levels.reshape(-1, len(boxes.radii))).reshape(tally.levels.shape)
    frames = Frames(rounded_faces(grid, tally).transpose(2, 0, 1).copy(), tally.counts.T.copy(), orders)

    def move() -> np.ndarray:
        """Take the steps, and return the rows that each box lacks."""
        stretch(*goal.ruler, boxes)
        move_faces(tables.ranks, goal.roles, frames, boxes.faces)
        return goal.k - frames.counts[:, JOINT]

    lacking = move()
    for _ in range(ROUNDS if guessing else 0):
        far = abs(lacking) > FAR
        if abs(lacking[far]).sum() < WORTH_A_ROUND * len(far):
            break
        boxes.steps[:] = (pace * lacking * far).clip(-LONGEST_STEP * grid.n, LONGEST_STEP * grid.n)
        lacking = move()
    arrived = walk(tables.values, frames, boxes, goal.k, 2 * FAR + grid.n // ROWS_PER_MOVE if guessing else sys.maxsize)
    move()
    counts = frames.counts[: len(rows)].T
    if len(lost := (~arrived[: len(rows)]).nonzero()[0]):
        counts[:, lost] = count_exactly(goal, axes, samples[-1:], tables, rows[lost])
    return counts
